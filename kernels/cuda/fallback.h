/* Runs on the CPU the steps that the GPU has no kernel for, by copying their operands there and back. */
#ifndef GTAPE_KERNELS_CUDA_FALLBACK_H
#define GTAPE_KERNELS_CUDA_FALLBACK_H

#include "kernels/cuda/command.h"

/* This is the `Kernel` for such a step. The step's operands must be dense. */
void fall_back(Arena *arena, Launch *launch);

void run_fallback(Gpu *gpu, const struct Fallback *fallback);

#endif
