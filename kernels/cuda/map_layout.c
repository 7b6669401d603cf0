#include "kernels/cuda/map_layout.h"

#include <stdlib.h>

enum {
    PACKED_FROM_ELEMENTS = 1 << 16, /* a smaller map gains more from extra threads than from packs */
    TILE_SIDE = 16,
    SHORTEST_TURNED = 8, /* a shorter axis fits in one memory sector anyway */
};

typedef struct Operands {
    const View *views;
    int count;
} Operands;

/* Returns the cost of giving this axis to adjacent threads: the size of the operands whose accesses would not
 * coalesce. */
static double scattering(const Operands *operands, const MapLayoutAxis *axis) {
    double cost = 0;
    for (int i = 0; i < operands->count; i++) {
        cost += llabs(axis->strides[i]) > 1 ? (double)view_footprint(operands->views[i]) : 0;
    }
    return cost;
}

/* Returns the axis's stride in the largest operand that is not broadcast along it. */
static int64_t leading_stride(const Operands *operands, const MapLayoutAxis *axis) {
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
static void list_axes(Arena *arena, MapLayout *s, const Operands *operands, uint32_t reduced) {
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

static void choose_fastest(MapLayout *s, const Operands *operands) {
    int best = s->rank - 1;
    for (int axis = s->rank - 2; axis >= 0; axis--) {
        best = scattering(operands, &s->axes[axis]) < scattering(operands, &s->axes[best]) ? axis : best;
    }
    move_axis(s, best, s->rank - 1);
}

/* If a large operand is contiguous along some axis other than the fastest, returns that axis, and otherwise -1. */
static int turned_axis(const MapLayout *s, const Operands *operands) {
    const MapLayoutAxis *fastest = &s->axes[s->rank - 1];
    for (int i = 0; i < operands->count && fastest->size >= SHORTEST_TURNED; i++) {
        const bool is_large = view_footprint(operands->views[i]) == view_count(operands->views[i]);
        for (int axis = 0; is_large && llabs(fastest->strides[i]) >= SHORTEST_TURNED && axis < s->rank - 1; axis++) {
            if (llabs(s->axes[axis].strides[i]) == 1 && s->axes[axis].size >= SHORTEST_TURNED) {
                return axis;
            }
        }
    }
    return -1;
}

static void pack_fastest(Arena *arena, MapLayout *s, const Operands *operands, bool may_pack) {
    MapLayoutAxis *fastest = &s->axes[s->rank - 1];
    s->lanes = may_pack && view_count(*operands->views) >= PACKED_FROM_ELEMENTS ? MOST_LANES : 1;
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

static Tiling tiling_of(const MapLayout *s, const Operands *operands) {
    int64_t largest = view_count(*operands->views);
    for (int i = 0; i < operands->count; i++) {
        largest = max_i64(largest, operands->views[i].buffer->count);
    }
    int64_t sizes[2] = {1, 1};
    for (int axis = 0; axis < s->rank; axis++) {
        sizes[s->axes[axis].is_folded] *= s->axes[axis].size;
    }
    return tiling_for(index_type(largest), sizes[false], sizes[true], s->axes[s->rank - 1].is_folded);
}

MapLayout plan_map_layout(Arena *arena, const View *views, int count, uint32_t reduced) {
    const Operands operands = {views, count};
    MapLayout s = {0};
    list_axes(arena, &s, &operands, reduced);
    join_axes(&s, count);
    choose_fastest(&s, &operands);
    const int turned = reduced ? -1 : turned_axis(&s, &operands);
    pack_fastest(arena, &s, &operands, turned < 0);
    if (turned < 0) {
        s.tiling = tiling_of(&s, &operands);
        return s;
    }
    /* In a transpose each block takes square tiles, so that both reads and writes coalesce. The outer axes are marked
     * as folded only so that the kernel loops over them; nothing is reduced. */
    move_axis(&s, turned, s.rank - 2);
    for (int axis = 0; axis < s.rank - 1; axis++) {
        s.axes[axis].is_folded = true;
    }
    s.tiling = tiling_of(&s, &operands);
    s.tiling.down = TILE_SIDE;
    s.tiling.parts = min_i64(ceil_div(s.tiling.folded, (int64_t)MOST_LANES * TILE_SIDE), UINT16_MAX);
    return s;
}

bool has_whole_packs(const MapLayout *sweep, const View *operands, int operand) {
    bool is_whole =
        (sweep->lane_strides[operand] == 1 || sweep->lanes == 1) && operands[operand].offset % sweep->lanes == 0;
    for (int axis = 0; axis < sweep->rank; axis++) {
        is_whole &= sweep->axes[axis].strides[operand] % sweep->lanes == 0;
    }
    return is_whole;
}
