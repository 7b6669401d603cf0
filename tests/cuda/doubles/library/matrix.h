/* Column-major matrices in device memory. */
#ifndef GTAPE_TESTS_CUDA_DOUBLES_LIBRARY_MATRIX_H
#define GTAPE_TESTS_CUDA_DOUBLES_LIBRARY_MATRIX_H

#include "tests/cuda/doubles/library/elements.h"
#include "tests/cuda/doubles/library/routine.h"

typedef struct {
    const char *name;
    Access access;
    CudaEnum type;
    const void *start;
    int64_t rows, columns, leading;
} Matrix;

CudaEnum check_shape(const Matrix *matrix);

/* The shape must have passed check_shape. */
Region region_of(const Matrix *matrix);

void poison_matrix(const Matrix *matrix);

static inline double complex element_at(const Matrix *matrix, int64_t row, int64_t column) {
    return load_element(matrix->type, matrix->start, column * matrix->leading + row);
}

static inline void set_element(const Matrix *matrix, int64_t row, int64_t column, double complex value) {
    store_element(matrix->type, (void *)matrix->start, column * matrix->leading + row, value);
}

#define FOR_EACH_ELEMENT(matrix, row, column)                      \
    for (int64_t column = 0; column < (matrix)->columns; column++) \
        for (int64_t row = 0; row < (matrix)->rows; row++)

#endif
