/* Captures a segment as a CUDA graph when it comes for the second time, and replays that from then on. */
#ifndef GTAPE_KERNELS_CUDA_GRAPHS_H
#define GTAPE_KERNELS_CUDA_GRAPHS_H

#include "kernels/cuda/segment.h"

void issue_or_replay(Gpu *gpu, Segment *segment);

/* Destroys all the graphs. */
void forget_graphs(Gpu *gpu);

#endif
