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

/* Returns the sum of (q + k)^-s over k >= 0, for q > 0. The first terms are added directly, and the Euler-Maclaurin
 * formula gives the rest. All of it is plain arithmetic, so it can be differentiated with respect to s too. */
static Value zeta_of_positive(Graph *g, Value s, Value q) {
    enum { TERMS = 12 };
    static const double bernoulli[] = {1.0 / 6, -1.0 / 30, 1.0 / 42, -1.0 / 30, 5.0 / 66, -691.0 / 2730, 7.0 / 6};
    Value bases = add(g, expand_dims(g, q, LAST_AXIS), cast(g, iota(g, int_scalar(g, TERMS)), q->type));
    Value terms = APPLY(g, "Pow", bases, expand_dims(g, neg(g, s), LAST_AXIS));
    Value next = plus(g, q, TERMS);
    Value power = APPLY(g, "Pow", next, neg(g, s));
    Value rest = add(g, divide(g, APPLY(g, "Pow", next, one_minus(g, s)), plus(g, s, -1)), scaled(g, power, 0.5));
    for (int k = 1; k < 2 * LENGTH(bernoulli); k++) {
        power = mul(g, power, divide(g, plus(g, s, k - 1), scaled(g, next, k + 1)));
        rest = k % 2 ? add(g, rest, scaled(g, power, bernoulli[k / 2])) : rest;
    }
    return add(g, reduced(g, "Sum", terms, INTS(g, LAST_AXIS)), rest);
}

/* Extends that sum to q < 0, where the terms with negative bases are a difference of two sums with positive bases. */
static Value zeta_of_any(Graph *g, Value s, Value q) {
    Value is_negative = compared(g, "Less", q, 0);
    Value below = where(g, is_negative, q, scalar_like(g, q, -0.5));
    Value nearest = sub(g, APPLY(g, "Ceil", below), below);
    Value mirrored = sub(g, zeta_of_positive(g, s, nearest), zeta_of_positive(g, s, one_minus(g, below)));
    Value first_positive = where(g, is_negative, sub(g, q, APPLY(g, "Floor", q)), q);
    Value sign = APPLY(g, "StopGradient", parity_sign(g, s));
    return add(g, zeta_of_positive(g, s, first_positive), where_or_zero(g, is_negative, mul(g, sign, mirrored)));
}

/* Zeta needs s > 1, and a whole s if q <= 0. Outside that domain the result is multiplied by NaN, and not replaced by
 * it, so that the derivatives are NaN too. */
static void decompose_zeta(Graph *g, const Node *n, Value *y) {
    Value s = in_float64(g, n->x[0]);
    Value q = in_float64(g, n->x[1]);
    Value nan = scalar_like(g, s, NAN);
    Value is_beyond_poles = compared(g, "LessEqual", q, 0);
    Value at_pole = where(g, compared(g, "Equal", parity_sign(g, s), 1), scalar_like(g, s, INFINITY), nan);
    Value result = where(g, both(g, is_beyond_poles, is_whole(g, q)), at_pole, zeta_of_any(g, s, q));
    Value needs_whole = both(g, is_beyond_poles, APPLY(g, "LogicalNot", is_whole(g, s)));
    Value has_no_value = either(g, compared(g, "Less", s, 1), needs_whole);
    result = where(g, compared(g, "Equal", s, 1), scalar_like(g, s, INFINITY), result);
    *y = cast(g, mul(g, result, where(g, has_no_value, nan, scalar_like(g, s, 1))), n->x[0]->type);
}

/* For n > 0, polygamma(n, x) = (-1)^(n + 1) n! zeta(n + 1, x). */
static void decompose_polygamma(Graph *g, const Node *n, Value *y) {
    Value order = in_float64(g, n->x[0]);
    Value x = in_float64(g, n->x[1]);
    Value next = plus(g, order, 1);
    Value factor = mul(g, parity_sign(g, next), APPLY(g, "Exp", APPLY(g, "Lgamma", next)));
    Value higher = mul(g, where(g, is_whole(g, order), factor, scalar_like(g, x, NAN)), APPLY(g, "Zeta", next, x));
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
