/* How one kernel goes over the elements of a map. */
#ifndef GTAPE_KERNELS_CUDA_MAP_LAYOUT_H
#define GTAPE_KERNELS_CUDA_MAP_LAYOUT_H

#include "kernels/cuda/tiling.h"

/* Axes of the map, joined where every operand allows it. */
typedef struct SweepAxis {
    int64_t size;     /* in packs, for the fastest axis */
    int64_t *strides; /* for each operand, likewise */
    bool is_folded;   /* it belongs to the tiling's terms, and not to its totals */
} SweepAxis;

typedef struct Sweep {
    SweepAxis axes[MAX_RANK]; /* the fastest last */
    int rank;
    int lanes;
    int64_t *lane_strides; /* for each operand */
    Tiling tiling;
} Sweep;

/* The views of the operands have one shape, and an output is last. `reduced` has a bit for each axis that is reduced.
 */
Sweep plan_sweep(Arena *arena, const View *views, int count, uint32_t reduced);

/* Whether each of that operand's packs is dense and aligned. */
bool has_whole_packs(const Sweep *sweep, const View *operands, int operand);

#endif
