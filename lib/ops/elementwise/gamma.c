/* Lgamma, its derivatives Digamma and Polygamma, and the Hurwitz zeta function. */
#include "ops/chain.h"

#include <math.h>

static void lgamma_gradient(Graph *g, const Backward *op) {
    chain(g, op, APPLY(g, "Digamma", wide_x(g, op)));
}

static void digamma_gradient(Graph *g, const Backward *op) {
    Value x = wide_x(g, op);
    chain(g, op, APPLY(g, "Polygamma", scalar_like(g, x, 1), x));
}

static Value is_whole(Graph *g, Value x) {
    return APPLY(g, "Equal", x, APPLY(g, "Floor", x));
}

/* Returns (-1)^n. */
static Value parity_sign(Graph *g, Value n) {
    return one_minus(g, scaled(g, APPLY(g, "FloorMod", n, scalar_like(g, n, 2)), 2));
}

/* Returns the sum of ((q + k) / unit)^-s over k >= 0, for q > 0. The first terms are added directly, and the
 * Euler-Maclaurin formula gives the rest. All of it is plain arithmetic, so it can be differentiated with respect to s
 * too. */
static Value zeta_of_positive(Graph *g, Value s, Value q, Value unit) {
    enum { TERMS = 12 };
    static const double bernoulli[] = {1.0 / 6, -1.0 / 30, 1.0 / 42, -1.0 / 30, 5.0 / 66, -691.0 / 2730, 7.0 / 6};
    Value bases = add(g, expand_dims(g, q, LAST_AXIS), cast(g, iota(g, int_scalar(g, TERMS)), q->type));
    Value terms =
        APPLY(g, "Pow", divide(g, bases, expand_dims(g, unit, LAST_AXIS)), expand_dims(g, neg(g, s), LAST_AXIS));
    Value next = plus(g, q, TERMS);
    /* The series diverges for a larger s, at which the rest is too small to count. */
    Value bounded = smaller(g, s, scaled(g, next, 4));
    Value series = scalar_like(g, s, 0.5);
    Value product = scalar_like(g, s, 1);
    for (int k = 1; k < 2 * LENGTH(bernoulli); k++) {
        product = mul(g, product, divide(g, plus(g, bounded, k - 1), scaled(g, next, k + 1)));
        series = k % 2 ? add(g, series, scaled(g, product, bernoulli[k / 2])) : series;
    }
    Value base = divide(g, next, unit);
    Value integral = mul(g, APPLY(g, "Pow", base, one_minus(g, s)), divide(g, unit, plus(g, s, -1)));
    Value rest = add(g, integral, mul(g, APPLY(g, "Pow", base, neg(g, s)), series));
    return add(g, reduced(g, "Sum", terms, INTS(g, LAST_AXIS)), rest);
}

/* Extends that sum to q < 0, as the sum over all whole k less the terms before q. The two halves of the former cancel
 * halfway between poles, so they are added first. Both come from `offset`, so that their gradients meet first too. */
static Value zeta_of_any(Graph *g, Value s, Value q, Value unit) {
    Value is_negative = compared(g, "Less", q, 0);
    Value below = where(g, is_negative, q, scalar_like(g, q, -0.5));
    Value offset = sub(g, below, APPLY(g, "Ceil", below));
    Value right = where(g, is_negative, plus(g, offset, 1), q);
    Value left = neg(g, offset);
    Value right_half = zeta_of_positive(g, s, right, unit);
    Value power = where(g, is_negative, s, scalar_like(g, s, 2)); /* an unused sum must not overflow under --ieee */
    Value left_half = zeta_of_positive(g, power, left, unit);
    Value before = zeta_of_positive(g, power, one_minus(g, below), unit);
    Value sign = APPLY(g, "StopGradient", parity_sign(g, s));
    Value sum = sub(g, add(g, right_half, mul(g, sign, left_half)), mul(g, sign, before));

    /* If both halves overflow, the nearer pole decides an odd s. The result stays a function of q, so that its
     * gradient is not taken for zero. */
    Value overflows = compared(g, "Equal", smaller(g, right_half, left_half), INFINITY);
    Value jump = APPLY(g, "_MulOrZero", where_or_zero(g, overflows, scalar_like(g, q, INFINITY)), sub(g, left, right));
    Value odd_limit = add(g, jump, where_or_zero(g, APPLY(g, "Equal", left, right), before));
    Value limit = where(g, compared(g, "Greater", sign, 0), add(g, right_half, left_half), odd_limit);
    return where(g, is_negative, where(g, overflows, limit, sum), right_half);
}

/* Returns unit^s zeta(s, q). Zeta needs s > 1, and a whole s if q <= 0. Outside that domain the result is multiplied by
 * NaN, and not replaced by it, so that the derivatives are NaN too. */
static Value scaled_zeta(Graph *g, Value s, Value q, Value unit) {
    Value nan = scalar_like(g, s, NAN);
    Value is_beyond_poles = compared(g, "LessEqual", q, 0);
    Value at_pole = where(g, compared(g, "Equal", parity_sign(g, s), 1), scalar_like(g, s, INFINITY), nan);
    Value result = where(g, both(g, is_beyond_poles, is_whole(g, q)), at_pole, zeta_of_any(g, s, q, unit));
    Value needs_whole = both(g, is_beyond_poles, APPLY(g, "LogicalNot", is_whole(g, s)));
    Value has_no_value = either(g, compared(g, "Less", s, 1), needs_whole);
    result = where(g, compared(g, "Equal", s, 1), scalar_like(g, s, INFINITY), result);
    return mul(g, result, where(g, has_no_value, nan, scalar_like(g, s, 1)));
}

static void decompose_zeta(Graph *g, const Node *n, Value *y) {
    Value s = in_float64(g, n->x[0]);
    *y = cast(g, scaled_zeta(g, s, in_float64(g, n->x[1]), scalar_like(g, s, 1)), n->x[0]->type);
}

/* For n > 0, polygamma(n, x) = (-1)^(n + 1) n! zeta(n + 1, x). Either factor can leave the range of floats while their
 * product does not, so the factorial goes into each term of the sum as its (n + 1)th root. */
static void decompose_polygamma(Graph *g, const Node *n, Value *y) {
    Value order = in_float64(g, n->x[0]);
    Value x = in_float64(g, n->x[1]);
    Value next = plus(g, order, 1);
    Value root = APPLY(g, "Exp", divide(g, APPLY(g, "Lgamma", next), next));
    Value sign = where(g, is_whole(g, order), parity_sign(g, next), scalar_like(g, x, NAN));
    Value higher = mul(g, sign, scaled_zeta(g, next, x, root));
    *y = cast(g, where(g, compared(g, "Equal", order, 0), APPLY(g, "Digamma", x), higher), n->x[0]->type);
}

/* The order must be a whole number, so its gradient is zero. */
static void polygamma_gradient(Graph *g, const Backward *op) {
    chain_at(g, op, 1, APPLY(g, "Polygamma", plus(g, op->x[0], 1), op->x[1]));
}

const Op gamma_ops[] = {
    {UNARY("Lgamma", FLOATS, SCALAR_LGAMMA, lgamma_gradient)},
    {UNARY("Digamma", FLOATS, SCALAR_DIGAMMA, digamma_gradient)},

    {BINARY("Zeta", WIDE_FLOATS), .decompose = decompose_zeta},
    {BINARY("Polygamma", WIDE_FLOATS), .decompose = decompose_polygamma, .gradient = polygamma_gradient},
    {0},
};
