/* C = A B in packed blocks, for a batch of matrices. Products and convolutions both end here. */
#ifndef GTAPE_KERNELS_CPU_GEMM_H
#define GTAPE_KERNELS_CPU_GEMM_H

#include "kernels/cpu/kernels.h"
#include "kernels/cpu/patches.h"

/* Strides and offsets count elements. One of the two strides is 1. */
typedef struct Matrix {
    int64_t row_stride;
    int64_t column_stride;
    const int64_t *batch_offsets;
} Matrix;

typedef struct Gemm {
    DType type;
    int64_t batch, rows, columns, depth;
    Matrix a, b, c; /* the columns of C are contiguous */

    /* For convolutions. With `patches`, A is that matrix, or its transpose if its row stride is 1. */
    const Patches *patches;
    const int64_t *b_segments; /* where each run of `patches->depth` rows of B begins; NULL if they follow on */
    const int64_t *c_rows;     /* where each row of C begins; NULL if they are evenly spaced */

    /* Set by gemm_plan. */
    int row_parts, column_parts, depth_parts, batch_parts;
    int64_t block_columns, block_depth;
    int64_t thread_bytes;
    bool uses_blas;
} Gemm;

/* Returns the size of the workspace that gemm_run needs. */
int64_t gemm_plan(Cpu *cpu, Gemm *gemm);
void gemm_run(const Cpu *cpu, const Gemm *gemm, const char *a, const char *b, char *c, char *workspace);

#endif
