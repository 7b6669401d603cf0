#include "ops/idiom.h"

#include "base/text.h"
#include "ops/statics.h"

#include <float.h>
#include <string.h>

Value both(Graph *g, Value a, Value b) {
    return APPLY(g, "LogicalAnd", a, b);
}

Value either(Graph *g, Value a, Value b) {
    return APPLY(g, "LogicalOr", a, b);
}

Value larger(Graph *g, Value a, Value b) {
    return APPLY(g, "Maximum", a, b);
}

Value smaller(Graph *g, Value a, Value b) {
    return APPLY(g, "Minimum", a, b);
}

Value at_least(Graph *g, Value x, double low) {
    return larger(g, x, scalar_like(g, x, low));
}

Value at_most(Graph *g, Value x, double high) {
    return smaller(g, x, scalar_like(g, x, high));
}

Value lies_between(Graph *g, Value x, Value low, Value high) {
    return both(g, APPLY(g, "GreaterEqual", x, low), APPLY(g, "LessEqual", x, high));
}

/* Adding a half first would round the float just below 0.5 to 1. */
Value rounded_up_at_half(Graph *g, Value x) {
    Value whole = APPLY(g, "Floor", x);
    return add(g, whole, cast(g, compared(g, "GreaterEqual", sub(g, x, whole), 0.5), x->type));
}

double largest_finite(DType type) {
    switch (type) {
    case TYPE_FLOAT16:
        return 0x1.ffcp15;
    case TYPE_BFLOAT16:
        return 0x1.fep127;
    default:
        return type == TYPE_FLOAT32 ? FLT_MAX : DBL_MAX;
    }
}

Value extent(Graph *g, Value x, int axis) {
    return size_along(g, x, int_scalar(g, axis));
}

Value entry(Graph *g, Value vector, int index) {
    return gather(g, vector, int_scalar(g, index), 0, 0);
}

const Value *split_last(Graph *g, Value x, int parts) {
    return graph_add_named(g, "Split", ATTRS(INT_ATTR("num_split", parts)), VALUES(int_scalar(g, LAST_AXIS), x))->y;
}

Value shaped(Graph *g, Value x, Shape shape, const char *what) {
    require_shape(g->arena, x->shape, &shape, what);
    const Shape merged = shape_merged(&shape, x->shape);
    if (shape_equal(&merged, x->shape)) {
        return x;
    }
    return APPLY_WITH(g, "EnsureShape", ATTRS(SHAPE_ATTR("shape", CLONE(g->arena, Shape, &merged))), x);
}

void insist(Graph *g, Value condition, const char *complaint) {
    Value holds = reduced(g, "All", reshape(g, condition, INTS(g, -1)), INTS(g, 0));
    if (!holds->known) {
        Bytes *words = CLONE(g->arena, Bytes, (&(Bytes){(const uint8_t *)complaint, strlen(complaint)}));
        const Tensor *message = CLONE(g->arena, Tensor, (&(Tensor){TYPE_STRING, SCALAR_SHAPE, words}));
        graph_add_named(g, "Assert", NO_ATTRS, VALUES(holds, graph_constant(g, message)));
    } else if (!tensor_integer(holds->known, 0)) {
        fail(g->arena, "%s", complaint);
    }
}

Value fixed_float(Graph *g, const Node *n, int input) {
    const DType type = n->x[input]->type;
    if (type != TYPE_FLOAT32 && type != TYPE_FLOAT64) {
        fail(g->arena, "input %d is %s, and must be float32", input, type_name(type));
    }
    return n->x[input];
}
