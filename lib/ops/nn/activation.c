/* Activation functions, Softmax and LogSoftmax. At a kink, the gradient is the one that TensorFlow chooses. */
#include "ops/chain.h"

static void decompose_relu(Graph *g, const Node *n, Value *y) {
    *y = larger(g, n->x[0], scalar_like(g, n->x[0], 0));
}

/* These rules read the output and not the input where they can, since the next layer keeps the output anyway. */
static void relu_gradient(Graph *g, const Backward *op) {
    op->dx[0] = masked(g, compared(g, "Greater", op->y[0], 0), op->dy[0]);
}

static void decompose_relu6(Graph *g, const Node *n, Value *y) {
    *y = smaller(g, APPLY(g, "Relu", n->x[0]), scalar_like(g, n->x[0], 6));
}

static void relu6_gradient(Graph *g, const Backward *op) {
    Value is_between = both(g, compared(g, "Greater", op->y[0], 0), compared(g, "Less", op->y[0], 6));
    op->dx[0] = masked(g, is_between, op->dy[0]);
}

static void decompose_leaky_relu(Graph *g, const Node *n, Value *y) {
    Value x = n->x[0];
    *y = where(g, compared(g, "Greater", x, 0), x, scaled(g, x, attr_float(g->arena, n, "alpha")));
}

/* Returns scale * x, or below zero scale * alpha * (exp(x) - 1). The exponential gets 0 in place of a positive x, so it
 * cannot overflow. */
static Value exponential_unit(Graph *g, Value features, double scale, double alpha) {
    Value x = widened(g, features);
    Value is_linear = compared(g, "GreaterEqual", x, 0);
    Value curved = APPLY(g, "Expm1", where(g, is_linear, scalar_like(g, x, 0), x));
    return cast(g, where(g, is_linear, scaled(g, x, scale), scaled(g, curved, scale * alpha)), features->type);
}

static void decompose_elu(Graph *g, const Node *n, Value *y) {
    *y = exponential_unit(g, n->x[0], 1, 1);
}

static void decompose_selu(Graph *g, const Node *n, Value *y) {
    *y = exponential_unit(g, n->x[0], SELU_SCALE, SELU_ALPHA);
}

static void decompose_softplus(Graph *g, const Node *n, Value *y) {
    Value x = widened(g, n->x[0]);
    Value excess = APPLY(g, "Log1p", APPLY(g, "Exp", neg(g, magnitude(g, x))));
    *y = cast(g, add(g, APPLY(g, "Relu", x), excess), n->x[0]->type);
}

static void softplus_gradient(Graph *g, const Backward *op) {
    chain(g, op, APPLY(g, "Sigmoid", wide_x(g, op)));
}

static void decompose_softsign(Graph *g, const Node *n, Value *y) {
    Value x = widened(g, n->x[0]);
    *y = cast(g, divide(g, x, plus(g, magnitude(g, x), 1)), n->x[0]->type);
}

static void softsign_gradient(Graph *g, const Backward *op) {
    chain_inverse(g, op, square(g, plus(g, magnitude(g, wide_x(g, op)), 1)));
}

static Value along_rows(Graph *g, const char *reduction, Value x) {
    return reduced_keeping_dims(g, reduction, x, INTS(g, LAST_AXIS));
}

/* Subtracts each row's maximum, so that no exponential overflows. */
static Value shifted_logits(Graph *g, Value logits) {
    Value wide = widened(g, logits);
    return sub(g, wide, along_rows(g, "Max", wide));
}

static void decompose_softmax(Graph *g, const Node *n, Value *y) {
    Value powers = APPLY(g, "Exp", shifted_logits(g, n->x[0]));
    *y = cast(g, divide(g, powers, along_rows(g, "Sum", powers)), n->x[0]->type);
}

/* A shift of all logits changes nothing, so each row of their gradient sums to 0. The entry of a dominant logit is a
 * difference of nearly equal numbers, and is taken from that sum instead. */
static Value balanced(Graph *g, Value gradient, Value is_dominant) {
    return where(g, is_dominant, neg(g, along_rows(g, "Sum", unless(g, is_dominant, 0, gradient))), gradient);
}

/* This is far enough above a half that rounding cannot let two logits of a row pass. */
static Value dominates(Graph *g, Value probability) {
    return compared(g, "Greater", probability, 0.75);
}

static void softmax_gradient(Graph *g, const Backward *op) {
    Value y = wide_y(g, op);
    Value dy = widened(g, op->dy[0]);
    Value expected = along_rows(g, "Sum", mul_or_zero(g, dy, y));
    Value dx = mul_or_zero(g, sub(g, dy, expected), y);
    op->dx[0] = cast(g, keeps_tails(g, op) ? balanced(g, dx, dominates(g, y)) : dx, op->x[0]->type);
}

/* In float64, the 1 of the largest logit is left out of the sum, whose small terms it would round away. */
static Value log_sum_exp(Graph *g, Value shifted) {
    if (shifted->type != TYPE_FLOAT64) {
        return APPLY(g, "Log", along_rows(g, "Sum", APPLY(g, "Exp", shifted)));
    }
    Value is_largest = compared(g, "Equal", shifted, 0);
    Value ties = plus(g, along_rows(g, "Sum", cast(g, is_largest, shifted->type)), -1);
    Value rest = along_rows(g, "Sum", unless(g, is_largest, 0, APPLY(g, "Exp", shifted)));
    return APPLY(g, "Log1p", add(g, ties, rest));
}

static void decompose_log_softmax(Graph *g, const Node *n, Value *y) {
    Value shifted = shifted_logits(g, n->x[0]);
    *y = cast(g, sub(g, shifted, log_sum_exp(g, shifted)), n->x[0]->type);
}

static void log_softmax_gradient(Graph *g, const Backward *op) {
    Value dy = widened(g, op->dy[0]);
    Value probabilities = APPLY(g, "Exp", wide_y(g, op));
    Value dx = sub(g, dy, mul_or_zero(g, along_rows(g, "Sum", dy), probabilities));
    op->dx[0] = cast(g, balanced(g, dx, dominates(g, probabilities)), op->x[0]->type);
}

#define ACTIVATION(name, types) name, "T", "activations", NULL, types

const Op activation_ops[] = {
    {ACTIVATION("Relu", REALS), .decompose = decompose_relu, .gradient = relu_gradient},
    {ACTIVATION("Relu6", REALS), .decompose = decompose_relu6, .gradient = relu6_gradient},
    {ACTIVATION("Elu", FLOATS), .decompose = decompose_elu},
    {ACTIVATION("Selu", FLOATS), .decompose = decompose_selu},
    {ACTIVATION("Softplus", FLOATS), .decompose = decompose_softplus, .gradient = softplus_gradient},
    {ACTIVATION("Softsign", FLOATS), .decompose = decompose_softsign, .gradient = softsign_gradient},
    {"LeakyRelu", "T", "activations", "alpha=0.2 T=float32", FLOATS, .decompose = decompose_leaky_relu},
    {"Softmax", "T", "softmax", NULL, FLOATS, .decompose = decompose_softmax, .gradient = softmax_gradient},
    {"LogSoftmax", "T", "logsoftmax", NULL, FLOATS, .decompose = decompose_log_softmax,
     .gradient = log_softmax_gradient},
    {0},
};
