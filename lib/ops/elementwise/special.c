/* Special functions: the Bessel functions, Erfinv, Ndtri, Dawsn, Expint, the Fresnel integrals and Spence. */
#include "ops/chain.h"

#include <math.h>

/* Each series has enough terms for its first several derivatives to keep every digit. */
enum { BESSEL_TERMS = 12, SPENCE_TERMS = 24 };

/* The argument of a quotient that has a removable singularity. Near that point a Taylor series replaces the quotient;
 * unlike a special case for the one point, a series stays right when it is differentiated again. `near` and `far` are
 * each x where their formula applies, and a harmless number elsewhere. */
typedef struct SingularitySplit {
    Value is_near;
    Value near;
    Value far;
} SingularitySplit;

static SingularitySplit split_near(Graph *g, Value x, double centre, double radius) {
    Value is_near = compared(g, "Less", magnitude(g, plus(g, x, -centre)), radius);
    return (SingularitySplit){is_near, where(g, is_near, x, scalar_like(g, x, centre)),
                              where(g, is_near, scalar_like(g, x, centre + 1), x)};
}

/* Returns I1(x) / x if `sign` is 1, and J1(x) / x if it is -1, for |x| < 1. */
static Value bessel_ratio_series(Graph *g, Value x, double sign) {
    double coefficients[BESSEL_TERMS] = {0.5};
    for (int k = 1; k < BESSEL_TERMS; k++) {
        coefficients[k] = coefficients[k - 1] * sign / (4 * k * (k + 1));
    }
    return polynomial(g, square(g, x), coefficients, BESSEL_TERMS);
}

static Value over_argument(Graph *g, const char *function, Value x) {
    return divide(g, APPLY(g, function, x), x);
}

static void j0_gradient(Graph *g, const Backward *op) {
    chain(g, op, neg(g, APPLY(g, "BesselJ1", wide_x(g, op))));
}

static void j1_gradient(Graph *g, const Backward *op) {
    Value x = wide_x(g, op);
    const SingularitySplit s = split_near(g, x, 0, 1);
    Value ratio = where(g, s.is_near, bessel_ratio_series(g, s.near, -1), over_argument(g, "BesselJ1", s.far));
    chain(g, op, sub(g, APPLY(g, "BesselJ0", x), ratio));
}

static void y0_gradient(Graph *g, const Backward *op) {
    chain(g, op, neg(g, APPLY(g, "BesselY1", wide_x(g, op))));
}

static void y1_gradient(Graph *g, const Backward *op) {
    Value x = wide_x(g, op);
    chain(g, op, sub(g, APPLY(g, "BesselY0", x), divide(g, wide_y(g, op), x)));
}

static void i0_gradient(Graph *g, const Backward *op) {
    chain(g, op, APPLY(g, "BesselI1", wide_x(g, op)));
}

static void i1_gradient(Graph *g, const Backward *op) {
    Value x = in_float64(g, op->x[0]);
    const SingularitySplit s = split_near(g, x, 0, 1);
    Value ratio = where(g, s.is_near, bessel_ratio_series(g, s.near, 1), over_argument(g, "BesselI1", s.far));
    chain(g, op, sub(g, APPLY(g, "BesselI0", x), ratio));
}

static void k0_gradient(Graph *g, const Backward *op) {
    chain(g, op, neg(g, APPLY(g, "BesselK1", wide_x(g, op))));
}

static void k1_gradient(Graph *g, const Backward *op) {
    Value x = wide_x(g, op);
    chain(g, op, neg(g, add(g, APPLY(g, "BesselK0", x), divide(g, wide_y(g, op), x))));
}

/* For large x, the slopes of the exponentially scaled functions are small differences of nearly equal terms, so these
 * rules use float64. */
static void i0e_gradient(Graph *g, const Backward *op) {
    Value x = in_float64(g, op->x[0]);
    chain(g, op, sub(g, APPLY(g, "BesselI1e", x), mul(g, APPLY(g, "Sign", x), APPLY(g, "BesselI0e", x))));
}

static void i1e_gradient(Graph *g, const Backward *op) {
    Value x = in_float64(g, op->x[0]);
    const SingularitySplit s = split_near(g, x, 0, 1);
    Value series = mul(g, bessel_ratio_series(g, s.near, 1), APPLY(g, "Exp", neg(g, magnitude(g, s.near))));
    Value ratio = where(g, s.is_near, series, over_argument(g, "BesselI1e", s.far));
    Value gap = sub(g, APPLY(g, "BesselI0e", x), mul(g, APPLY(g, "Sign", x), APPLY(g, "BesselI1e", x)));
    chain(g, op, sub(g, gap, ratio));
}

static void k0e_gradient(Graph *g, const Backward *op) {
    Value x = in_float64(g, op->x[0]);
    chain(g, op, sub(g, APPLY(g, "BesselK0e", x), APPLY(g, "BesselK1e", x)));
}

static void k1e_gradient(Graph *g, const Backward *op) {
    Value x = in_float64(g, op->x[0]);
    Value y = APPLY(g, "BesselK1e", x);
    chain(g, op, sub(g, sub(g, y, APPLY(g, "BesselK0e", x)), divide(g, y, x)));
}

/* The variant is the order. The factor exp(|x|) is applied in two halves, since it overflows a little before I(x)
 * does. */
static void decompose_bessel_i(Graph *g, const Node *n, Value *y) {
    Value x = widened(g, n->x[0]);
    Value half = APPLY(g, "Exp", scaled(g, magnitude(g, x), 0.5));
    Value reduced_value = APPLY(g, n->op->variant ? "BesselI1e" : "BesselI0e", x);
    *y = cast(g, mul(g, mul(g, reduced_value, half), half), n->x[0]->type);
}

static void decompose_bessel_k(Graph *g, const Node *n, Value *y) {
    Value x = widened(g, n->x[0]);
    Value decay = APPLY(g, "Exp", neg(g, x));
    *y = cast(g, mul(g, APPLY(g, n->op->variant ? "BesselK1e" : "BesselK0e", x), decay), n->x[0]->type);
}

static void erfinv_gradient(Graph *g, const Backward *op) {
    chain(g, op, scaled(g, APPLY(g, "Exp", square(g, wide_y(g, op))), 1 / M_2_SQRTPI));
}

static void ndtri_gradient(Graph *g, const Backward *op) {
    chain(g, op, scaled(g, APPLY(g, "Exp", scaled(g, square(g, wide_y(g, op)), 0.5)), sqrt(2 * M_PI)));
}

static void dawson_gradient(Graph *g, const Backward *op) {
    Value x = in_float64(g, op->x[0]);
    chain(g, op, one_minus(g, mul_or_zero(g, scaled(g, x, 2), APPLY(g, "Dawsn", x))));
}

static void expint_gradient(Graph *g, const Backward *op) {
    chain(g, op, over_argument(g, "Exp", in_float64(g, op->x[0])));
}

static void fresnel_gradient(Graph *g, const Backward *op) {
    Value phase = scaled(g, square(g, in_float64(g, op->x[0])), M_PI_2);
    chain(g, op, APPLY(g, op->node->op->variant == SCALAR_FRESNEL_COS ? "Cos" : "Sin", phase));
}

/* The slope is log(x) / (1 - x). */
static void spence_gradient(Graph *g, const Backward *op) {
    double coefficients[SPENCE_TERMS];
    for (int k = 0; k < SPENCE_TERMS; k++) {
        coefficients[k] = -1.0 / (k + 1);
    }
    const SingularitySplit s = split_near(g, wide_x(g, op), 1, 0.125);
    Value series = polynomial(g, one_minus(g, s.near), coefficients, SPENCE_TERMS);
    chain(g, op, where(g, s.is_near, series, divide(g, APPLY(g, "Log", s.far), one_minus(g, s.far))));
}

#define UNSCALED(name, decomposition, order, rule) \
    name, "T", "y", NULL, FLOATS, .decompose = decomposition, .gradient = rule, .variant = order

const Op special_ops[] = {
    {UNARY("BesselJ0", FLOATS, SCALAR_BESSEL_J0, j0_gradient)},
    {UNARY("BesselJ1", FLOATS, SCALAR_BESSEL_J1, j1_gradient)},
    {UNARY("BesselY0", FLOATS, SCALAR_BESSEL_Y0, y0_gradient)},
    {UNARY("BesselY1", FLOATS, SCALAR_BESSEL_Y1, y1_gradient)},
    {UNARY("BesselI0e", FLOATS, SCALAR_BESSEL_I0E, i0e_gradient)},
    {UNARY("BesselI1e", FLOATS, SCALAR_BESSEL_I1E, i1e_gradient)},
    {UNARY("BesselK0e", FLOATS, SCALAR_BESSEL_K0E, k0e_gradient)},
    {UNARY("BesselK1e", FLOATS, SCALAR_BESSEL_K1E, k1e_gradient)},
    {UNARY("Erfinv", FLOATS, SCALAR_ERFINV, erfinv_gradient)},
    {UNARY("Ndtri", FLOATS, SCALAR_NDTRI, ndtri_gradient)},
    {UNARY("Dawsn", FLOATS, SCALAR_DAWSON, dawson_gradient)},
    {UNARY("Expint", FLOATS, SCALAR_EXPINT, expint_gradient)},
    {UNARY("FresnelCos", FLOATS, SCALAR_FRESNEL_COS, fresnel_gradient)},
    {UNARY("FresnelSin", FLOATS, SCALAR_FRESNEL_SIN, fresnel_gradient)},
    {UNARY("Spence", FLOATS, SCALAR_SPENCE, spence_gradient)},

    {UNSCALED("BesselI0", decompose_bessel_i, 0, i0_gradient)},
    {UNSCALED("BesselI1", decompose_bessel_i, 1, i1_gradient)},
    {UNSCALED("BesselK0", decompose_bessel_k, 0, k0_gradient)},
    {UNSCALED("BesselK1", decompose_bessel_k, 1, k1_gradient)},
    {0},
};
