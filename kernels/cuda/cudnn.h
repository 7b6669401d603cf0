/* Adds convolutions by cuDNN to a launch's commands. */
#ifndef GTAPE_KERNELS_CUDA_CUDNN_H
#define GTAPE_KERNELS_CUDA_CUDNN_H

#include "kernels/cuda/command.h"

/* cuDNN pads both ends of an axis alike, and the output must have every window that fits. */
typedef struct CudnnConvolution {
    Convolution convolution;
    DType type;
    int choice; /* This counts the algorithms of its mode, from the one that is preferred. */
} CudnnConvolution;

typedef struct CudnnCall CudnnCall;

enum { CUDNN_CHOICES = 2 };

bool gpu_has_cudnn(Gpu *gpu);

/* Returns NULL if cuDNN has no such algorithm for the convolution, or needs more workspace for it. */
const CudnnCall *describe_for_cudnn(Arena *arena, Gpu *gpu, const CudnnConvolution *asked, int64_t most_bytes);

/* The operands are aligned to 16 bytes, and the filter has the shape [filters, taps..., channels / groups]. */
void add_cudnn_call(GpuCommands *c, const CudnnCall *call, GpuOperand image, GpuOperand filter, GpuOperand result);

#endif
