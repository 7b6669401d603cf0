/* Arrays of any type that the libraries take. A type is a cudaDataType. */
#ifndef GTAPE_TESTS_CUDA_DOUBLES_LIBRARY_ELEMENTS_H
#define GTAPE_TESTS_CUDA_DOUBLES_LIBRARY_ELEMENTS_H

#include "tests/cuda/doubles/calls.h"

#include <complex.h>
#include <math.h>

#define POISONED_ELEMENT (NAN * (1 + I))

enum { OLDEST_BFLOAT16_ARCHITECTURE = 80 };

static inline bool is_complex(CudaEnum type) {
    return type == NV_CUDA_C_32F || type == NV_CUDA_C_64F;
}

CudaEnum real_type(CudaEnum type);
size_t element_size(CudaEnum type);

double complex load_element(CudaEnum type, const void *array, int64_t index);

/* A real type drops the imaginary part. */
void store_element(CudaEnum type, void *array, int64_t index, double complex value);

float round_to_tf32(float value);

#endif
