/* What the planning of a factorization step shares with its trial. */
#ifndef GTAPE_KERNELS_CUDA_STEPS_FACTORIZATION_H
#define GTAPE_KERNELS_CUDA_STEPS_FACTORIZATION_H

#include "kernels/cuda/command.h"

/* The sizes of one matrix's problem. */
typedef struct MatrixSizes {
    int64_t rows;
    int64_t columns;
    int64_t width; /* the columns of the right side, or of q or u, or 0 if there is none of those */
} MatrixSizes;

MatrixSizes matrix_sizes(const Step *step);

void add_factorizations(GpuCommands *c, const Step *step, const void *unused);

bool factorization_passes_trial(GpuCommands *c, const Step *step);

#endif
