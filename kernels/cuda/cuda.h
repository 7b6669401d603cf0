/* An NVIDIA GPU as a device. NVIDIA's libraries are opened when they are first needed. */
#ifndef GTAPE_KERNELS_CUDA_CUDA_H
#define GTAPE_KERNELS_CUDA_CUDA_H

#include "step/device.h"

/* Opens GPU `number`, or fails with the reason. `cpu` runs what the GPU cannot, and the trials of its libraries. */
Device *cuda_device(Arena *arena, int number, Device *cpu);

/* Fails now, and not later in some plan, if kernels cannot be compiled for this GPU or cuBLAS cannot be used. */
void cuda_probe(Device *device);

#endif
