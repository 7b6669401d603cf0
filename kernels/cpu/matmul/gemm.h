/* C = A B, or that plus an addend, in packed blocks, for a batch of matrices. Products and convolutions end here. */
#ifndef GTAPE_KERNELS_CPU_MATMUL_GEMM_H
#define GTAPE_KERNELS_CPU_MATMUL_GEMM_H

#include "kernels/cpu/conv/patches.h"
#include "kernels/cpu/kernels.h"

/* Strides and offsets count elements. One of the two strides is 1. */
typedef struct Matrix {
    int64_t row_stride;
    int64_t column_stride;
    const int64_t *batch_offsets;
} Matrix;

/* One whose batch items are evenly spaced. */
Matrix matrix_spaced(Arena *arena, int64_t row_stride, int64_t column_stride, int64_t batch, int64_t batch_stride);

/* Where a task's blocks lie in its workspace. */
typedef struct GemmBlocks {
    int64_t panels, strips, patch, pieces;
    int64_t bytes;
} GemmBlocks;

typedef struct Gemm {
    DType type;
    int64_t batch, rows, columns, depth;
    Matrix a, b;
    Matrix c, addend; /* their columns are contiguous */

    /* For convolutions. With `patches`, A is that matrix, or its transpose if its row stride is 1. */
    const Patches *patches;
    const int64_t *b_segments; /* where each run of `patches->depth` rows of B begins; NULL if they follow on */
    const int64_t *c_rows;     /* where each row of C begins; NULL if they are evenly spaced */

    /* Set by gemm_plan. */
    int row_parts, column_parts, depth_parts, batch_parts;
    int64_t block_columns, block_depth;
    GemmBlocks blocks;
    int64_t packed_bytes; /* of all that one task packs of one B */
    bool uses_blas;
} Gemm;

/* Rows of a transposed A that are packed together, so that whole cache lines of it are used. */
enum { PACKED_ROWS = 16 * STRIP_ROWS };

static inline int gemm_tasks(const Gemm *g) {
    return g->batch_parts * g->depth_parts * g->row_parts * g->column_parts;
}

/* Then B is not packed. */
static inline bool gemm_is_one_row(const Gemm *g) {
    return g->rows == 1 && !g->patches && g->a.column_stride == 1;
}

/* Returns the size of the workspace that gemm_run needs. */
int64_t gemm_plan(Cpu *cpu, Gemm *gemm);

/* The same for a product that is one task's own work. */
int64_t gemm_plan_alone(const Cpu *cpu, Gemm *gemm);

typedef struct GemmOperands {
    const char *a, *b;
    char *c;
    const char *addend; /* may be NULL */
    char *packed;       /* NULL, or `packed_bytes` for each task, in which a sole B outlasts the run */
    bool is_packed;     /* an earlier run left this B there */
} GemmOperands;

void gemm_run(const Cpu *cpu, const Gemm *gemm, GemmOperands operands, char *workspace);

#endif
