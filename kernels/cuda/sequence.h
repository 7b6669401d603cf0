/* Runs a plan's commands on the stream: one by one at first, and as a CUDA graph once its addresses repeat. */
#ifndef GTAPE_KERNELS_CUDA_SEQUENCE_H
#define GTAPE_KERNELS_CUDA_SEQUENCE_H

#include "step/device.h"

Sequence *sequence_load(Arena *arena, Device *device, const Launch *launches, int count);
void sequence_run(Sequence *s, char *workspace, double *seconds);

#endif
