/* Runs GEMMs through cuBLAS. */
#ifndef GTAPE_KERNELS_CUDA_CUBLAS_H
#define GTAPE_KERNELS_CUDA_CUBLAS_H

#include "kernels/cuda/command.h"

/* Opens cuBLAS unless it is open. That is the slowest part of start-up, so it waits for the first plan with a
 * matmul. */
void gpu_open_cublas(Gpu *gpu);

void gpu_gemm(Gpu *gpu, const CublasGemm *g, const void *a, const void *b, void *c);

#endif
