/* Igamma, Igammac and Betainc: the regularized incomplete gamma and beta functions, which are the CDFs of the gamma and
 * beta distributions.
 *
 * The derivative with respect to x is the density. The derivative with respect to a parameter is the integral, up to x,
 * of the density times the score (the derivative of the log density). That has no closed form, so it is computed by
 * quadrature over fixed nodes along a new last axis. The sum is plain arithmetic, so it can be emitted and
 * differentiated again. A parameter near 0 gives a tail too long for the nodes, so a recurrence first raises it by 1.
 * All of this is in float64, since large logarithms cancel. */
#include "ops/chain.h"

#include <math.h>

/* The quadrature nodes lie at exp(t - exp(-t)) for evenly spaced t. They crowd towards 0, and reach past 100. */
enum { NODE_COUNT = 120, NODES_PER_UNIT = 14, NODES_BELOW_ZERO = 52 };

/* Quadrature points on a tail of a distribution, and weights that give the integral from -inf to the tail's start. */
typedef struct TailQuadrature {
    Value points;
    Value weights;
} TailQuadrature;

static Value across_nodes(Graph *g, Value x) {
    return expand_dims(g, x, LAST_AXIS);
}

/* The integrands have a total integral of zero, so either tail gives the answer. This takes the one without the peak.
 * `slope` and `curvature` are those of the log density at `start`. */
static TailQuadrature tail_from(Graph *g, Value start, Value slope, Value curvature) {
    Tensor *nodes = tensor_new(g->arena, TYPE_FLOAT64, &SHAPE(NODE_COUNT));
    Tensor *weights = tensor_new(g->arena, TYPE_FLOAT64, &SHAPE(NODE_COUNT));
    for (int i = 0; i < NODE_COUNT; i++) {
        const double t = (double)(i - NODES_BELOW_ZERO) / NODES_PER_UNIT;
        const double node = exp(t - exp(-t));
        tensor_set(nodes, i, (Number){node, 0});
        tensor_set(weights, i, (Number){-node * (1 + exp(-t)) / NODES_PER_UNIT, 0});
    }
    Value direction = unless(g, compared(g, "Less", slope, 0), 1, scalar_like(g, slope, -1));
    Value rate = add(g, magnitude(g, slope), APPLY(g, "Sqrt", curvature));
    Value stride = across_nodes(g, APPLY(g, "StopGradient", divide(g, direction, rate)));
    return (TailQuadrature){add(g, across_nodes(g, start), mul(g, stride, graph_constant(g, nodes))),
                            mul(g, stride, graph_constant(g, weights))};
}

static Value integrated(Graph *g, TailQuadrature tail, Value log_density, Value score) {
    Value terms = mul(g, mul(g, tail.weights, APPLY(g, "Exp", log_density)), score);
    return reduced(g, "Sum", terms, INTS(g, LAST_AXIS));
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

/* Returns the log density of the gamma distribution. The term for the power of x is left out where x is 0 or inf. */
static Value gamma_log_density(Graph *g, Value a, Value x) {
    Value log_power = mul(g, plus(g, a, -1), APPLY(g, "Log", unless(g, is_end(g, x, INFINITY), 1, x)));
    return sub(g, sub(g, log_power, x), APPLY(g, "Lgamma", a));
}

/* Returns dP(a, x)/da, divided by exp(log_unit), from P(a, x) = P(a + 1, x) + x^a exp(-x) / gamma(a + 1). It integrates
 * over u = log(t), where the density is exp((a + 1) u - exp(u)) / gamma(a + 1). */
static Value gamma_slope_by_a(Graph *g, Value a, Value x, Value log_unit) {
    Value raised = plus(g, a, 1);
    Value log_x = APPLY(g, "Log", x);
    Value log_scale = add(g, APPLY(g, "Lgamma", raised), log_unit);
    Value mean = APPLY(g, "Digamma", raised);
    const TailQuadrature tail = tail_from(g, log_x, sub(g, raised, x), x);
    Value unscaled = sub(g, mul(g, across_nodes(g, raised), tail.points), APPLY(g, "Exp", tail.points));
    Value integral =
        integrated(g, tail, sub(g, unscaled, across_nodes(g, log_scale)), sub(g, tail.points, across_nodes(g, mean)));
    Value term = APPLY(g, "Exp", sub(g, sub(g, mul(g, a, log_x), x), log_scale));
    return add(g, integral, mul(g, term, sub(g, log_x, mean)));
}

typedef enum { OF_MASS, OF_SAMPLE } GammaSlope;

/* IgammaGradA is dP/da. RandomGammaGrad is the implicit reparameterization gradient -(dP/da) / density, by which a
 * sample moves with `a` if it keeps its quantile. */
static void decompose_gamma_slope(Graph *g, const Node *n, Value *y) {
    Value a = parameter(g, n->x[0]);
    Value is_flat = is_end(g, n->x[1], INFINITY);
    Value x = unless(g, is_flat, 1, in_float64(g, n->x[1]));
    Value slope = n->op->variant == OF_MASS ? gamma_slope_by_a(g, a, x, scalar_like(g, x, 0))
                                            : neg(g, gamma_slope_by_a(g, a, x, gamma_log_density(g, a, x)));
    *y = cast(g, unless(g, is_flat, 0, slope), n->x[0]->type);
}

static void igamma_gradient(Graph *g, const Backward *op) {
    const double sign = op->node->op->variant == SCALAR_IGAMMA ? 1 : -1;
    Value a = parameter(g, op->x[0]);
    Value x = in_float64(g, op->x[1]);
    Value density = mul(g, power_at_zero(g, x, plus(g, a, -1)), APPLY(g, "Exp", gamma_log_density(g, a, x)));
    chain_at(g, op, 0, scaled(g, APPLY(g, "IgammaGradA", a, x), sign));
    chain_at(g, op, 1, scaled(g, density, sign));
}

/* A pair of values, one for each end of a beta distribution: a and b, or log(x) and log(1 - x). */
typedef struct BetaPair {
    Value at[2];
} BetaPair;

static BetaPair shifted(Graph *g, BetaPair parameters, double term) {
    return (BetaPair){{plus(g, parameters.at[0], term), plus(g, parameters.at[1], term)}};
}

static Value total_of(Graph *g, BetaPair parameters) {
    return add(g, parameters.at[0], parameters.at[1]);
}

/* Returns log(x^a (1 - x)^b). */
static Value log_powers(Graph *g, BetaPair exponents, BetaPair logs) {
    return add(g, mul(g, exponents.at[0], logs.at[0]), mul(g, exponents.at[1], logs.at[1]));
}

/* Returns log(gamma(a) gamma(b) / gamma(total)). */
static Value log_gammas(Graph *g, BetaPair parameters, Value total) {
    Value product = add(g, APPLY(g, "Lgamma", parameters.at[0]), APPLY(g, "Lgamma", parameters.at[1]));
    return sub(g, product, APPLY(g, "Lgamma", total));
}

/* Returns log(x) and log(1 - x), with 0 where either would be -inf. */
static BetaPair logs_of(Graph *g, Value x) {
    return (BetaPair){{APPLY(g, "Log", unless(g, compared(g, "Equal", x, 0), 1, x)),
                       APPLY(g, "Log1p", neg(g, unless(g, compared(g, "Equal", x, 1), 0, x)))}};
}

static Value beta_density(Graph *g, BetaPair parameters, Value x) {
    const BetaPair exponents = shifted(g, parameters, -1);
    Value logarithm =
        sub(g, log_powers(g, exponents, logs_of(g, x)), log_gammas(g, parameters, total_of(g, parameters)));
    Value at_ends = mul(g, power_at_zero(g, x, exponents.at[0]), power_at_zero(g, one_minus(g, x), exponents.at[1]));
    return mul_or_zero(g, at_ends, APPLY(g, "Exp", logarithm));
}

/* Returns the derivative of I(a, b, x) with respect to parameter i, for a and b of at least 1. It integrates over u =
 * log(t / (1 - t)), where the density is t^a (1 - t)^b / beta(a, b). */
static Value beta_integral(Graph *g, BetaPair parameters, Value x, int i) {
    const BetaPair start = logs_of(g, x);
    Value total = total_of(g, parameters);
    Value pull = mul(g, total, x);
    const TailQuadrature tail =
        tail_from(g, sub(g, start.at[0], start.at[1]), sub(g, parameters.at[0], pull), mul(g, pull, one_minus(g, x)));
    const BetaPair logs = {
        {neg(g, APPLY(g, "Softplus", neg(g, tail.points))), neg(g, APPLY(g, "Softplus", tail.points))}};
    const BetaPair exponents = {{across_nodes(g, parameters.at[0]), across_nodes(g, parameters.at[1])}};
    Value log_density = sub(g, log_powers(g, exponents, logs), across_nodes(g, log_gammas(g, parameters, total)));
    Value mean = sub(g, APPLY(g, "Digamma", parameters.at[i]), APPLY(g, "Digamma", total));
    return integrated(g, tail, log_density, sub(g, logs.at[i], across_nodes(g, mean)));
}

/* Differentiates I(a, b, x) = I(a + 1, b + 1, x) + term * (b / (a + b) - x) with respect to parameter i, where term =
 * x^a (1 - x)^b (a + b)! / (a! b!). */
static Value beta_slope_by(Graph *g, BetaPair parameters, Value x, int i) {
    const BetaPair raised = shifted(g, parameters, 1);
    const BetaPair logs = logs_of(g, x);
    Value total = total_of(g, parameters);
    Value next = plus(g, total, 1);
    Value term = APPLY(g, "Exp", sub(g, log_powers(g, parameters, logs), log_gammas(g, raised, next)));
    Value score = add(g, logs.at[i], sub(g, APPLY(g, "Digamma", next), APPLY(g, "Digamma", raised.at[i])));
    Value gap = sub(g, divide(g, parameters.at[1], total), x);
    Value gap_slope = divide(g, scaled(g, parameters.at[!i], i ? 1 : -1), square(g, total));
    return add(g, beta_integral(g, raised, x, i), mul(g, term, add(g, mul(g, score, gap), gap_slope)));
}

static void betainc_gradient(Graph *g, const Backward *op) {
    const BetaPair parameters = {{parameter(g, op->x[0]), parameter(g, op->x[1])}};
    Value x = in_float64(g, op->x[2]);
    Value is_flat = is_end(g, x, 1);
    for (int i = 0; i < 2; i++) {
        chain_at(g, op, i, unless(g, is_flat, 0, beta_slope_by(g, parameters, unless(g, is_flat, 0.5, x), i)));
    }
    chain_at(g, op, 2, beta_density(g, parameters, x));
}

const Op igamma_betainc_ops[] = {
    {BINARY("Igamma", FLOATS), ELEMENTWISE(SCALAR_IGAMMA), .gradient = igamma_gradient},
    {BINARY("Igammac", FLOATS), ELEMENTWISE(SCALAR_IGAMMAC), .gradient = igamma_gradient},
    {"Betainc", "T T T", "z", NULL, WIDE_FLOATS, ELEMENTWISE(SCALAR_BETAINC), .gradient = betainc_gradient},

    {BINARY("IgammaGradA", WIDE_FLOATS), .decompose = decompose_gamma_slope, .variant = OF_MASS},
    {"RandomGammaGrad", "T T", "output", NULL, WIDE_FLOATS, .decompose = decompose_gamma_slope, .variant = OF_SAMPLE},
    {0},
};
