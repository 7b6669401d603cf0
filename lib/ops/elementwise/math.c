/* Common unary ops (Abs, Floor, Sqrt, Exp, Log, Sigmoid, Erf) and Cast. */
#include "ops/chain.h"

#include <math.h>

static void abs_gradient(Graph *g, const Backward *op) {
    chain(g, op, APPLY(g, "Sign", op->x[0]));
}

/* The sign of a complex number is z / |z|, or 0 at 0. */
static void lower_sign(Lowering *l, const Node *n, const View *x, View *y) {
    if (!type_in(view_type(x[0]), COMPLEXES)) {
        lower_elementwise(l, n, x, y);
        return;
    }
    const View size = LOWER_MAP(l, SCALAR_ABS, x[0]);
    *y = LOWER_MAP(l, SCALAR_COMPLEX, LOWER_MAP(l, SCALAR_DIV_OR_ZERO, lower_cast(l, x[0], view_type(size)), size),
                   LOWER_MAP(l, SCALAR_DIV_OR_ZERO, LOWER_MAP(l, SCALAR_IMAG, x[0]), size));
}

static void sign_gradient(Graph *g, const Backward *op) {
    if (type_in(op->x[0]->type, COMPLEXES)) {
        warn(g->arena, "it is zero, as in TensorFlow, though the sign of a complex number turns smoothly; z / abs(z) "
                       "has the true derivative");
    }
}

static void sqrt_gradient(Graph *g, const Backward *op) {
    chain_inverse(g, op, scaled(g, wide_y(g, op), 2));
}

static void rsqrt_gradient(Graph *g, const Backward *op) {
    Value y = wide_y(g, op);
    chain(g, op, mul(g, scaled(g, y, -0.5), square(g, y)));
}

static void exp_gradient(Graph *g, const Backward *op) {
    chain(g, op, wide_y(g, op));
}

static void expm1_gradient(Graph *g, const Backward *op) {
    chain(g, op, APPLY(g, "Exp", wide_x(g, op)));
}

static void log_gradient(Graph *g, const Backward *op) {
    chain_inverse(g, op, wide_x(g, op));
}

static void log1p_gradient(Graph *g, const Backward *op) {
    chain_inverse(g, op, plus(g, wide_x(g, op), 1));
}

static void sigmoid_gradient(Graph *g, const Backward *op) {
    Value y = wide_y(g, op);
    chain(g, op, mul(g, y, keeps_tails(g, op) ? APPLY(g, "Sigmoid", neg(g, wide_x(g, op))) : one_minus(g, y)));
}

static void erf_gradient(Graph *g, const Backward *op) {
    const double peak = op->node->op->variant == SCALAR_ERF ? M_2_SQRTPI : -M_2_SQRTPI;
    chain(g, op, scaled(g, APPLY(g, "Exp", neg(g, APPLY(g, "Square", wide_x(g, op)))), peak));
}

static void lower_cast_op(Lowering *l, const Node *n, const View *x, View *y) {
    *y = lower_cast(l, x[0], n->y[0]->type);
}

static void lower_narrowed(Lowering *l, const Node *n, const View *x, View *y) {
    *y = lower_cast(l, x[0], n->y[0]->type);
    lower_require(l, LOWER_MAP(l, SCALAR_EQUAL, lower_cast(l, *y, view_type(x[0])), x[0]),
                  formatted(l->arena, "a count or an index does not fit %s", type_name(n->y[0]->type)));
}

static bool loses_digits(DType from, DType to) {
    return type_in(from, FLOATS) && type_in(to, FLOATS) && type_size(to) <= type_size(from) && to != from;
}

static void infer_cast(Graph *g, const Node *n, Shape *y) {
    const DType type = attr_type(g->arena, n, "DstT");
    if (!type_in(type, PLAIN_DATA)) {
        fail(g->arena, "gtape has no Cast to %s", type_name(type));
    }
    if (attr_bool(g->arena, n, "Truncate") && loses_digits(type_real_part(n->x[0]->type), type_real_part(type))) {
        fail(g->arena, "gtape does not handle Truncate=true between floats");
    }
    *y = *n->x[0]->shape;
}

static void cast_gradient(Graph *g, const Backward *op) {
    op->dx[0] = cast(g, op->dy[0], op->x[0]->type);
}

const Op math_ops[] = {
    {UNARY("Abs", REALS, SCALAR_ABS, abs_gradient)},
    {"Sign", "T", "y", NULL, NUMBERS, .infer = infer_like_input, .lower = lower_sign, .gradient = sign_gradient,
     .variant = SCALAR_SIGN},
    {UNARY("Floor", FLOATS, SCALAR_FLOOR, zero_gradient)},
    {UNARY("Ceil", FLOATS, SCALAR_CEIL, zero_gradient)},
    {UNARY("Round", REALS, SCALAR_ROUND, zero_gradient)},
    {UNARY("Rint", FLOATS, SCALAR_ROUND, zero_gradient)},
    {UNARY("Sqrt", TRAINABLE, SCALAR_SQRT, sqrt_gradient)},
    {UNARY("Rsqrt", TRAINABLE, SCALAR_RSQRT, rsqrt_gradient)},
    {UNARY("Exp", TRAINABLE, SCALAR_EXP, exp_gradient)},
    {UNARY("Expm1", TRAINABLE, SCALAR_EXPM1, expm1_gradient)},
    {UNARY("Log", TRAINABLE, SCALAR_LOG, log_gradient)},
    {UNARY("Log1p", TRAINABLE, SCALAR_LOG1P, log1p_gradient)},
    {UNARY("Sigmoid", TRAINABLE, SCALAR_SIGMOID, sigmoid_gradient)},
    {UNARY("Erf", FLOATS, SCALAR_ERF, erf_gradient)},
    {UNARY("Erfc", FLOATS, SCALAR_ERFC, erf_gradient)},
    {"Cast", "SrcT", "y:DstT", "DstT Truncate=false", PLAIN_DATA, .infer = infer_cast, .lower = lower_cast_op,
     .gradient = cast_gradient},
    {"_Narrowed", "SrcT", "y:DstT", "DstT Truncate=false", INDICES, OP_CONSTANT | OP_INTERNAL, .infer = infer_cast,
     .lower = lower_narrowed, .stock_name = "Cast"},
    {0},
};
