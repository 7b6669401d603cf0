/* Trigonometric and hyperbolic functions, and their inverses. The gradient rules hold for complex numbers too, on the
 * principal branches. */
#include "ops/chain.h"

/* (1 - x)(1 + x) keeps its digits near 1 and -1, but its derivative loses them near 0. */
static Value one_minus_square(Graph *g, Value x) {
    return where(g, compared(g, "Less", magnitude(g, x), 0.5), one_minus(g, square(g, x)),
                 mul(g, one_minus(g, x), plus(g, x, 1)));
}

static void sin_gradient(Graph *g, const Backward *op) {
    chain(g, op, APPLY(g, "Cos", wide_x(g, op)));
}

static void cos_gradient(Graph *g, const Backward *op) {
    chain(g, op, neg(g, APPLY(g, "Sin", wide_x(g, op))));
}

static void tan_gradient(Graph *g, const Backward *op) {
    chain_inverse(g, op, square(g, APPLY(g, "Cos", wide_x(g, op))));
}

static void sinh_gradient(Graph *g, const Backward *op) {
    chain(g, op, APPLY(g, "Cosh", wide_x(g, op)));
}

static void cosh_gradient(Graph *g, const Backward *op) {
    chain(g, op, APPLY(g, "Sinh", wide_x(g, op)));
}

/* The slope 1 - y^2 loses its digits for large |x|, and the derivative of 1 / cosh(x)^2 overflows there. The equal form
 * 4 sigmoid(2x) sigmoid(-2x) has neither fault, but its derivative loses digits near 0. */
static void tanh_gradient(Graph *g, const Backward *op) {
    Value slope = one_minus(g, square(g, wide_y(g, op)));
    if (keeps_tails(g, op) && type_in(op->x[0]->type, FLOATS)) {
        Value doubled = scaled(g, wide_x(g, op), 2);
        Value tail = mul(g, scaled(g, APPLY(g, "Sigmoid", doubled), 4), APPLY(g, "Sigmoid", neg(g, doubled)));
        slope = where(g, compared(g, "Greater", slope, 0.5), slope, tail);
    }
    chain(g, op, slope);
}

static void asin_gradient(Graph *g, const Backward *op) {
    chain_inverse(g, op, APPLY(g, "Sqrt", one_minus_square(g, wide_x(g, op))));
}

static void acos_gradient(Graph *g, const Backward *op) {
    chain_inverse(g, op, neg(g, APPLY(g, "Sqrt", one_minus_square(g, wide_x(g, op)))));
}

static void atan_gradient(Graph *g, const Backward *op) {
    chain_inverse(g, op, plus(g, square(g, wide_x(g, op)), 1));
}

/* cosh(asinh(x)) equals sqrt(1 + x * x), but cannot overflow. */
static void asinh_gradient(Graph *g, const Backward *op) {
    chain_inverse(g, op, APPLY(g, "Cosh", APPLY(g, "Asinh", wide_x(g, op))));
}

static void acosh_gradient(Graph *g, const Backward *op) {
    Value x = wide_x(g, op);
    chain_inverse(g, op, mul(g, APPLY(g, "Sqrt", plus(g, x, -1)), APPLY(g, "Sqrt", plus(g, x, 1))));
}

static void atanh_gradient(Graph *g, const Backward *op) {
    chain_inverse(g, op, one_minus_square(g, wide_x(g, op)));
}

/* This divides twice by the radius, since its square could overflow or underflow. */
static void atan2_gradient(Graph *g, const Backward *op) {
    Value rise = widened(g, op->x[0]);
    Value run = widened(g, op->x[1]);
    Value radius = magnitude(g, complex_of(g, run, rise));
    chain_at(g, op, 0, div_or_zero(g, div_or_zero(g, run, radius), radius));
    chain_at(g, op, 1, div_or_zero(g, div_or_zero(g, neg(g, rise), radius), radius));
}

const Op trigonometry_ops[] = {
    {UNARY("Sin", TRAINABLE, SCALAR_SIN, sin_gradient)},
    {UNARY("Cos", TRAINABLE, SCALAR_COS, cos_gradient)},
    {UNARY("Tan", TRAINABLE, SCALAR_TAN, tan_gradient)},
    {UNARY("Sinh", TRAINABLE, SCALAR_SINH, sinh_gradient)},
    {UNARY("Cosh", TRAINABLE, SCALAR_COSH, cosh_gradient)},
    {UNARY("Tanh", TRAINABLE, SCALAR_TANH, tanh_gradient)},
    {UNARY("Asin", TRAINABLE, SCALAR_ASIN, asin_gradient)},
    {UNARY("Acos", TRAINABLE, SCALAR_ACOS, acos_gradient)},
    {UNARY("Atan", TRAINABLE, SCALAR_ATAN, atan_gradient)},
    {UNARY("Asinh", TRAINABLE, SCALAR_ASINH, asinh_gradient)},
    {UNARY("Acosh", TRAINABLE, SCALAR_ACOSH, acosh_gradient)},
    {UNARY("Atanh", TRAINABLE, SCALAR_ATANH, atanh_gradient)},
    {BINARY("Atan2", FLOATS), ELEMENTWISE(SCALAR_ATAN2), .gradient = atan2_gradient},
    {0},
};
