/* Finds the stretches of a map that can be compiled. */
#ifndef GTAPE_KERNELS_CPU_MAP_JIT_BLOCKS_H
#define GTAPE_KERNELS_CPU_MAP_JIT_BLOCKS_H

#include "kernels/cpu/map/jit.h"

/* For each instruction, the stretch that begins there, without its ports; an empty one if none does. */
JitBlock *find_jit_blocks(Arena *arena, const Step *step, const int *last_uses);

#endif
