/* Runs GEMMs through cuBLAS. */
#ifndef GTAPE_KERNELS_CUDA_MULTIPLIER_H
#define GTAPE_KERNELS_CUDA_MULTIPLIER_H

#include "kernels/cuda/command.h"

/* Opens cuBLAS unless it is open. That is the slowest part of start-up, so it waits for the first plan with a
 * matmul. */
void gpu_open_multiplier(Gpu *gpu);

void gpu_multiply(Gpu *gpu, const CublasGemm *g, const void *a, const void *b, void *c);

#endif
