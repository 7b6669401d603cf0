/* The GPU's `Kernel` for each kind of step. */
#ifndef GTAPE_KERNELS_CUDA_KERNELS_H
#define GTAPE_KERNELS_CUDA_KERNELS_H

#include "kernels/cuda/command.h"

void cuda_map(Arena *arena, Launch *launch);
void cuda_matmul(Arena *arena, Launch *launch);
void cuda_convolution(Arena *arena, Launch *launch);
void cuda_pooling(Arena *arena, Launch *launch);
void cuda_gather(Arena *arena, Launch *launch);
void cuda_scatter(Arena *arena, Launch *launch);
void cuda_patch(Arena *arena, Launch *launch);
void cuda_scan(Arena *arena, Launch *launch);
void cuda_random(Arena *arena, Launch *launch);

#endif
