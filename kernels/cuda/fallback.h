/* Steps that the CPU does for the GPU: their operands travel there and back. */
#ifndef GTAPE_KERNELS_CUDA_FALLBACK_H
#define GTAPE_KERNELS_CUDA_FALLBACK_H

#include "kernels/cuda/command.h"

/* A `Kernel`, for a step whose operands are dense. */
void fall_back(Arena *arena, Launch *launch);

void run_fallback(Gpu *gpu, const struct Fallback *fallback);

#endif
