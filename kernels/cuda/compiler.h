/* Compiles the source of kernels with NVRTC, or finds them in the cache, and loads them onto the GPU. */
#ifndef GTAPE_KERNELS_CUDA_COMPILER_H
#define GTAPE_KERNELS_CUDA_COMPILER_H

#include "kernels/cuda/gpu.h"

typedef struct KernelSource {
    const char *includes; /* whole #include lines */
    const char *label;    /* the start of its name, which profilers show */
    const char *text;     /* its definition, from the parameter list on */
    CUfunction function;  /* set by compile_kernels */
} KernelSource;

void gpu_open_compiler(Gpu *gpu);

/* Sets the `function` of each kernel. Kernels with equal text are compiled once. */
void compile_kernels(Arena *arena, Gpu *gpu, KernelSource *const *kernels, int count);

#endif
