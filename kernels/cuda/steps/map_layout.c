#include "kernels/cuda/steps/map_layout.h"

#include <stdlib.h>

enum {
    PACKED_FROM_ELEMENTS = 1 << 16, /* a smaller map gains more from extra threads than from packs */
    SHORTEST_TRANSPOSED = 8,        /* a shorter axis fits in one memory sector anyway */
};

typedef struct LayoutOperands {
    const View *views;
    int count;
} LayoutOperands;

/* Returns the cost of giving this axis to adjacent threads: the size of the operands whose accesses would not
 * coalesce. */
static double uncoalesced_cost(const LayoutOperands *operands, const MapLayoutAxis *axis) {
    double cost = 0;
    for (int i = 0; i < operands->count; i++) {
        cost += llabs(axis->strides[i]) > 1 ? (double)view_footprint(operands->views[i]) : 0;
    }
    return cost;
}

/* Returns the axis's stride in the largest operand that is not broadcast along it. */
static int64_t leading_stride(const LayoutOperands *operands, const MapLayoutAxis *axis) {
    int64_t stride = 0;
    for (int64_t i = 0, largest = 0; i < operands->count; i++) {
        if (axis->strides[i] && view_footprint(operands->views[i]) >= largest) {
            largest = view_footprint(operands->views[i]);
            stride = llabs(axis->strides[i]);
        }
    }
    return stride;
}

static bool continues(const MapLayoutAxis *outer, const MapLayoutAxis *inner, int count) {
    bool does = outer->is_folded == inner->is_folded;
    for (int i = 0; i < count; i++) {
        does &= outer->strides[i] == inner->strides[i] * inner->size;
    }
    return does;
}

static void move_axis(MapLayout *s, int from, int to) {
    const MapLayoutAxis axis = s->axes[from];
    for (; from != to; from += from < to ? 1 : -1) {
        s->axes[from] = s->axes[from < to ? from + 1 : from - 1];
    }
    s->axes[to] = axis;
}

/* Lists the axes in memory order, leaving out those of size 1. If that leaves none, it adds one of size 1. */
static void list_axes(Arena *arena, MapLayout *s, const LayoutOperands *operands, uint32_t reduced) {
    const Shape *shape = operands->views->shape;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] == 1) {
            continue;
        }
        MapLayoutAxis next = {shape->dims[axis], NEW_ARRAY(arena, int64_t, operands->count), reduced >> axis & 1};
        for (int i = 0; i < operands->count; i++) {
            next.strides[i] = operands->views[i].strides[axis];
        }
        int place = s->rank;
        while (place > 0 && leading_stride(operands, &s->axes[place - 1]) < leading_stride(operands, &next)) {
            place--;
        }
        s->axes[s->rank] = next;
        move_axis(s, s->rank++, place);
    }
    if (s->rank == 0) {
        s->axes[s->rank++] = (MapLayoutAxis){1, NEW_ARRAY(arena, int64_t, operands->count)};
    }
}

static void join_axes(MapLayout *s, int count) {
    int rank = 1;
    for (int axis = 1; axis < s->rank; axis++) {
        MapLayoutAxis next = s->axes[axis];
        if (continues(&s->axes[rank - 1], &next, count)) {
            next.size *= s->axes[--rank].size;
        }
        s->axes[rank++] = next;
    }
    s->rank = rank;
}

static void choose_fastest(MapLayout *s, const LayoutOperands *operands) {
    int best = s->rank - 1;
    for (int axis = s->rank - 2; axis >= 0; axis--) {
        best = uncoalesced_cost(operands, &s->axes[axis]) < uncoalesced_cost(operands, &s->axes[best]) ? axis : best;
    }
    move_axis(s, best, s->rank - 1);
}

/* If a large operand is contiguous along some axis other than the fastest, returns that axis, and otherwise -1. */
static int transposed_axis(const MapLayout *s, const LayoutOperands *operands) {
    const MapLayoutAxis *fastest = &s->axes[s->rank - 1];
    for (int i = 0; i < operands->count && fastest->size >= SHORTEST_TRANSPOSED; i++) {
        const bool is_large = view_footprint(operands->views[i]) == view_count(operands->views[i]);
        for (int axis = 0; is_large && llabs(fastest->strides[i]) >= SHORTEST_TRANSPOSED && axis < s->rank - 1;
             axis++) {
            if (llabs(s->axes[axis].strides[i]) == 1 && s->axes[axis].size >= SHORTEST_TRANSPOSED) {
                return axis;
            }
        }
    }
    return -1;
}

static void pack_fastest(Arena *arena, MapLayout *s, const LayoutOperands *operands, bool may_pack) {
    MapLayoutAxis *fastest = &s->axes[s->rank - 1];
    s->lanes = may_pack && view_count(*operands->views) >= PACKED_FROM_ELEMENTS ? MAX_LANES : 1;
    for (int i = 0; i < operands->count; i++) {
        s->lanes = type_in(view_type(operands->views[i]), COMPLEXES) ? 1 : s->lanes;
    }
    while (fastest->size % s->lanes) {
        s->lanes /= 2;
    }
    s->lane_strides = CLONE_ARRAY(arena, int64_t, fastest->strides, operands->count);
    fastest->size /= s->lanes;
    for (int i = 0; i < operands->count; i++) {
        fastest->strides[i] *= s->lanes;
    }
}

static ReductionTiling tiling_of(const MapLayout *s, const LayoutOperands *operands) {
    int64_t largest = view_count(*operands->views);
    for (int i = 0; i < operands->count; i++) {
        largest = max_i64(largest, operands->views[i].buffer->count);
    }
    int64_t sizes[2] = {1, 1};
    for (int axis = 0; axis < s->rank; axis++) {
        sizes[s->axes[axis].is_folded] *= s->axes[axis].size;
    }
    ReductionTiling tiling = tiling_for(index_type(largest), sizes[false], sizes[true], s->axes[s->rank - 1].is_folded);
    tiling.has_fixed_terms = !s->axes[0].is_folded;
    return tiling;
}

MapLayout plan_map_layout(Arena *arena, const View *views, int count, uint32_t reduced) {
    const LayoutOperands operands = {views, count};
    MapLayout s = {0};
    list_axes(arena, &s, &operands, reduced);
    join_axes(&s, count);
    choose_fastest(&s, &operands);
    const int transposed = reduced ? -1 : transposed_axis(&s, &operands);
    pack_fastest(arena, &s, &operands, transposed < 0);
    if (transposed < 0) {
        s.tiling = tiling_of(&s, &operands);
        return s;
    }
    /* In a transpose each block takes square tiles, so that both reads and writes coalesce. The outer axes are marked
     * as folded only so that the kernel loops over them; nothing is reduced. */
    move_axis(&s, transposed, s.rank - 2);
    for (int axis = 0; axis < s.rank - 1; axis++) {
        s.axes[axis].is_folded = true;
    }
    s.tiling = tiling_of(&s, &operands);
    s.tiling.down = TILE_SIDE;
    s.tiling.parts = min_i64(ceil_div(s.tiling.folded, (int64_t)MAX_LANES * TILE_SIDE), UINT16_MAX);
    return s;
}

bool has_whole_packs(const MapLayout *layout, const View *operands, int operand) {
    bool is_whole =
        (layout->lane_strides[operand] == 1 || layout->lanes == 1) && operands[operand].offset % layout->lanes == 0;
    for (int axis = 0; axis < layout->rank; axis++) {
        is_whole &= layout->axes[axis].strides[operand] % layout->lanes == 0;
    }
    return is_whole;
}
