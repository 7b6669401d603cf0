/* Adds Fourier transforms by cuFFT to a launch's commands. */
#ifndef GTAPE_KERNELS_CUDA_CUFFT_H
#define GTAPE_KERNELS_CUDA_CUFFT_H

#include "kernels/cuda/command.h"

/* Transforms the rows of a matrix, without dividing by their length. A transform from real numbers is a forward one,
 * and one to them is an inverse one that overwrites its input. */
typedef struct CufftTransform {
    DType from;
    DType to;
    int64_t lines;
    int64_t length;
    bool is_inverse;
} CufftTransform;

bool gpu_has_cufft(Gpu *gpu);

/* The operands are aligned as complex numbers. */
void add_cufft_call(GpuCommands *c, CufftTransform transform, GpuOperand to, GpuOperand from);

#endif
