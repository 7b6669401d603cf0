/* Reductions along axes: Sum, Prod, Max, Mean, ArgMax and the like. */
#include "ops/families.h"
#include "ops/indexing.h"

static void infer_reduction(Graph *g, const Node *n, Shape *y) {
    const Shape *x = n->x[0]->shape;
    const bool keeps_axes = attr_bool(g->arena, n, "keep_dims");
    if (x->rank == UNKNOWN || !n->x[1]->known) {
        const int64_t dropped = keeps_axes ? 0 : shape_count(n->x[1]->shape);
        *y =
            shape_of_rank(g->arena, x->rank == UNKNOWN || dropped == UNKNOWN ? UNKNOWN : max_i64(x->rank - dropped, 0));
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

/* Puts the reduced axes back, with size 1, into a value shaped like the output, so that it broadcasts against the
 * input. */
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
    Value share = divide(g, chosen, reduced_keeping_dims(g, "Sum", chosen, op->x[1]));
    op->dx[0] = mul_or_zero(g, realigned(g, op, op->dy[0]), cast(g, share, x->type));
}

/* Returns the new position of each axis after the axes in `mask` have been moved to the back. */
static Value places_with_mask_last(Graph *g, Value mask) {
    Value moved = cast(g, mask, TYPE_INT32);
    Value kept = one_minus(g, moved);
    return where(g, mask, add(g, reduced(g, "Sum", kept, INTS(g, 0)), sums_before(g, moved)), sums_before(g, kept));
}

static Value products_beside(Graph *g, Value rows, bool are_after) {
    return APPLY_WITH(g, "Cumprod", ATTRS(BOOL_ATTR("exclusive", true), BOOL_ATTR("reverse", are_after)), rows,
                      int_scalar(g, 1));
}

/* An element's slope is the product of the others. That is computed as (those before) * (those after), without a
 * division, so derivatives of every order are right at zeros. */
static void product_gradient(Graph *g, const Backward *op) {
    Value x = op->x[0];
    Value mask = axis_mask(g, x, op->x[1]);
    Value places = places_with_mask_last(g, mask);
    Value moved = transpose(g, widened(g, x), APPLY(g, "InvertPermutation", places));
    Value factors = product_of(g, where(g, mask, shape_of(g, x), int_scalar(g, 1)));
    Value rows = reshape(g, moved, JOIN(g, span_of(g, op->y[0], 0, END), factors));
    Value others = mul(g, products_beside(g, rows, false), products_beside(g, rows, true));
    Value slopes = cast(g, transpose(g, reshape_like(g, others, moved), places), x->type);
    op->dx[0] = mul_or_zero(g, realigned(g, op, op->dy[0]), slopes);
}

/* Returns the largest magnitude of each vector if its square would leave the range of floats, and else 1. A norm is
 * homogeneous, so its derivatives are right with this scale held constant. */
static Value range_scale(Graph *g, Value x, Value axes) {
    const double bound = type_real_part(x->type) == TYPE_FLOAT64 ? 0x1p300 : 0x1p30;
    Value largest = reduced_keeping_dims(g, "Max", magnitude(g, APPLY(g, "StopGradient", x)), axes);
    Value is_extreme = either(g, compared(g, "Greater", largest, bound), compared(g, "Less", largest, 1 / bound));
    Value is_usable = both(g, compared(g, "Greater", largest, 0), APPLY(g, "IsFinite", largest));
    return where(g, both(g, is_extreme, is_usable), largest, scalar_like(g, largest, 1));
}

static void decompose_euclidean_norm(Graph *g, const Node *n, Value *y) {
    const DType type = n->x[0]->type;
    Value x = cast(g, n->x[0], type_in(type, INTEGERS) ? TYPE_FLOAT64 : type_widened(type));
    Value scale = range_scale(g, x, n->x[1]);
    Value squares = APPLY(g, "Square", divide(g, real_part(g, x), scale));
    if (type_in(type, COMPLEXES)) {
        squares = add(g, squares, APPLY(g, "Square", divide(g, imaginary_part(g, x), scale)));
    }
    Value root = APPLY(g, "Sqrt", APPLY_WITH(g, "Sum", n->attrs, squares, n->x[1]));
    *y = cast(g, mul(g, root, APPLY_WITH(g, "Max", n->attrs, scale, n->x[1])), type);
}

static void decompose_mean(Graph *g, const Node *n, Value *y) {
    const DType type = n->x[0]->type;
    Value x = cast(g, n->x[0], type_in(type, INTEGERS) && type != TYPE_UINT64 ? TYPE_INT64 : type_widened(type));
    Value total = APPLY_WITH(g, "Sum", n->attrs, x, n->x[1]);
    Value sizes = where(g, axis_mask(g, x, n->x[1]), shape_of(g, x), int_scalar(g, 1));
    Value count = cast(g, reduced(g, "Prod", cast(g, sizes, TYPE_INT64), INTS(g, 0)), x->type);
    *y = cast(g, APPLY(g, "Div", total, count), type);
}

/* Finds the first index of the maximum or minimum. A NaN counts as the extreme, as it does in Max and Min. */
static void decompose_arg_extreme(Graph *g, const Node *n, Value *y) {
    Value x = n->x[0]->type == TYPE_BOOL ? cast(g, n->x[0], TYPE_INT32) : n->x[0];
    Value axis = n->x[1];
    Value size = size_along(g, x, axis);
    require_all(g, compared(g, "Greater", size, 0), "the axis is empty");
    Value extreme = reduced_keeping_dims(g, n->op->variant == REDUCE_MAX ? "Max" : "Min", x, axis);
    Value is_extreme = either(g, APPLY(g, "Equal", x, extreme), APPLY(g, "NotEqual", x, x));
    Value candidates = where(g, is_extreme, positions_along(g, x, axis), size);
    *y = narrowed(g, reduced(g, "Min", candidates, axis), attr_type(g->arena, n, "output_type"));
}

#define REDUCTION_ATTRS "keep_dims=false Tidx=int32"
#define REDUCING(reduction) .infer = infer_reduction, .lower = lower_reduction, .variant = (reduction)
#define ARG_EXTREME                                                                                 \
    "T #Tidx", "output:output_type", "Tidx=int32 output_type=int64", REALS | BOOLEANS, OP_CONSTANT, \
        .decompose = decompose_arg_extreme

const Op reduce_ops[] = {
    {"Sum", "T #Tidx!", "output", REDUCTION_ATTRS, NUMBERS, REDUCING(REDUCE_SUM), .gradient = sum_gradient},
    {"Prod", "T #Tidx!", "output", REDUCTION_ATTRS, NUMBERS, REDUCING(REDUCE_PRODUCT), .gradient = product_gradient},
    {"Max", "T #Tidx!", "output", REDUCTION_ATTRS, REALS, REDUCING(REDUCE_MAX), .gradient = extreme_gradient},
    {"Min", "T #Tidx!", "output", REDUCTION_ATTRS, REALS, REDUCING(REDUCE_MIN), .gradient = extreme_gradient},
    {"Any", "bool #Tidx!", "output:bool", REDUCTION_ATTRS, .flags = OP_CONSTANT, REDUCING(REDUCE_MAX)},
    {"All", "bool #Tidx!", "output:bool", REDUCTION_ATTRS, .flags = OP_CONSTANT, REDUCING(REDUCE_MIN)},

    {"Mean", "T #Tidx", "output", REDUCTION_ATTRS, NUMBERS, .decompose = decompose_mean},
    {"EuclideanNorm", "T #Tidx", "output", REDUCTION_ATTRS, NUMBERS, .decompose = decompose_euclidean_norm},
    {"ArgMax", ARG_EXTREME, .variant = REDUCE_MAX},
    {"ArgMin", ARG_EXTREME, .variant = REDUCE_MIN},
    {0},
};
