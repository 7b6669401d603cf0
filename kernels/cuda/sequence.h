/* Runs a plan: finds the values of its commands' operands, puts the commands in the queue, and reports its alarms. */
#ifndef GTAPE_KERNELS_CUDA_SEQUENCE_H
#define GTAPE_KERNELS_CUDA_SEQUENCE_H

#include "step/device.h"

Sequence *sequence_load(Arena *arena, Device *device, const Launch *launches, int count);
void sequence_run(Sequence *s, char *workspace, double *seconds);

#endif
