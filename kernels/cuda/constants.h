/* Uploads a plan's constants to the GPU. */
#ifndef GTAPE_KERNELS_CUDA_CONSTANTS_H
#define GTAPE_KERNELS_CUDA_CONSTANTS_H

#include "kernels/cuda/gpu.h"

/* Points each constant that the launches read at a copy on the GPU, which lasts as long as the arena. */
void move_constants(Arena *arena, Gpu *gpu, const Launch *launches, int count);

#endif
