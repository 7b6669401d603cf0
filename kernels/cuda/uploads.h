/* Large uploads run on the copy stream, through a ring of pinned slots. The host fills one slot while others are on the
 * bus, and the GPU computes until it comes to a command that needs what is still on its way. */
#ifndef GTAPE_KERNELS_CUDA_UPLOADS_H
#define GTAPE_KERNELS_CUDA_UPLOADS_H

#include "kernels/cuda/segment.h"

/* Reads all of `from` before it returns. */
void upload_beside(Gpu *gpu, void *to, const void *from, int64_t bytes);

/* Makes all that is queued from now on wait for the uploads into this memory. */
void uploads_await(Gpu *gpu, Extent memory);

#endif
