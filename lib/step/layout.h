/* Where the buffers of a plan lie in memory. Buffer assignment (lib/passes) chooses this, and the runtime applies
 * it. */
#ifndef GTAPE_STEP_LAYOUT_H
#define GTAPE_STEP_LAYOUT_H

#include "step/step.h"

/* Offsets count bytes through the block of results and then on through the scratch arena, which are two allocations.
 * Every scratch buffer has an offset. Output buffers have one only if there is a block. */
typedef struct MemoryLayout {
    const int64_t *offsets; /* This is indexed by buffer id. */
    int64_t block_bytes;    /* This is 0 if each result gets an allocation of its own. */
    int64_t arena_bytes;
} MemoryLayout;

/* A layout stops growing here, so that its sums cannot overflow. One of this size has meaningless offsets, and is far
 * past any memory limit, so it never runs. */
#define MAX_LAYOUT_BYTES (32 * MAX_ELEMENTS)

/* The layout of one tile's scratch buffers, which each thread has a copy of. */
static inline MemoryLayout batch_tile_layout(const BatchTiles *tiles) {
    return (MemoryLayout){tiles->offsets, 0, tiles->scratch_bytes};
}

#endif
