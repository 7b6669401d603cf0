/* Holds work back until there is a segment of it, so that many plans and copies, such as some iterations of a loop, can
 * be replayed as one CUDA graph. Work is done in the order in which it was queued. */
#ifndef GTAPE_KERNELS_CUDA_QUEUE_H
#define GTAPE_KERNELS_CUDA_QUEUE_H

#include "kernels/cuda/segment.h"

void queue_open(Gpu *gpu);

/* The command must last until the next flush, or `queue_release`. */
void queue_command(Gpu *gpu, const GpuCommand *command, const uint64_t *values);
void queue_copy(Gpu *gpu, GpuCopy copy);

/* These give the driver what has been queued. */
void queue_flush(Gpu *gpu);
void queue_flush_if_long(Gpu *gpu);

/* Does the same for clean-up code. If that fails, it warns, and the next flush fails too. */
void queue_release(Gpu *gpu);

#endif
