/* Products through cuBLAS. */
#ifndef GTAPE_KERNELS_CUDA_MULTIPLIER_H
#define GTAPE_KERNELS_CUDA_MULTIPLIER_H

#include "kernels/cuda/command.h"

/* Does nothing the second time. It takes longer than all else, so it waits for the first plan with a product. */
void gpu_open_multiplier(Gpu *gpu);

void gpu_multiply(Gpu *gpu, const Gemm *g, const void *a, const void *b, void *c);

#endif
