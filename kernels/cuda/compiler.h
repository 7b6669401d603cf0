/* Turns the source of kernels into functions on the GPU, through NVRTC and the cache. */
#ifndef GTAPE_KERNELS_CUDA_COMPILER_H
#define GTAPE_KERNELS_CUDA_COMPILER_H

#include "kernels/cuda/gpu.h"

typedef struct KernelSource {
    const char *includes; /* whole lines */
    const char *label;    /* begins its name, for those who profile */
    const char *text;     /* from the parameters on */
    CUfunction function;  /* once it is compiled */
} KernelSource;

void gpu_open_compiler(Gpu *gpu);

/* Sets the function of each. Equal texts are compiled once. */
void compile_kernels(Arena *arena, Gpu *gpu, KernelSource *const *kernels, int count);

#endif
