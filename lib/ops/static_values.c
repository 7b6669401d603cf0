/* Reads and checks what is known of a value while the graph is being built. static_values.h describes each function. */
#include "ops/static_values.h"

#include "base/text.h"

#include <inttypes.h>

/* The number of nodes that `partial_element` may visit for one size. */
enum { SEARCH_BUDGET = 200 };

Ints known_ints(Arena *arena, Value value) {
    Ints ints = {0};
    for (int64_t i = 0; i < tensor_count(value->known); i++) {
        ints_append(arena, &ints, tensor_integer(value->known, i));
    }
    return ints;
}

int64_t known_int(Arena *arena, Value value, const char *what) {
    if (!value->known) {
        fail(arena, "gtape needs %s to be a constant", what);
    }
    if (tensor_count(value->known) != 1) {
        fail(arena, "%s must be one number, and has the shape %s", what, shape_text(arena, value->shape));
    }
    return tensor_integer(value->known, 0);
}

bool known_scalar(Value value, double *number) {
    const bool is_scalar = value->known && rank_of(value) == 0 && type_in(value->type, REALS);
    *number = is_scalar ? tensor_real(value->known, 0) : 0;
    return is_scalar;
}

static int64_t partial_element(Arena *arena, Value vector, int64_t index, int *budget);

static int64_t element_of_join(Arena *arena, const Node *n, int64_t index, int *budget) {
    for (int i = 0; i + 1 < n->x_count; i++) {
        const int64_t count = shape_count(n->x[i]->shape);
        if (count == UNKNOWN) {
            break;
        }
        if (index < count) {
            return partial_element(arena, n->x[i], index, budget);
        }
        index -= count;
    }
    return UNKNOWN;
}

/* Returns the index at which a StridedSlice of a vector begins, or UNKNOWN unless it has a known start and a stride of
 * 1. */
static int64_t slice_start(Arena *arena, const Node *n) {
    const int64_t length = rank_of(n->x[0]) == 1 ? n->x[0]->shape->dims[0] : UNKNOWN;
    if (length == UNKNOWN || !n->x[1]->known || !n->x[3]->known || tensor_count(n->x[1]->known) != 1 ||
        tensor_integer(n->x[3]->known, 0) != 1 || attr_int(arena, n, "ellipsis_mask") ||
        attr_int(arena, n, "new_axis_mask")) {
        return UNKNOWN;
    }
    const int64_t begin = attr_int(arena, n, "begin_mask") & 1 ? 0 : tensor_integer(n->x[1]->known, 0);
    return clamp(begin < 0 ? begin + length : begin, 0, length);
}

/* Returns one element of an integer scalar or vector, or UNKNOWN. It follows the element back through the ops that
 * build shapes, so one size can be known even when the whole vector is not. */
static int64_t partial_element(Arena *arena, Value vector, int64_t index, int *budget) {
    if (vector->known) {
        return index >= 0 && index < tensor_count(vector->known) ? tensor_integer(vector->known, index) : UNKNOWN;
    }
    if (--*budget < 0 || rank_of(vector) > 1 || rank_of(vector) == UNKNOWN || !type_in(vector->type, INDICES)) {
        return UNKNOWN;
    }
    const Node *n = value_resolved(vector)->node;
    const char *op = n->op->name;
    if (str_equal(op, "Shape")) {
        return index >= 0 && index < rank_of(n->x[0]) ? n->x[0]->shape->dims[index] : UNKNOWN;
    }
    if (str_equal(op, "ConcatV2")) {
        return element_of_join(arena, n, index, budget);
    }
    if (str_equal(op, "StridedSlice")) {
        const int64_t start = slice_start(arena, n);
        return start == UNKNOWN ? UNKNOWN : partial_element(arena, n->x[0], start + index, budget);
    }
    if (str_equal(op, "GatherV2") && rank_of(n->x[0]) == 1 && n->x[1]->known) {
        return partial_element(arena, n->x[0], partial_element(arena, n->x[1], index, budget), budget);
    }
    const bool keeps_elements =
        str_equal(op, "Reshape") || str_equal(op, "ExpandDims") || str_equal(op, "Squeeze") || str_equal(op, "Cast");
    return keeps_elements ? partial_element(arena, n->x[0], index, budget) : UNKNOWN;
}

Shape shape_described_by(Arena *arena, Value sizes) {
    if (rank_of(sizes) > 1) {
        fail(arena, "a list of sizes must be a vector, and has the shape %s", shape_text(arena, sizes->shape));
    }
    Shape shape = shape_of_rank(arena, shape_count(sizes->shape));
    for (int axis = 0; axis < shape.rank; axis++) {
        int budget = SEARCH_BUDGET;
        shape.dims[axis] = partial_element(arena, sizes, axis, &budget);
    }
    shape_validate(arena, &shape);
    return shape;
}

Shape shape_given_by(Arena *arena, Value sizes) {
    const Shape shape = shape_described_by(arena, sizes);
    if (sizes->known && !shape_is_known(&shape)) {
        fail(arena, "a size cannot be -1 here");
    }
    return shape;
}

Shape shape_with_rank(Arena *arena, Value value, int rank, const char *what) {
    if (rank_of(value) == UNKNOWN) {
        return shape_of_rank(arena, rank);
    }
    if (rank_of(value) != rank) {
        fail(arena, "%s must have rank %d, and has the shape %s", what, rank, shape_text(arena, value->shape));
    }
    return *value->shape;
}

int known_rank(Arena *arena, Value value, const char *what) {
    if (rank_of(value) == UNKNOWN) {
        fail(arena, "gtape needs to know the rank of %s; --feed the model's inputs to compute values", what);
    }
    return rank_of(value);
}

int axis_within(Arena *arena, int64_t axis, int rank) {
    if (axis < -rank || axis >= rank) {
        fail(arena, "a tensor of rank %d has no axis %" PRId64, rank, axis);
    }
    return (int)(axis < 0 ? axis + rank : axis);
}

uint32_t axis_bits(Arena *arena, Value axes, int rank) {
    const Ints listed = known_ints(arena, axes);
    uint32_t bits = 0;
    for (int i = 0; i < listed.count; i++) {
        const int axis = axis_within(arena, listed.at[i], rank);
        if (bits >> axis & 1) {
            fail(arena, "axis %d is listed twice", axis);
        }
        bits |= 1U << axis;
    }
    return bits;
}

bool input_shapes_are_known(const Node *n) {
    bool are_known = true;
    for (int i = 0; i < n->x_count; i++) {
        are_known &= shape_is_known(n->x[i]->shape);
    }
    return are_known;
}

void require_shape(Arena *arena, const Shape *shape, const Shape *expected, const char *what) {
    if (!shape_compatible(shape, expected)) {
        fail(arena, "%s has the shape %s, and must have %s", what, shape_text(arena, shape),
             shape_text(arena, expected));
    }
}
