/* Finds the stretches of a map that can be compiled. */
#ifndef GTAPE_KERNELS_CPU_STRETCHES_H
#define GTAPE_KERNELS_CPU_STRETCHES_H

#include "kernels/cpu/compile.h"

/* For each instruction, the stretch that begins there, without its ports; an empty one if none does. */
Stretch *find_stretches(Arena *arena, const Step *step, const int *last_uses);

#endif
