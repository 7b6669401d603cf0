/* Chooses the loop order of a map: the outer axes first, and inside them tiles of rows and columns. */
#ifndef GTAPE_KERNELS_CPU_MAP_TILING_H
#define GTAPE_KERNELS_CPU_MAP_TILING_H

#include "step/step.h"

typedef struct MapTiling {
    int rank; /* at least 2; the last two axes are the rows and the columns */
    int64_t *sizes;
    int64_t *strides; /* [operand][axis], for the inputs and then the outputs */
    int64_t tile_rows;
    int64_t tile_columns;
    int split_axis; /* the axis that is divided among the threads */
    int parts;
} MapTiling;

MapTiling tile_map(Arena *arena, const Step *step, int64_t tile_size, int threads);

static inline int64_t *operand_strides(const MapTiling *t, int operand) {
    return t->strides + (int64_t)operand * t->rank;
}

/* Returns whether each tile of an operand is contiguous in memory. */
bool tiles_are_dense(const MapTiling *t, int operand);

#endif
