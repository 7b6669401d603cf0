/* ParameterizedTruncatedNormal, sampled by the inverse CDF. TensorFlow uses rejection sampling, on a stream that
 * depends on how its threads share the work, so its numbers cannot be matched. */
#include "ops/families.h"
#include "ops/random/random.h"

#include <math.h>

enum { MEAN, DEVIATION, LOW, HIGH, PARAMETERS };

/* The distribution's parameters in float64. `low` and `high` are in standard deviations from the mean. */
typedef struct TruncatedNormal {
    Value mean, deviation;
    Value low, high;
    Value side; /* -1 where both bounds lie above the mean, since mirroring keeps a far tail's digits; else 1 */
} TruncatedNormal;

static bool is_stateless(const Node *n) {
    return !op_has_attr(n->op, "seed");
}

/* Returns a parameter, shaped to broadcast against the output. The stateful op has one for each row of its output. */
static Value parameter(Graph *g, const Node *n, int which) {
    Value x = in_float64(g, n->x[n->x_count - PARAMETERS + which]);
    if (is_stateless(n)) {
        return x;
    }
    Value ones = filled_like(g, as_index(g, n->x[0]), 1);
    return reshape(g, x, JOIN(g, INTS(g, -1), APPLY(g, "Slice", ones, INTS(g, 1), INTS(g, -1))));
}

static TruncatedNormal distribution_of(Graph *g, const Node *n) {
    TruncatedNormal b = {parameter(g, n, MEAN), parameter(g, n, DEVIATION)};
    b.low = div_or_zero(g, sub(g, parameter(g, n, LOW), b.mean), b.deviation);
    b.high = div_or_zero(g, sub(g, parameter(g, n, HIGH), b.mean), b.deviation);
    b.side = unless(g, compared(g, "Greater", b.low, 0), -1, scalar_like(g, b.low, 1));
    return b;
}

static Value mass_below(Graph *g, const TruncatedNormal *b, Value z) {
    return scaled(g, APPLY(g, "Erfc", scaled(g, mul(g, b->side, z), -M_SQRT1_2)), 0.5);
}

static void decompose_truncated(Graph *g, const Node *n, Value *y) {
    const TruncatedNormal b = distribution_of(g, n);
    Value start = mass_below(g, &b, b.low);
    Value mass = sub(g, mass_below(g, &b, b.high), start);
    require_all(
        g, both(g, compared(g, "Greater", b.deviation, 0), compared(g, "Greater", mul(g, b.side, mass), 0)),
        "each deviation must be positive, and each range must be in order and within 38 deviations of the mean");
    Value uniform = uniform_doubles(g, n, n->x[0], is_stateless(n) ? n->x[1] : NULL);
    Value z = mul(g, b.side, APPLY(g, "Ndtri", add(g, start, mul(g, at_least(g, uniform, 0x1p-53), mass))));
    Value sample = add(g, b.mean, mul(g, b.deviation, smaller(g, larger(g, z, b.low), b.high)));
    *y = cast(g, broadcast_like(g, sample, uniform), n->x[n->x_count - 1]->type);
    if (is_stateless(n)) {
        Value is_tensorflows = scalar_of(g, TYPE_BOOL, false);
        const Attr message = STRING_ATTR("message", "its numbers have TensorFlow's distribution, but not its stream");
        graph_add_named(g, "_WarnUnless", ATTRS(message), &is_tensorflows, 1);
    }
}

/* Returns the derivative of a standardized sample `z` with respect to a bound. `share` is the fraction of the mass that
 * lies between the sample and the other bound. */
static Value pull_of(Graph *g, Value bound, Value z, Value share) {
    Value finite = at_least(g, at_most(g, bound, 1e3), -1e3);
    return mul(g, share, APPLY(g, "Exp", scaled(g, sub(g, square(g, z), square(g, finite)), 0.5)));
}

/* A sample moves with the parameters so that it keeps its quantile. The rule reads only the sample and no random
 * number, so in an emitted graph it is right for TensorFlow's samples too. */
static void truncated_gradient(Graph *g, const Backward *op) {
    const TruncatedNormal b = distribution_of(g, op->node);
    Value z = divide(g, sub(g, in_float64(g, op->y[0]), b.mean), b.deviation);
    Value start = mass_below(g, &b, b.low);
    Value quantile = divide(g, sub(g, mass_below(g, &b, z), start), sub(g, mass_below(g, &b, b.high), start));
    Value slopes[PARAMETERS] = {[LOW] = pull_of(g, b.low, z, one_minus(g, quantile)), pull_of(g, b.high, z, quantile)};
    slopes[MEAN] = one_minus(g, add(g, slopes[LOW], slopes[HIGH]));
    slopes[DEVIATION] = sub(g, z,
                            add(g, where_or_zero(g, APPLY(g, "IsFinite", b.low), mul(g, slopes[LOW], b.low)),
                                where_or_zero(g, APPLY(g, "IsFinite", b.high), mul(g, slopes[HIGH], b.high))));
    for (int i = 0, first = op->node->x_count - PARAMETERS; i < PARAMETERS; i++) {
        Value x = op->x[first + i];
        Value sum = summed_like(g, mul_or_zero(g, in_float64(g, op->dy[0]), slopes[i]), parameter(g, op->node, i));
        op->dx[first + i] = cast(g, reshape_like(g, sum, x), x->type);
    }
}

#define TRUNCATED FLOATS, .decompose = decompose_truncated, .gradient = truncated_gradient

const Op truncated_normal_ops[] = {
    {"ParameterizedTruncatedNormal", "#T! dtype dtype dtype dtype", "output", "seed=0 seed2=0", TRUNCATED},
    {"StatelessParameterizedTruncatedNormal", "#S! #Tseed dtype dtype dtype dtype", "output", "Tseed=int64", TRUNCATED},
    {0},
};
