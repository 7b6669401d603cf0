/* Sums, products, quotients and powers. */
#include "ops/families.h"

#include <math.h>

static void add_gradient(Graph *g, const Backward *op) {
    op->dx[0] = unbroadcast(g, op, 0, op->dy[0]);
    op->dx[1] = unbroadcast(g, op, 1, op->dy[0]);
}

static void sub_gradient(Graph *g, const Backward *op) {
    op->dx[0] = unbroadcast(g, op, 0, op->dy[0]);
    op->dx[1] = neg(g, unbroadcast(g, op, 1, op->dy[0]));
}

static void neg_gradient(Graph *g, const Backward *op) {
    op->dx[0] = neg(g, op->dy[0]);
}

static void mul_gradient(Graph *g, const Backward *op) {
    op->dx[0] = unbroadcast(g, op, 0, mul_or_zero(g, op->dy[0], op->x[1]));
    op->dx[1] = unbroadcast(g, op, 1, mul_or_zero(g, op->dy[0], op->x[0]));
}

/* (dy / b) * (a / b) stays in range where b * b would not. */
static void div_gradient(Graph *g, const Backward *op) {
    Value da = div_or_zero(g, op->dy[0], op->x[1]);
    op->dx[0] = unbroadcast(g, op, 0, da);
    op->dx[1] = neg(g, unbroadcast(g, op, 1, mul_or_zero(g, da, op->y[0])));
}

/* Zero and the negative reals have no logarithm; as in TensorFlow, the exponent then gets zero. */
static void pow_gradient(Graph *g, const Backward *op) {
    Value base = op->x[0];
    Value exponent = op->x[1];
    Value slope = mul_or_zero(g, exponent, APPLY(g, "Pow", base, plus(g, exponent, -1)));
    Value has_logarithm = compared(g, type_in(base->type, COMPLEXES) ? "NotEqual" : "Greater", base, 0);
    Value logarithm = APPLY(g, "Log", where(g, has_logarithm, base, scalar_like(g, base, 1)));
    op->dx[0] = unbroadcast(g, op, 0, mul_or_zero(g, op->dy[0], slope));
    op->dx[1] = unbroadcast(g, op, 1, mul_or_zero(g, op->dy[0], mul_or_zero(g, op->y[0], logarithm)));
}

/* A tie goes to the first input. */
static void extremum_gradient(Graph *g, const Backward *op) {
    const char *order = op->node->op->variant == SCALAR_MAXIMUM ? "GreaterEqual" : "LessEqual";
    Value first_wins = APPLY(g, order, op->x[0], op->x[1]);
    Value zero = scalar_like(g, op->dy[0], 0);
    op->dx[0] = unbroadcast(g, op, 0, where(g, first_wins, op->dy[0], zero));
    op->dx[1] = unbroadcast(g, op, 1, where(g, first_wins, zero, op->dy[0]));
}

static void floor_mod_gradient(Graph *g, const Backward *op) {
    Value quotient = APPLY(g, "FloorDiv", op->x[0], op->x[1]);
    op->dx[0] = unbroadcast(g, op, 0, op->dy[0]);
    op->dx[1] = neg(g, unbroadcast(g, op, 1, mul_or_zero(g, op->dy[0], quotient)));
}

static void lower_division(Lowering *l, const Node *n, const View *x, View *y) {
    if (type_in(n->y[0]->type, INTEGERS) && shape_count(n->y[0]->shape) > 0) {
        const View zero = lower_filled(l, view_type(x[1]), x[1].shape, 0);
        lower_require(l, LOWER_MAP(l, SCALAR_NOT_EQUAL, x[1], zero), "an integer is divided by zero");
    }
    lower_elementwise(l, n, x, y);
}

static void lower_pow(Lowering *l, const Node *n, const View *x, View *y) {
    if (type_in(n->y[0]->type, INTEGERS)) {
        const View zero = lower_filled(l, view_type(x[1]), x[1].shape, 0);
        lower_require(l, LOWER_MAP(l, SCALAR_LESS_EQUAL, zero, x[1]), "an integer is raised to a negative power");
    }
    lower_elementwise(l, n, x, y);
}

/* Small whole powers become products. */
static Value simplify_pow(Graph *g, const Node *n) {
    enum { HIGHEST_POWER = 4 };
    double exponent = 0;
    if (!type_in(n->y[0]->type, WIDE_FLOATS | COMPLEXES) || !known_scalar(n->x[1], &exponent) ||
        exponent != floor(exponent) || exponent < 1 || exponent > HIGHEST_POWER) {
        return NULL;
    }
    Value power = n->x[0];
    for (int i = 1; i < (int)exponent; i++) {
        power = mul(g, power, n->x[0]);
    }
    return power;
}

static Value replaced_where(Graph *g, Value first, Value second, double number, Value x) {
    return where(g, APPLY(g, "LogicalAnd", first, second), scalar_like(g, x, number), x);
}

/* TensorFlow tests only real numbers. A complex one passes if its parts do, as `connective` joins them. */
static Value tested(Graph *g, const char *test, const char *connective, Value x) {
    Value first = APPLY(g, test, real_part(g, x));
    return type_in(x->type, COMPLEXES) ? APPLY(g, connective, first, APPLY(g, test, imaginary_part(g, x))) : first;
}

static Value is_not_finite(Graph *g, Value x) {
    return APPLY(g, "LogicalNot", tested(g, "IsFinite", "LogicalAnd", x));
}

/* Only an operand that would make a NaN is masked, so that the derivatives at zero stay right. */
static Value respell_mul_or_zero(Graph *g, const Node *n) {
    Value a = n->x[0];
    Value b = n->x[1];
    return mul(g, replaced_where(g, compared(g, "Equal", b, 0), is_not_finite(g, a), 0, a),
               replaced_where(g, compared(g, "Equal", a, 0), is_not_finite(g, b), 0, b));
}

static Value respell_div_or_zero(Graph *g, const Node *n) {
    Value a = n->x[0];
    Value b = n->x[1];
    Value is_infinite = tested(g, "IsInf", "LogicalOr", b);
    Value has_no_inverse = APPLY(g, "LogicalOr", compared(g, "Equal", b, 0), tested(g, "IsNan", "LogicalOr", b));
    Value is_masked =
        APPLY(g, "LogicalOr", is_infinite, APPLY(g, "LogicalAnd", compared(g, "Equal", a, 0), has_no_inverse));
    return divide(g, where(g, is_infinite, scalar_like(g, a, 0), a), where(g, is_masked, scalar_like(g, b, 1), b));
}

static void expand_add(Graph *g, const Node *n, Value *y) {
    *y = add(g, n->x[0], n->x[1]);
}

static void expand_add_n(Graph *g, const Node *n, Value *y) {
    *y = n->x[0];
    for (int i = 1; i < n->x_count; i++) {
        require_shape(g->arena, n->x[i]->shape, (*y)->shape, "a term");
        *y = add(g, *y, n->x[i]);
    }
}

static void add_n_gradient(Graph *g, const Backward *op) {
    for (int i = 0; i < op->node->x_count; i++) {
        op->dx[i] = op->dy[0];
    }
}

static void expand_square(Graph *g, const Node *n, Value *y) {
    *y = square(g, n->x[0]);
}

static void square_gradient(Graph *g, const Backward *op) {
    op->dx[0] = mul_or_zero(g, op->dy[0], scaled(g, op->x[0], 2));
}

static void expand_squared_difference(Graph *g, const Node *n, Value *y) {
    Value gap = sub(g, n->x[0], n->x[1]);
    *y = type_in(gap->type, COMPLEXES) ? mul(g, gap, conjugate(g, gap)) : APPLY(g, "Square", gap);
}

static void expand_reciprocal(Graph *g, const Node *n, Value *y) {
    *y = divide(g, scalar_like(g, n->x[0], 1), n->x[0]);
}

static void expand_div_no_nan(Graph *g, const Node *n, Value *y) {
    Value is_zero = compared(g, "Equal", n->x[1], 0);
    Value quotient = divide(g, n->x[0], where(g, is_zero, scalar_like(g, n->x[1], 1), n->x[1]));
    *y = where(g, is_zero, scalar_like(g, quotient, 0), quotient);
}

#define BINARY(name, types) name, "T T", "z", NULL, types
#define DIVISION(scalar) .infer = infer_broadcast, .lower = lower_division, .variant = (scalar)

const Op arithmetic_ops[] = {
    {BINARY("AddV2", NUMBERS), ELEMENTWISE(SCALAR_ADD), .gradient = add_gradient},
    {BINARY("Sub", NUMBERS), ELEMENTWISE(SCALAR_SUB), .gradient = sub_gradient},
    {BINARY("Mul", NUMBERS), ELEMENTWISE(SCALAR_MUL), .gradient = mul_gradient},
    {BINARY("RealDiv", NUMBERS), DIVISION(SCALAR_DIV), .gradient = div_gradient},
    {BINARY("Div", NUMBERS), DIVISION(SCALAR_DIV), .gradient = div_gradient},
    {BINARY("FloorDiv", REALS), DIVISION(SCALAR_FLOOR_DIV), .gradient = zero_gradient},
    {BINARY("FloorMod", REALS), DIVISION(SCALAR_FLOOR_MOD), .gradient = floor_mod_gradient},
    {BINARY("Maximum", REALS), ELEMENTWISE(SCALAR_MAXIMUM), .gradient = extremum_gradient},
    {BINARY("Minimum", REALS), ELEMENTWISE(SCALAR_MINIMUM), .gradient = extremum_gradient},
    {BINARY("Pow", NUMBERS), .infer = infer_broadcast, .lower = lower_pow, .variant = SCALAR_POW,
     .gradient = pow_gradient, .simplify = simplify_pow},
    {BINARY("_MulOrZero", TRAINABLE), OP_INTERNAL, ELEMENTWISE(SCALAR_MUL_OR_ZERO), .gradient = mul_gradient,
     .respell = respell_mul_or_zero},
    {BINARY("_DivOrZero", TRAINABLE), OP_INTERNAL, ELEMENTWISE(SCALAR_DIV_OR_ZERO), .gradient = div_gradient,
     .respell = respell_div_or_zero},
    {"Neg", "T", "y", NULL, NUMBERS, ELEMENTWISE(SCALAR_NEG), .gradient = neg_gradient},

    {BINARY("Add", NUMBERS), .expand = expand_add},
    {BINARY("SquaredDifference", NUMBERS), .expand = expand_squared_difference},
    {BINARY("DivNoNan", TRAINABLE), .expand = expand_div_no_nan},
    {"AddN", "T*", "sum", NULL, NUMBERS, .expand = expand_add_n, .gradient = add_n_gradient},
    {"Square", "T", "y", NULL, NUMBERS, .expand = expand_square, .gradient = square_gradient},
    {"Reciprocal", "T", "y", NULL, NUMBERS, .expand = expand_reciprocal},
    {"Inv", "T", "y", NULL, NUMBERS, .expand = expand_reciprocal},
    {0},
};
