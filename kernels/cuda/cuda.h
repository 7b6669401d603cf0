/* An NVIDIA GPU as a device. NVIDIA's libraries are opened when they are first needed. */
#ifndef GTAPE_KERNELS_CUDA_CUDA_H
#define GTAPE_KERNELS_CUDA_CUDA_H

#include "step/device.h"

/* Fails, with the cause, if that GPU cannot be used. `cpu` gets the steps that it has no kernel for. */
Device *cuda_device(Arena *arena, int number, Device *cpu);

/* Fails now, instead of in some plan, if kernels cannot be built for that GPU or cuBLAS cannot be used. */
void cuda_try_out(Device *device);

#endif
