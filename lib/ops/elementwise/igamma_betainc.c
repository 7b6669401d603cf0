/* Igamma, Igammac and Betainc: the regularized incomplete gamma and beta functions, which are the CDFs of the gamma and
 * beta distributions.
 *
 * The derivative with respect to x is the density. The derivative with respect to a parameter is the integral, up to x,
 * of the density times the score (the derivative of the log density). That has no closed form, so it is computed by
 * quadrature over fixed nodes along a new last axis. The sum is plain arithmetic, so it can be emitted and
 * differentiated again. The score has a mean of zero, so either tail gives the answer, and the one without the peak is
 * taken. Its density is measured against that at x, since large logarithms would cancel. All of this is in float64. */
#include "ops/chain.h"

#include <math.h>

/* The quadrature nodes lie at exp(t - exp(-t)) for evenly spaced t. They crowd towards 0, and reach past 100. */
enum { NODE_COUNT = 120, NODES_PER_UNIT = 14, NODES_BELOW_ZERO = 52 };

/* From this shape on, asymptotic series take the place of formulas whose terms cancel. */
enum { LARGE_SHAPE = 100 };

/* Quadrature on a tail of a distribution. The offsets are measured from the tail's start. */
typedef struct Tail {
    Value offsets;
    Value weights;
} Tail;

static Value across_nodes(Graph *g, Value x) {
    return expand_dims(g, x, LAST_AXIS);
}

static Value summed_over_nodes(Graph *g, Value x) {
    return reduced(g, "Sum", x, INTS(g, LAST_AXIS));
}

static Value float64_vector(Graph *g, const double *numbers, int count) {
    Tensor *vector = tensor_new(g->arena, TYPE_FLOAT64, &SHAPE(count));
    for (int i = 0; i < count; i++) {
        tensor_set(vector, i, (Number){numbers[i], 0});
    }
    return graph_constant(g, vector);
}

/* `direction` is 1 or -1, and `slope` and `curvature` are those of the log density at the tail's start. */
static Tail tail_towards(Graph *g, Value direction, Value slope, Value curvature) {
    double nodes[NODE_COUNT];
    double weights[NODE_COUNT];
    for (int i = 0; i < NODE_COUNT; i++) {
        const double t = (double)(i - NODES_BELOW_ZERO) / NODES_PER_UNIT;
        nodes[i] = exp(t - exp(-t));
        weights[i] = nodes[i] * (1 + exp(-t)) / NODES_PER_UNIT;
    }
    Value rate = add(g, magnitude(g, slope), APPLY(g, "Sqrt", curvature));
    Value stride = across_nodes(g, APPLY(g, "StopGradient", divide(g, direction, rate)));
    return (Tail){mul(g, stride, float64_vector(g, nodes, NODE_COUNT)),
                  mul(g, magnitude(g, stride), float64_vector(g, weights, NODE_COUNT))};
}

static Value is_within(Graph *g, Value x, double bound) {
    return compared(g, "Less", magnitude(g, x), bound);
}

/* Returns how far a log density falls below its tangent over the offset v. The terms of `closed_form` cancel for a
 * small v, so Taylor's series is used there, with `derivatives` of the orders 2 to 5. */
static Value below_tangent(Graph *g, Value v, Value closed_form, const Value derivatives[4]) {
    Value series = across_nodes(g, derivatives[3]);
    for (int order = 4; order >= 2; order--) {
        series = add(g, across_nodes(g, derivatives[order - 2]), mul(g, series, scaled(g, v, 1.0 / (order + 1))));
    }
    return where(g, is_within(g, v, 1e-3), mul(g, mul(g, series, v), scaled(g, v, 0.5)), closed_form);
}

/* Returns `x` in float64, or NaN where it is not positive. */
static Value parameter(Graph *g, Value x) {
    Value wide = in_float64(g, x);
    return mul(g, wide, unless(g, compared(g, "Greater", wide, 0), 1, scalar_like(g, wide, NAN)));
}

static Value is_end(Graph *g, Value x, double highest) {
    return either(g, compared(g, "Equal", x, 0), compared(g, "Equal", x, highest));
}

/* Returns x^exponent where x is 0, and 1 elsewhere. A density normally gets that power as a term of its logarithm,
 * which has no derivatives at 0. */
static Value power_at_zero(Graph *g, Value x, Value exponent) {
    return APPLY(g, "Pow", unless(g, compared(g, "NotEqual", x, 0), 1, x), exponent);
}

/* A point x of a gamma distribution. Its logarithm and x - a are given too, since they may be known better than x. */
typedef struct GammaPoint {
    Value a;
    Value x;
    Value log_x;
    Value excess;
} GammaPoint;

/* Returns the log density by Stirling's series, for a large shape and a finite x. */
static Value large_gamma_log_density(Graph *g, Value a, Value x, Value excess) {
    static const double deficit_terms[] = {-1.0 / 2, 1.0 / 3, -1.0 / 4, 1.0 / 5, -1.0 / 6, 1.0 / 7, -1.0 / 8, 1.0 / 9};
    static const double stirling_terms[] = {0, 1.0 / 12, 0, -1.0 / 360, 0, 1.0 / 1260};
    Value d = divide(g, excess, a);
    Value is_near = is_within(g, d, 0.02);
    Value near = where_or_zero(g, is_near, d);
    Value log_ratio = where(g, is_within(g, d, 0.5), APPLY(g, "Log1p", at_least(g, d, -0.5)),
                            APPLY(g, "Log", at_least(g, divide(g, x, a), 1e-300)));
    Value deficit =
        where(g, is_near, mul(g, mul(g, excess, near), polynomial(g, near, deficit_terms, LENGTH(deficit_terms))),
              sub(g, mul(g, a, log_ratio), excess));
    Value stirling = polynomial(g, APPLY(g, "Reciprocal", a), stirling_terms, LENGTH(stirling_terms));
    Value log_width = scaled(g, plus(g, APPLY(g, "Log", a), log(2 * M_PI)), 0.5);
    return sub(g, sub(g, deficit, log_ratio), add(g, log_width, stirling));
}

static Value gamma_log_density(Graph *g, GammaPoint p) {
    Value is_large = both(g, compared(g, "GreaterEqual", p.a, LARGE_SHAPE), compared(g, "Less", p.x, INFINITY));
    Value small = at_most(g, p.a, LARGE_SHAPE);
    Value direct = sub(g, sub(g, mul(g, plus(g, small, -1), p.log_x), p.x), APPLY(g, "Lgamma", small));
    Value large = large_gamma_log_density(g, at_least(g, p.a, LARGE_SHAPE), p.x, where_or_zero(g, is_large, p.excess));
    return where(g, is_large, large, direct);
}

/* Returns log(x) - digamma(a), the derivative of that log density with respect to `a`. */
static Value gamma_score(Graph *g, GammaPoint p) {
    static const double log_less_digamma[] = {0, 1.0 / 2, 1.0 / 12, 0, -1.0 / 120, 0, 1.0 / 252};
    Value d = divide(g, p.excess, p.a);
    Value cancels = both(g, compared(g, "GreaterEqual", p.a, LARGE_SHAPE), is_within(g, d, 0.5));
    Value series = polynomial(g, APPLY(g, "Reciprocal", p.a), log_less_digamma, LENGTH(log_less_digamma));
    return where(g, cancels, add(g, APPLY(g, "Log1p", where_or_zero(g, cancels, d)), series),
                 sub(g, p.log_x, APPLY(g, "Digamma", p.a)));
}

/* Returns dP(a, x)/da divided by the density at `raised`, which is x with the shape a + 1. It integrates over v =
 * log(t / x). A shape near 0 makes the lower tail too long for the nodes, so there it differentiates P(a + 1, x) plus
 * that density, which is the same. */
static Value relative_gamma_slope(Graph *g, Value a, GammaPoint raised) {
    Value x = raised.x;
    Value is_lower = compared(g, "Less", raised.excess, 0);
    Value slope = where(g, is_lower, neg(g, raised.excess), sub(g, a, x));
    const Tail tail = tail_towards(g, unless(g, is_lower, -1, scalar_like(g, x, 1)), slope, x);
    Value v = tail.offsets;
    Value fall =
        below_tangent(g, v, mul(g, across_nodes(g, x), sub(g, APPLY(g, "Expm1", v), v)), (Value[]){x, x, x, x});
    Value masses = mul(g, tail.weights, APPLY(g, "Exp", sub(g, mul(g, across_nodes(g, slope), v), fall)));
    Value score = gamma_score(g, raised);
    Value mass = summed_over_nodes(g, masses);
    Value factor = across_nodes(g, where(g, is_lower, x, a));
    Value moment = summed_over_nodes(g, mul(g, mul(g, factor, masses), add(g, v, across_nodes(g, score))));
    return where(g, is_lower, add(g, moment, score), neg(g, add(g, moment, mass)));
}

typedef enum { OF_MASS, OF_SAMPLE } GammaSlope;

/* IgammaGradA is dP/da. RandomGammaGrad is the implicit reparameterization gradient -(dP/da) / density, by which a
 * sample moves with `a` if it keeps its quantile. */
static void decompose_gamma_slope(Graph *g, const Node *n, Value *y) {
    Value a = parameter(g, n->x[0]);
    Value is_flat = is_end(g, n->x[1], INFINITY);
    Value x = unless(g, is_flat, 1, in_float64(g, n->x[1]));
    const GammaPoint raised = {plus(g, a, 1), x, APPLY(g, "Log", x), plus(g, sub(g, x, a), -1)};
    Value relative = relative_gamma_slope(g, a, raised);
    Value slope = n->op->variant == OF_MASS ? mul(g, relative, APPLY(g, "Exp", gamma_log_density(g, raised)))
                                            : neg(g, divide(g, mul(g, relative, x), a));
    *y = cast(g, unless(g, is_flat, 0, slope), n->x[0]->type);
}

static void igamma_gradient(Graph *g, const Backward *op) {
    const double sign = op->node->op->variant == SCALAR_IGAMMA ? 1 : -1;
    Value a = parameter(g, op->x[0]);
    Value x = in_float64(g, op->x[1]);
    const GammaPoint point = {a, x, APPLY(g, "Log", unless(g, is_end(g, x, INFINITY), 1, x)), sub(g, x, a)};
    Value density = mul(g, power_at_zero(g, x, plus(g, a, -1)), APPLY(g, "Exp", gamma_log_density(g, point)));
    chain_at(g, op, 0, scaled(g, APPLY(g, "IgammaGradA", a, x), sign));
    chain_at(g, op, 1, scaled(g, density, sign));
}

/* A point of a beta distribution, as seen from one end. From the other, a and b change places, as do x and 1 - x. */
typedef struct BetaSide {
    Value shape;
    Value x;
    Value log_x;  /* 0 where x is 0 */
    Value excess; /* (a + b) x - a */
} BetaSide;

/* Returns the side with both shapes raised by 1. */
static BetaSide raised_side(Graph *g, BetaSide own, BetaSide other) {
    return (BetaSide){plus(g, own.shape, 1), own.x, own.log_x, add(g, own.excess, sub(g, own.x, other.x))};
}

static BetaSide chosen_side(Graph *g, Value condition, BetaSide a, BetaSide b) {
    return (BetaSide){where(g, condition, a.shape, b.shape), where(g, condition, a.x, b.x),
                      where(g, condition, a.log_x, b.log_x), where(g, condition, a.excess, b.excess)};
}

/* Returns the leading 26 bits of `x` by Veltkamp's split, which is scaled so that it cannot overflow. */
static Value leading_half(Graph *g, Value x) {
    Value small = scaled(g, x, 0x1p-28);
    Value spread = scaled(g, small, 0x1p27 + 1);
    return scaled(g, sub(g, spread, sub(g, spread, small)), 0x1p28);
}

/* Returns what the product of `a` and `b` loses to rounding, by Dekker's method. */
static Value product_error(Graph *g, Value a, Value b) {
    Value a_high = leading_half(g, a);
    Value b_high = leading_half(g, b);
    Value a_low = sub(g, a, a_high);
    Value b_low = sub(g, b, b_high);
    Value error = add(g, sub(g, mul(g, a_high, b_high), mul(g, a, b)), mul(g, a_high, b_low));
    return add(g, add(g, error, mul(g, a_low, b_high)), mul(g, a_low, b_low));
}

/* The excess is b x - a (1 - x). Near the mean of large shapes those terms cancel, so their rounding is undone. */
static void beta_sides(Graph *g, Value a, Value b, Value x, BetaSide sides[2]) {
    Value y = one_minus(g, x);
    Value of_products = sub(g, product_error(g, b, x), product_error(g, a, y));
    Value rounding = sub(g, of_products, mul(g, a, sub(g, one_minus(g, y), x)));
    Value excess = add(g, sub(g, mul(g, b, x), mul(g, a, y)), APPLY(g, "StopGradient", rounding));
    sides[0] = (BetaSide){a, x, APPLY(g, "Log", unless(g, compared(g, "Equal", x, 0), 1, x)), excess};
    sides[1] = (BetaSide){b, y, APPLY(g, "Log1p", neg(g, unless(g, compared(g, "Equal", x, 1), 0, x))), neg(g, excess)};
}

/* Returns the log density less log(a + b). Going through gamma densities avoids cancelling large logarithms. */
static Value beta_log_density_over_total(Graph *g, BetaSide own, BetaSide other) {
    Value total = add(g, own.shape, other.shape);
    Value log_total = APPLY(g, "Log", total);
    const GammaPoint first = {own.shape, mul(g, total, own.x), add(g, log_total, own.log_x), own.excess};
    const GammaPoint second = {other.shape, mul(g, total, other.x), add(g, log_total, other.log_x), other.excess};
    const GammaPoint whole = {total, total, log_total, scalar_like(g, total, 0)};
    return sub(g, add(g, gamma_log_density(g, first), gamma_log_density(g, second)), gamma_log_density(g, whole));
}

static Value beta_density(Graph *g, BetaSide own, BetaSide other) {
    Value log_total = APPLY(g, "Log", add(g, own.shape, other.shape));
    Value at_ends =
        mul(g, power_at_zero(g, own.x, plus(g, own.shape, -1)), power_at_zero(g, other.x, plus(g, other.shape, -1)));
    return mul_or_zero(g, at_ends, APPLY(g, "Exp", add(g, beta_log_density_over_total(g, own, other), log_total)));
}

/* For a side with the shape a, `rise` is digamma(a + b + 1) - digamma(a + 1), and `score` is that plus log(x). */
typedef struct BetaScore {
    Value rise;
    Value score;
} BetaScore;

/* The recurrence of digamma and its asymptotic series are subtracted term by term, which keeps the digits of a b that
 * is far smaller than a. */
static BetaScore beta_score(Graph *g, BetaSide own, BetaSide other) {
    enum { STEPS = 12 };
    static const double powers[] = {-1, -2, -4, -6, -8, -10, -12};
    static const double factors[] = {-1.0 / 2, -1.0 / 12, 1.0 / 120, -1.0 / 252, 1.0 / 240, -1.0 / 132, 691.0 / 32760};
    Value b = across_nodes(g, other.shape);
    Value places = add(g, across_nodes(g, plus(g, own.shape, 1)), cast(g, iota(g, int_scalar(g, STEPS)), b->type));
    Value steps = divide(g, divide(g, b, add(g, places, b)), places);
    Value far = plus(g, own.shape, STEPS + 1);
    Value log_ratio = APPLY(g, "Log1p", divide(g, other.shape, far));
    Value exponents = float64_vector(g, powers, LENGTH(powers));
    Value terms = mul(g, float64_vector(g, factors, LENGTH(factors)), APPLY(g, "Pow", across_nodes(g, far), exponents));
    Value changes = mul(g, terms, APPLY(g, "Expm1", mul(g, exponents, across_nodes(g, log_ratio))));
    Value rest = add(g, summed_over_nodes(g, steps), summed_over_nodes(g, changes));

    /* Near the mean, log(x) cancels log_ratio. Their sum is log(1 + d). */
    Value d = divide(g, sub(g, own.excess, scaled(g, other.x, STEPS + 1)), far);
    Value cancels = is_within(g, d, 0.5);
    Value logs = where(g, cancels, APPLY(g, "Log1p", where_or_zero(g, cancels, d)), add(g, own.log_x, log_ratio));
    return (BetaScore){add(g, log_ratio, rest), add(g, logs, rest)};
}

/* The nodes t below x, which are spread over log(t / (1 - t)). There the density is t^a (1 - t)^b / beta(a, b). */
typedef struct BetaTail {
    Value masses;     /* the weights times the density, over the density at x */
    Value own_logs;   /* log(t / x) */
    Value other_logs; /* log((1 - t) / (1 - x)) */
} BetaTail;

static BetaTail beta_tail(Graph *g, BetaSide own, BetaSide other) {
    Value total = add(g, own.shape, other.shape);
    Value slope = other.excess;
    Value variance = mul(g, own.x, other.x);
    Value curvature = mul(g, total, variance);
    const Tail tail = tail_towards(g, scalar_like(g, total, -1), add(g, slope, other.x), add(g, curvature, variance));

    /* Only the smaller of x and 1 - x has all its digits, so the offsets are taken from that side. */
    Value is_own = APPLY(g, "Less", own.x, other.x);
    Value least = across_nodes(g, where(g, is_own, own.x, other.x));
    Value from_own = across_nodes(g, is_own);
    Value v = where(g, from_own, tail.offsets, neg(g, tail.offsets));
    Value growth = APPLY(g, "Log1p", mul(g, least, APPLY(g, "Expm1", v)));
    Value third = mul(g, curvature, sub(g, other.x, own.x));
    const Value derivatives[] = {curvature, third, mul(g, curvature, one_minus(g, scaled(g, variance, 6))),
                                 mul(g, third, one_minus(g, scaled(g, variance, 12)))};
    Value closed_form = mul(g, across_nodes(g, total), sub(g, growth, mul(g, least, v)));
    Value fall = below_tangent(g, tail.offsets, closed_form, derivatives);
    Value masses = mul(g, tail.weights, APPLY(g, "Exp", sub(g, mul(g, across_nodes(g, slope), tail.offsets), fall)));
    return (BetaTail){masses, sub(g, where_or_zero(g, from_own, v), growth), sub(g, unless(g, from_own, 0, v), growth)};
}

/* Sets the derivatives of I(a, b, x) with respect to a and b, for x < (a + 1) / (a + b + 2). An `a` near 0 makes the
 * tail too long for the nodes. So this uses I(a, b, x) = I(a + 1, b, x) + term, where term = x^a (1 - x)^b / (a beta(a,
 * b)). The integrals are in units of that term. */
static void lower_beta_slopes(Graph *g, BetaSide own, BetaSide other, Value slopes[2]) {
    Value total = add(g, own.shape, other.shape);
    const BetaTail tail = beta_tail(g, own, other);
    Value raised_masses =
        mul(g, mul(g, across_nodes(g, mul(g, total, own.x)), tail.masses), APPLY(g, "Exp", tail.own_logs));
    Value mass = plus(g, summed_over_nodes(g, raised_masses), 1);
    Value by_a = add(g, mul(g, mass, beta_score(g, own, other).score),
                     summed_over_nodes(g, mul(g, raised_masses, tail.own_logs)));

    /* The derivative by b vanishes with `a`, and the recurrence would hide that. It needs none if it integrates log(1 -
     * t), which cuts the tail short. For a large `a` that cancels the rise, and log((1 - t) / (1 - x)) does not. */
    const BetaScore score = beta_score(g, other, own);
    Value is_long = compared(g, "Less", own.shape, 1);
    Value logs = add(g, tail.other_logs, across_nodes(g, where_or_zero(g, is_long, other.log_x)));
    Value by_b = add(g, mul(g, mass, where(g, is_long, score.rise, score.score)),
                     summed_over_nodes(g, mul(g, mul(g, across_nodes(g, own.shape), tail.masses), logs)));

    /* The term is unit * b / (a + b). That b is kept apart, since it cancels the pole of digamma(b). */
    Value log_unit = beta_log_density_over_total(g, raised_side(g, own, other), raised_side(g, other, own));
    Value unit = mul(g, APPLY(g, "Exp", log_unit), divide(g, plus(g, total, 2), plus(g, total, 1)));
    Value share = divide(g, other.shape, total);
    Value of_pole = mul(g, divide(g, own.shape, total), divide(g, mass, total));
    slopes[0] = mul(g, unit, sub(g, mul(g, share, by_a), divide(g, share, total)));
    slopes[1] = mul(g, unit, add(g, mul(g, share, by_b), of_pole));
}

/* The upper tail is the lower one of the mirror image: I(a, b, x) = 1 - I(b, a, 1 - x). */
static void betainc_gradient(Graph *g, const Backward *op) {
    Value a = parameter(g, op->x[0]);
    Value b = parameter(g, op->x[1]);
    Value x = in_float64(g, op->x[2]);
    Value is_flat = is_end(g, x, 1);
    BetaSide sides[2];
    beta_sides(g, a, b, unless(g, is_flat, 0.5, x), sides);
    Value is_lower = compared(g, "Less", raised_side(g, sides[0], sides[1]).excess, 0);
    Value slopes[2];
    lower_beta_slopes(g, chosen_side(g, is_lower, sides[0], sides[1]), chosen_side(g, is_lower, sides[1], sides[0]),
                      slopes);
    for (int i = 0; i < 2; i++) {
        chain_at(g, op, i, unless(g, is_flat, 0, where(g, is_lower, slopes[i], neg(g, slopes[!i]))));
    }
    beta_sides(g, a, b, x, sides);
    chain_at(g, op, 2, beta_density(g, sides[0], sides[1]));
}

const Op igamma_betainc_ops[] = {
    {BINARY("Igamma", FLOATS), ELEMENTWISE(SCALAR_IGAMMA), .gradient = igamma_gradient},
    {BINARY("Igammac", FLOATS), ELEMENTWISE(SCALAR_IGAMMAC), .gradient = igamma_gradient},
    {"Betainc", "T T T", "z", NULL, WIDE_FLOATS, ELEMENTWISE(SCALAR_BETAINC), .gradient = betainc_gradient},

    {BINARY("IgammaGradA", WIDE_FLOATS), .decompose = decompose_gamma_slope, .variant = OF_MASS},
    {"RandomGammaGrad", "T T", "output", NULL, WIDE_FLOATS, .decompose = decompose_gamma_slope, .variant = OF_SAMPLE},
    {0},
};
