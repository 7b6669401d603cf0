/* Functions of one number. */
#include "ops/families.h"

#include <math.h>

static void chain(Graph *g, const Backward *op, Value slope) {
    op->dx[0] = mul_or_zero(g, op->dy[0], slope);
}

static void chain_inverse(Graph *g, const Backward *op, Value inverse_slope) {
    op->dx[0] = div_or_zero(g, op->dy[0], inverse_slope);
}

static void abs_gradient(Graph *g, const Backward *op) {
    chain(g, op, APPLY(g, "Sign", op->x[0]));
}

static void sqrt_gradient(Graph *g, const Backward *op) {
    chain_inverse(g, op, scaled(g, op->y[0], 2));
}

static void rsqrt_gradient(Graph *g, const Backward *op) {
    chain(g, op, mul(g, scaled(g, op->y[0], -0.5), square(g, op->y[0])));
}

static void exp_gradient(Graph *g, const Backward *op) {
    chain(g, op, op->y[0]);
}

static void expm1_gradient(Graph *g, const Backward *op) {
    chain(g, op, APPLY(g, "Exp", op->x[0]));
}

static void log_gradient(Graph *g, const Backward *op) {
    chain_inverse(g, op, op->x[0]);
}

static void log1p_gradient(Graph *g, const Backward *op) {
    chain_inverse(g, op, plus(g, op->x[0], 1));
}

static void sin_gradient(Graph *g, const Backward *op) {
    chain(g, op, APPLY(g, "Cos", op->x[0]));
}

static void cos_gradient(Graph *g, const Backward *op) {
    chain(g, op, neg(g, APPLY(g, "Sin", op->x[0])));
}

static void tanh_gradient(Graph *g, const Backward *op) {
    chain(g, op, one_minus(g, square(g, op->y[0])));
}

static void sigmoid_gradient(Graph *g, const Backward *op) {
    chain(g, op, mul(g, op->y[0], one_minus(g, op->y[0])));
}

static void erf_gradient(Graph *g, const Backward *op) {
    const double peak = op->node->op->variant == SCALAR_ERF ? M_2_SQRTPI : -M_2_SQRTPI;
    chain(g, op, scaled(g, APPLY(g, "Exp", neg(g, APPLY(g, "Square", op->x[0]))), peak));
}

static void lower_cast_op(Lowering *l, const Node *n, const View *x, View *y) {
    *y = lower_cast(l, x[0], n->y[0]->type);
}

static void infer_cast(Graph *g, const Node *n, Shape *y) {
    const DType type = attr_type(g->arena, n, "DstT");
    if (!type_in(type, REALS | BOOLEANS)) {
        fail(g->arena, "gtape has no Cast to %s", type_name(type));
    }
    if (attr_bool(g->arena, n, "Truncate") && type_in(type, FLOATS) && type_in(n->x[0]->type, FLOATS) &&
        type_size(type) <= type_size(n->x[0]->type) && type != n->x[0]->type) {
        fail(g->arena, "gtape does not handle Truncate=true between floats");
    }
    *y = *n->x[0]->shape;
}

static void cast_gradient(Graph *g, const Backward *op) {
    op->dx[0] = cast(g, op->dy[0], op->x[0]->type);
}

#define UNARY(name, types, scalar, rule) name, "T", "y", NULL, types, ELEMENTWISE(scalar), .gradient = rule

const Op math_ops[] = {
    {UNARY("Abs", REALS, SCALAR_ABS, abs_gradient)},
    {UNARY("Sign", REALS, SCALAR_SIGN, zero_gradient)},
    {UNARY("Floor", FLOATS, SCALAR_FLOOR, zero_gradient)},
    {UNARY("Ceil", FLOATS, SCALAR_CEIL, zero_gradient)},
    {UNARY("Round", REALS, SCALAR_ROUND, zero_gradient)},
    {UNARY("Rint", FLOATS, SCALAR_ROUND, zero_gradient)},
    {UNARY("Sqrt", FLOATS, SCALAR_SQRT, sqrt_gradient)},
    {UNARY("Rsqrt", FLOATS, SCALAR_RSQRT, rsqrt_gradient)},
    {UNARY("Exp", FLOATS, SCALAR_EXP, exp_gradient)},
    {UNARY("Expm1", FLOATS, SCALAR_EXPM1, expm1_gradient)},
    {UNARY("Log", FLOATS, SCALAR_LOG, log_gradient)},
    {UNARY("Log1p", FLOATS, SCALAR_LOG1P, log1p_gradient)},
    {UNARY("Sin", FLOATS, SCALAR_SIN, sin_gradient)},
    {UNARY("Cos", FLOATS, SCALAR_COS, cos_gradient)},
    {UNARY("Tanh", FLOATS, SCALAR_TANH, tanh_gradient)},
    {UNARY("Sigmoid", FLOATS, SCALAR_SIGMOID, sigmoid_gradient)},
    {UNARY("Erf", FLOATS, SCALAR_ERF, erf_gradient)},
    {UNARY("Erfc", FLOATS, SCALAR_ERFC, erf_gradient)},
    {"Cast", "SrcT", "y:DstT", "DstT Truncate=false", REALS | BOOLEANS, .infer = infer_cast, .lower = lower_cast_op,
     .gradient = cast_gradient},
    {0},
};
