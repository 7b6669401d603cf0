/* How one kernel goes over the elements of a map. */
#ifndef GTAPE_KERNELS_CUDA_MAP_LAYOUT_H
#define GTAPE_KERNELS_CUDA_MAP_LAYOUT_H

#include "kernels/cuda/tiling.h"

/* Axes of the map, joined where every operand allows it. */
typedef struct MapLayoutAxis {
    int64_t size;     /* in packs, for the fastest axis */
    int64_t *strides; /* for each operand, likewise */
    bool is_folded;   /* it belongs to the tiling's terms, and not to its totals */
} MapLayoutAxis;

typedef struct MapLayout {
    MapLayoutAxis axes[MAX_RANK]; /* the fastest last */
    int rank;
    int lanes;
    int64_t *lane_strides; /* for each operand */
    Tiling tiling;
} MapLayout;

/* The views of the operands have one shape, and an output is last. `reduced` has a bit for each axis that is reduced.
 */
MapLayout plan_map_layout(Arena *arena, const View *views, int count, uint32_t reduced);

/* Whether each of that operand's packs is dense and aligned. */
bool has_whole_packs(const MapLayout *sweep, const View *operands, int operand);

#endif
