/* Divides a map's instructions into the blocks that the JIT can compile. */
#ifndef GTAPE_KERNELS_CPU_MAP_JIT_BLOCKS_H
#define GTAPE_KERNELS_CPU_MAP_JIT_BLOCKS_H

#include "kernels/cpu/map/jit.h"

/* Returns the block that begins at each instruction, without its ports. It is empty where no block begins. */
JitBlock *find_jit_blocks(Arena *arena, const Step *step, const int *last_uses);

#endif
