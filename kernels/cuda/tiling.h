/* Chooses how threads share a reduction. The choice depends on the sizes alone, and not on the GPU. */
#ifndef GTAPE_KERNELS_CUDA_TILING_H
#define GTAPE_KERNELS_CUDA_TILING_H

#include "kernels/cuda/command.h"

/* The parameters of the template of this name in device/tiling.cuh. */
typedef struct Tiling {
    DType index;
    int64_t kept;
    int64_t folded;
    int64_t down;
    int64_t parts;
    bool folds_fastest;
} Tiling;

Tiling tiling_for(DType index, int64_t kept, int64_t folded, bool folds_fastest);
const char *tiling_text(Arena *arena, const Tiling *tiling);

static inline int64_t tiling_blocks(const Tiling *tiling) {
    return ceil_div(tiling->kept, BLOCK_THREADS / tiling->down) * tiling->parts;
}

const char *combiner_name(Reduction reduction);

/* What totals are kept in, as on the CPU. Fails if the type has no such reduction. */
DType total_type(Arena *arena, Reduction reduction, DType type);

/* Where a kernel puts its totals for all of `y`'s buffer: there, or in a table [parts, elements]. After that kernel,
 * `join_parts` brings them from there into `y`. */
Operand room_for_totals(Commands *c, const Tiling *tiling, Reduction reduction, View y);
void join_parts(Commands *c, const Tiling *tiling, Reduction reduction, View y, Operand totals);

#endif
