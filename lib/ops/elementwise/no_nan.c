/* MulNoNan, DivNoNan, Xlogy and other ops whose result is 0 if one operand is exactly 0, whatever the other is. The
 * internal ops _MulOrZero and _DivOrZero are of this kind, and implement the zero rule of the backward pass. */
#include "ops/chain.h"

/* Applies a test such as IsFinite. TensorFlow has those only for real numbers, so a complex number's parts are tested
 * separately and joined by `connective`. */
static Value tested(Graph *g, const char *test, Value (*connective)(Graph *, Value, Value), Value x) {
    Value first = APPLY(g, test, real_part(g, x));
    return type_in(x->type, COMPLEXES) ? connective(g, first, APPLY(g, test, imaginary_part(g, x))) : first;
}

/* Returns where x * factor would be 0 * inf or 0 * NaN. Only those places are masked, since masking every zero would
 * lose the derivatives there. */
static Value zero_meets_non_finite(Graph *g, Value x, Value factor) {
    return both(g, compared(g, "Equal", x, 0), APPLY(g, "LogicalNot", tested(g, "IsFinite", both, factor)));
}

static Value zero_meets_no_inverse(Graph *g, Value x, Value divisor) {
    Value has_no_inverse = either(g, compared(g, "Equal", divisor, 0), tested(g, "IsNan", either, divisor));
    return both(g, compared(g, "Equal", x, 0), has_no_inverse);
}

static Value legalize_mul_or_zero(Graph *g, const Node *n) {
    Value a = n->x[0];
    Value b = n->x[1];
    return mul(g, unless(g, zero_meets_non_finite(g, b, a), 0, a), unless(g, zero_meets_non_finite(g, a, b), 0, b));
}

static Value legalize_div_or_zero(Graph *g, const Node *n) {
    Value a = n->x[0];
    Value b = n->x[1];
    Value is_infinite = tested(g, "IsInf", either, b);
    return divide(g, unless(g, is_infinite, 0, a),
                  unless(g, either(g, is_infinite, zero_meets_no_inverse(g, a, b)), 1, b));
}

/* Rounds to the op's type. Adding zero first turns -0 into the +0 that these ops promise. */
static Value finished(Graph *g, const Node *n, Value result) {
    return cast(g, plus(g, result, 0), n->x[0]->type);
}

static void decompose_mul_no_nan(Graph *g, const Node *n, Value *y) {
    *y = finished(g, n, mul(g, unless(g, zero_meets_non_finite(g, n->x[1], n->x[0]), 0, n->x[0]), n->x[1]));
}

static void decompose_div_no_nan(Graph *g, const Node *n, Value *y) {
    Value is_zero = compared(g, "Equal", n->x[1], 0);
    *y = unless(g, is_zero, 0, divide(g, n->x[0], unless(g, is_zero, 1, n->x[1])));
}

static void decompose_xdivy(Graph *g, const Node *n, Value *y) {
    Value is_masked = zero_meets_no_inverse(g, n->x[0], n->x[1]);
    *y = finished(g, n, divide(g, unless(g, is_masked, 0, n->x[0]), unless(g, is_masked, 1, n->x[1])));
}

static void decompose_x_times_log(Graph *g, const Node *n, Value *y) {
    const char *logarithm = n->op->variant == SCALAR_LOG ? "Log" : "Log1p";
    Value x = widened(g, n->x[0]);
    Value argument = widened(g, n->x[1]);
    Value is_masked = zero_meets_non_finite(g, x, APPLY(g, logarithm, argument));
    *y = finished(g, n, mul(g, unless(g, is_masked, 0, x), APPLY(g, logarithm, unless(g, is_masked, 1, argument))));
}

const Op no_nan_ops[] = {
    {BINARY("_MulOrZero", TRAINABLE), OP_INTERNAL | OP_HAS_PATTERN, ELEMENTWISE(SCALAR_MUL_OR_ZERO),
     .gradient = product_rule, .legalize = legalize_mul_or_zero},
    {BINARY("_DivOrZero", TRAINABLE), OP_INTERNAL | OP_HAS_PATTERN, ELEMENTWISE(SCALAR_DIV_OR_ZERO),
     .gradient = quotient_rule, .legalize = legalize_div_or_zero},

    {BINARY("MulNoNan", TRAINABLE), .decompose = decompose_mul_no_nan},
    {BINARY("DivNoNan", TRAINABLE), .decompose = decompose_div_no_nan},
    {BINARY("Xdivy", TRAINABLE), .decompose = decompose_xdivy},
    {BINARY("Xlogy", TRAINABLE), .decompose = decompose_x_times_log, .variant = SCALAR_LOG},
    {BINARY("Xlog1py", TRAINABLE), .decompose = decompose_x_times_log, .variant = SCALAR_LOG1P},
    {0},
};
