#include "kernels/cuda/steps/tiling.h"

#include <inttypes.h>

enum {
    ENOUGH_THREADS = 1 << 17, /* to keep a large GPU's memory busy */
    WARP = 32,
    MIN_ACROSS = 16,      /* adjacent threads on adjacent totals, so that they read whole cache lines */
    MIN_TERMS = 4,        /* for each thread */
    TERMS_FOR_PARTS = 32, /* for each thread, before a second kernel is worth its launch */
    MAX_PARTS = 512,
};

static int64_t power_of_two_for(int64_t count, int64_t limit) {
    int64_t power = 1;
    while (power < count && power < limit) {
        power *= 2;
    }
    return power;
}

ReductionTiling tiling_for(DType index, int64_t kept, int64_t folded, bool folds_fastest) {
    const int64_t shares = ceil_div(folded, MIN_TERMS);
    const int64_t fewest_down = folds_fastest ? power_of_two_for(shares, WARP) : 1;
    const int64_t most_down = BLOCK_THREADS / (folds_fastest ? 1 : power_of_two_for(kept, MIN_ACROSS));
    const int64_t wanted = ceil_div(ENOUGH_THREADS, kept);
    const int64_t down = max_i64(power_of_two_for(min_i64(wanted, shares), most_down), fewest_down);
    const int64_t parts = folded > down * TERMS_FOR_PARTS ? min_i64(min_i64(wanted, shares) / down, MAX_PARTS) : 1;
    return (ReductionTiling){index, kept, folded, down, max_i64(parts, 1), folds_fastest};
}

const char *tiling_text(Arena *arena, const ReductionTiling *t) {
    return formatted(arena, "Tiling<%s, %" PRId64 ", %" PRId64 ", %s, %s>", device_type(arena, t->index),
                     t->has_fixed_terms || t->folded == 1 ? t->folded : 0, t->down, truth_text(t->parts > 1),
                     truth_text(t->folds_fastest));
}

const char *combiner_name(Reduction reduction) {
    static const char *const names[REDUCE_COUNT] = {
        [REDUCE_SUM] = "Sum", [REDUCE_PRODUCT] = "Product", [REDUCE_MAX] = "Max", [REDUCE_MIN] = "Min"};
    return names[reduction];
}

DType total_type(Arena *arena, Reduction reduction, DType type) {
    const bool is_extreme = reduction == REDUCE_MAX || reduction == REDUCE_MIN;
    if (type != type_widened(type) || !type_in(type, is_extreme ? REALS | BOOLEANS : NUMBERS)) {
        fail(arena, "gtape cannot compute this in %s", type_name(type));
    }
    return is_extreme ? type : type == TYPE_FLOAT32 ? TYPE_FLOAT64 : type == TYPE_COMPLEX64 ? TYPE_COMPLEX128 : type;
}

GpuOperand place_for_totals(GpuCommands *c, const ReductionTiling *tiling, Reduction reduction, View y) {
    return tiling->parts == 1
               ? operand_of(y)
               : reserve_workspace(c, total_type(c->arena, reduction, view_type(y)), tiling->parts * y.buffer->count);
}

void join_parts(GpuCommands *c, const ReductionTiling *tiling, Reduction reduction, View y, GpuOperand totals) {
    if (tiling->parts > 1) {
        ReductionTiling joining =
            tiling_for(index_type(tiling->parts * y.buffer->count), y.buffer->count, tiling->parts, false);
        joining.parts = 1;
        const char *function =
            formatted(c->arena, "join_parts<%s, %s>", combiner_name(reduction), tiling_text(c->arena, &joining));
        ADD_CALL(c, "tiling.cuh", function, tiling_blocks(&joining), operand_of(y), totals, TILING_SIZES(&joining));
    }
}
