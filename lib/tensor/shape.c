#include "tensor/shape.h"

#include "base/text.h"

#include <inttypes.h>

Shape shape_of_rank(Arena *arena, int64_t rank) {
    Shape shape = rank == UNKNOWN ? UNKNOWN_SHAPE : SCALAR_SHAPE;
    for (int64_t axis = 0; axis < rank; axis++) {
        shape_append(arena, &shape, UNKNOWN);
    }
    return shape;
}

void shape_append(Arena *arena, Shape *shape, int64_t size) {
    if (shape->rank == MAX_RANK) {
        fail(arena, "a tensor has more axes than the limit of %d", MAX_RANK);
    }
    shape->dims[shape->rank++] = size;
}

void shape_extend(Arena *arena, Shape *shape, const Shape *from, int begin, int end) {
    for (int axis = begin; axis < end; axis++) {
        shape_append(arena, shape, from->dims[axis]);
    }
}

void shape_validate(Arena *arena, const Shape *shape) {
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] < UNKNOWN) {
            fail(arena, "the shape %s has a negative size", shape_text(arena, shape));
        }
        if (__builtin_mul_overflow(count, max_i64(shape->dims[axis], 1), &count) || count > MAX_ELEMENTS) {
            fail(arena, "the shape %s has more elements than the limit of 2^56", shape_text(arena, shape));
        }
    }
}

bool shape_is_known(const Shape *shape) {
    return shape_count(shape) != UNKNOWN;
}

bool shape_equal(const Shape *a, const Shape *b) {
    return a == b || (a->rank == b->rank && memcmp(a->dims, b->dims, max_i64(a->rank, 0) * sizeof(int64_t)) == 0);
}

bool shape_compatible(const Shape *a, const Shape *b) {
    if (a->rank != b->rank) {
        return a->rank == UNKNOWN || b->rank == UNKNOWN;
    }
    for (int axis = 0; axis < a->rank; axis++) {
        if (!sizes_compatible(a->dims[axis], b->dims[axis])) {
            return false;
        }
    }
    return true;
}

Shape shape_merged(const Shape *a, const Shape *b) {
    Shape merged = a->rank == UNKNOWN ? *b : *a;
    for (int axis = 0; axis < b->rank; axis++) {
        merged.dims[axis] = max_i64(merged.dims[axis], b->dims[axis]);
    }
    return merged;
}

Shape shape_joined(const Shape *a, const Shape *b) {
    Shape joined = a->rank == b->rank ? *a : UNKNOWN_SHAPE;
    for (int axis = 0; axis < joined.rank; axis++) {
        joined.dims[axis] = a->dims[axis] == b->dims[axis] ? a->dims[axis] : UNKNOWN;
    }
    return joined;
}

int64_t shape_count(const Shape *shape) {
    return shape->rank == UNKNOWN ? UNKNOWN : shape_span(shape, 0, shape->rank);
}

int64_t shape_span(const Shape *shape, int begin, int end) {
    int64_t count = 1;
    for (int axis = begin; axis < end; axis++) {
        if (shape->dims[axis] == UNKNOWN) {
            return UNKNOWN;
        }
        count *= shape->dims[axis];
    }
    return count;
}

Shape shape_broadcast(Arena *arena, const Shape *a, const Shape *b) {
    if (a->rank == UNKNOWN || b->rank == UNKNOWN) {
        return UNKNOWN_SHAPE;
    }
    Shape result = {.rank = (int)max_i64(a->rank, b->rank)};
    for (int back = 1; back <= result.rank; back++) {
        const int64_t x = size_from_end(a, back);
        const int64_t y = size_from_end(b, back);
        if (x != 1 && y != 1 && !sizes_compatible(x, y)) {
            fail(arena, "the shapes %s and %s do not broadcast", shape_text(arena, a), shape_text(arena, b));
        }
        result.dims[result.rank - back] = x == 1 ? y : y == 1 ? x : max_i64(x, y);
    }
    return result;
}

const char *shape_text(Arena *arena, const Shape *shape) {
    Text text = {.arena = arena};
    text_print(&text, "[%s", shape->rank == UNKNOWN ? "..." : "");
    for (int axis = 0; axis < shape->rank; axis++) {
        const int64_t size = shape->dims[axis];
        text_print(&text, "%s%s", axis ? "," : "", size == UNKNOWN ? "?" : formatted(arena, "%" PRId64, size));
    }
    text_print(&text, "]");
    return text_string(&text);
}

const char *index_text(Arena *arena, const Shape *shape, int64_t element) {
    Shape index = *shape;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        index.dims[axis] = element % shape->dims[axis];
        element /= shape->dims[axis];
    }
    return shape_text(arena, &index);
}
