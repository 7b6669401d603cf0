/* Reductions and running sums. */
#include "ops/families.h"

static void infer_reduction(Graph *g, const Node *n, Shape *y) {
    const Shape *x = n->x[0]->shape;
    const bool keeps_axes = attr_bool(g->arena, n, "keep_dims");
    if (x->rank == UNKNOWN || !n->x[1]->known) {
        const int64_t dropped = keeps_axes ? 0 : shape_count(n->x[1]->shape);
        *y = shape_of_rank(g->arena, x->rank == UNKNOWN || dropped == UNKNOWN ? UNKNOWN : most(x->rank - dropped, 0));
        return;
    }
    const uint32_t axes = axis_bits(g->arena, n->x[1], x->rank);
    *y = SCALAR_SHAPE;
    for (int axis = 0; axis < x->rank; axis++) {
        if (keeps_axes || !(axes >> axis & 1)) {
            shape_append(g->arena, y, axes >> axis & 1 ? 1 : x->dims[axis]);
        }
    }
}

static void lower_reduction(Lowering *l, const Node *n, const View *x, View *y) {
    const uint32_t axes = axis_bits(l->arena, n->x[1], x[0].shape->rank);
    *y = lower_reshape(l, lower_reduce(l, (Reduction)n->op->variant, x[0], axes), *n->y[0]->shape);
}

/* Something shaped like a reduction's output, with the reduced axes put back at size 1. */
static Value realigned(Graph *g, const Backward *op, Value like_y) {
    if (attr_bool(g->arena, op->node, "keep_dims") || rank_of(like_y) == 0) {
        return like_y;
    }
    return reshape(g, like_y, where(g, axis_mask(g, op->x[0], op->x[1]), int_scalar(g, 1), shape_of(g, op->x[0])));
}

static void sum_gradient(Graph *g, const Backward *op) {
    op->dx[0] = broadcast_like(g, realigned(g, op, op->dy[0]), op->x[0]);
}

/* Ties share the gradient equally. */
static void extreme_gradient(Graph *g, const Backward *op) {
    Value x = op->x[0];
    Value chosen = cast(g, APPLY(g, "Equal", x, realigned(g, op, op->y[0])), type_widened(x->type));
    Value share = divide(g, chosen, reduced_in_place(g, "Sum", chosen, op->x[1]));
    op->dx[0] = mul_or_zero(g, realigned(g, op, op->dy[0]), cast(g, share, x->type));
}

static void expand_mean(Graph *g, const Node *n, Value *y) {
    const DType type = n->x[0]->type;
    Value x = cast(g, n->x[0], type_in(type, INTEGERS) && type != TYPE_UINT64 ? TYPE_INT64 : type_widened(type));
    Value total = APPLY_WITH(g, "Sum", n->attrs, x, n->x[1]);
    Value sizes = where(g, axis_mask(g, x, n->x[1]), shape_of(g, x), int_scalar(g, 1));
    Value count = cast(g, reduced(g, "Prod", cast(g, sizes, TYPE_INT64), INTS(g, 0)), x->type);
    *y = cast(g, APPLY(g, "Div", total, count), type);
}

/* The first index of the extreme. A NaN counts as one, as it does in Max and Min. */
static void expand_arg_extreme(Graph *g, const Node *n, Value *y) {
    Value x = n->x[0]->type == TYPE_BOOL ? cast(g, n->x[0], TYPE_INT32) : n->x[0];
    Value axis = n->x[1];
    Value size = size_along(g, x, axis);
    if (size->known && tensor_integer(size->known, 0) == 0) {
        fail(g->arena, "the axis is empty in the shape %s", shape_text(g->arena, x->shape));
    }
    Value extreme = reduced_in_place(g, n->op->variant == REDUCE_MAX ? "Max" : "Min", x, axis);
    Value is_extreme = APPLY(g, "LogicalOr", APPLY(g, "Equal", x, extreme), APPLY(g, "NotEqual", x, x));
    Value candidates = where(g, is_extreme, positions_along(g, x, axis), size);
    *y = cast(g, reduced(g, "Min", candidates, axis), attr_type(g->arena, n, "output_type"));
}

static void infer_cumsum(Graph *g, const Node *n, Shape *y) {
    *y = *n->x[0]->shape;
    if (n->x[1]->known && y->rank != UNKNOWN) {
        axis_within(g->arena, known_int(g->arena, n->x[1], "the axis"), y->rank);
    }
}

/* The step runs forward and includes each element; views turn it round and shift it. */
static void lower_cumsum(Lowering *l, const Node *n, const View *x, View *y) {
    const Shape *shape = x[0].shape;
    const int axis = axis_within(l->arena, known_int(l->arena, n->x[1], "the axis"), shape->rank);
    const int64_t size = shape->dims[axis];
    const Shape flat = SHAPE(shape_span(shape, 0, axis), size, shape_span(shape, axis + 1, shape->rank));
    const bool is_reversed = attr_bool(l->arena, n, "reverse");
    View terms = lower_reshape(l, lower_widened(l, x[0]), flat);
    terms = is_reversed ? view_sliced(l->arena, terms, 1, size - 1, size, -1) : terms;
    if (attr_bool(l->arena, n, "exclusive") && size > 0) {
        const View shifted = lower_buffer(l, BUFFER_SCRATCH, view_type(terms), terms.shape);
        const View first = view_sliced(l->arena, shifted, 1, 0, 1, 1);
        lower_copy(l, first, lower_filled(l, view_type(terms), first.shape, 0));
        lower_copy(l, view_sliced(l->arena, shifted, 1, 1, size - 1, 1),
                   view_sliced(l->arena, terms, 1, 0, size - 1, 1));
        terms = shifted;
    }
    terms = lower_dense(l, terms);
    View sums = lower_step(l, (Step){STEP_SCAN, .combiner = REDUCE_SUM}, &terms, 1, view_type(terms), flat);
    sums = is_reversed ? view_sliced(l->arena, sums, 1, size - 1, size, -1) : sums;
    *y = lower_cast(l, lower_reshape(l, sums, *shape), view_type(x[0]));
}

static void cumsum_gradient(Graph *g, const Backward *op) {
    const Attrs turned = ATTRS(BOOL_ATTR("exclusive", attr_bool(g->arena, op->node, "exclusive")),
                               BOOL_ATTR("reverse", !attr_bool(g->arena, op->node, "reverse")));
    op->dx[0] = APPLY_WITH(g, "Cumsum", turned, op->dy[0], op->x[1]);
}

#define REDUCTION_ATTRS "keep_dims=false Tidx=int32"
#define REDUCING(reduction) .infer = infer_reduction, .lower = lower_reduction, .variant = (reduction)
#define ARG_EXTREME                                                                                 \
    "T #Tidx", "output:output_type", "Tidx=int32 output_type=int64", REALS | BOOLEANS, OP_CONSTANT, \
        .expand = expand_arg_extreme

const Op reduce_ops[] = {
    {"Sum", "T #Tidx!", "output", REDUCTION_ATTRS, REALS, REDUCING(REDUCE_SUM), .gradient = sum_gradient},
    {"Prod", "T #Tidx!", "output", REDUCTION_ATTRS, REALS, REDUCING(REDUCE_PRODUCT)},
    {"Max", "T #Tidx!", "output", REDUCTION_ATTRS, REALS, REDUCING(REDUCE_MAX), .gradient = extreme_gradient},
    {"Min", "T #Tidx!", "output", REDUCTION_ATTRS, REALS, REDUCING(REDUCE_MIN), .gradient = extreme_gradient},
    {"Any", "bool #Tidx!", "output:bool", REDUCTION_ATTRS, .flags = OP_CONSTANT, REDUCING(REDUCE_MAX)},
    {"All", "bool #Tidx!", "output:bool", REDUCTION_ATTRS, .flags = OP_CONSTANT, REDUCING(REDUCE_MIN)},
    {"Cumsum", "T #Tidx!", "out", "exclusive=false reverse=false Tidx=int32", REALS, .infer = infer_cumsum,
     .lower = lower_cumsum, .gradient = cumsum_gradient},

    {"Mean", "T #Tidx", "output", REDUCTION_ATTRS, REALS, .expand = expand_mean},
    {"ArgMax", ARG_EXTREME, .variant = REDUCE_MAX},
    {"ArgMin", ARG_EXTREME, .variant = REDUCE_MIN},
    {0},
};
