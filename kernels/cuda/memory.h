/* Allocates GPU memory, and copies to and from it. Most functions here implement those of `Remote` in step/device.h. */
#ifndef GTAPE_KERNELS_CUDA_MEMORY_H
#define GTAPE_KERNELS_CUDA_MEMORY_H

#include "kernels/cuda/gpu.h"

enum { STAGING_BYTES = 8 << 20 };

void *gpu_allocate(Device *device, int64_t bytes);
void gpu_release(Device *device, void *memory);
char *gpu_pin(Arena *arena, Device *device, int64_t bytes);
void gpu_upload(Device *device, void *to, const void *from, int64_t bytes);
void gpu_download(Device *device, void *to, const void *from, int64_t bytes);
void gpu_copy(Device *device, void *to, const void *from, int64_t bytes);
void gpu_wait(Device *device);

/* Downloads to host memory that need not be pinned, and waits for the copy. */
void gpu_read(Gpu *gpu, void *to, const void *from, int64_t bytes);

/* Allocates GPU memory that lasts as long as the arena. */
char *gpu_allocate_in(Arena *arena, Gpu *gpu, int64_t bytes);

#endif
