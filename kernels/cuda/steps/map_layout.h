/* The layout of a map's kernel: the order of its axes, and how its elements are assigned to threads. */
#ifndef GTAPE_KERNELS_CUDA_STEPS_MAP_LAYOUT_H
#define GTAPE_KERNELS_CUDA_STEPS_MAP_LAYOUT_H

#include "kernels/cuda/steps/tiling.h"

/* One axis of the map, or several that every operand can walk with a single stride. */
typedef struct MapLayoutAxis {
    int64_t size;     /* counted in packs on the fastest axis */
    int64_t *strides; /* for each operand, from one step along `size` to the next */
    bool is_folded;   /* whether it runs over the tiling's terms, and not over its totals */
} MapLayoutAxis;

typedef struct MapLayout {
    MapLayoutAxis axes[MAX_RANK]; /* the fastest-varying axis is last */
    int rank;
    int lanes;
    int64_t *lane_strides; /* for each operand, between the elements of a pack */
    ReductionTiling tiling;
} MapLayout;

/* All the views have one shape, and the last is an output. `reduced` is a bit mask of the axes that are reduced. */
MapLayout plan_map_layout(Arena *arena, const View *views, int count, uint32_t reduced);

/* Returns whether each of the operand's packs is contiguous and aligned, so that one instruction can move it. */
bool has_whole_packs(const MapLayout *layout, const View *operands, int operand);

#endif
