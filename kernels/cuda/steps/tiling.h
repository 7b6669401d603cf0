/* Chooses how threads share a reduction. That depends only on the sizes, so every GPU adds in the same order. */
#ifndef GTAPE_KERNELS_CUDA_STEPS_TILING_H
#define GTAPE_KERNELS_CUDA_STEPS_TILING_H

#include "kernels/cuda/command.h"

/* The parameters of the `Tiling` template in device/tiling.cuh. An elementwise map uses it too, with one term in each
 * total. */
typedef struct ReductionTiling {
    DType index;
    int64_t kept;         /* the number of totals */
    int64_t folded;       /* the terms in each total */
    int64_t down;         /* the threads of a block that share a total */
    int64_t parts;        /* the blocks that share a total */
    bool folds_fastest;   /* whether adjacent threads take adjacent terms */
    bool has_fixed_terms; /* whether `folded` is likely to be the same at any batch size */
} ReductionTiling;

ReductionTiling tiling_for(DType index, int64_t kept, int64_t folded, bool folds_fastest);
const char *tiling_text(Arena *arena, const ReductionTiling *tiling);

/* These are the last operands of a kernel, from which it constructs its `Tiling`. */
#define TILING_SIZES(tiling) \
    number_operand((tiling)->kept), number_operand((tiling)->folded), number_operand((tiling)->parts)

static inline int64_t tiling_blocks(const ReductionTiling *tiling) {
    return ceil_div(tiling->kept, BLOCK_THREADS / tiling->down) * tiling->parts;
}

const char *combiner_name(Reduction reduction);

/* Returns the type of the accumulators, which is the same as on the CPU. It fails if the type has no such reduction. */
DType total_type(Arena *arena, Reduction reduction, DType type);

/* Returns where a kernel should write the totals for `y`'s whole buffer: in `y` itself, or in a table [parts, elements]
 * if the tiling has several parts. After that kernel, `join_parts` reduces such a table into `y`. */
GpuOperand place_for_totals(GpuCommands *c, const ReductionTiling *tiling, Reduction reduction, View y);
void join_parts(GpuCommands *c, const ReductionTiling *tiling, Reduction reduction, View y, GpuOperand totals);

#endif
