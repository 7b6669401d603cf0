/* TanhGrad, ReluGrad and the other ops that TensorFlow's own backward graphs use for elementwise functions. Each
 * multiplies an upstream gradient by a slope. */
#include "ops/chain.h"

/* The upstream gradient, and the forward input or output from which the slope is computed. */
typedef struct GradOperands {
    Value upstream;
    Value at;
} GradOperands;

static GradOperands operands(Graph *g, const Node *n, int upstream) {
    check_when_planned(g, n);
    require_shape(g->arena, n->x[1]->shape, n->x[0]->shape, "the second input");
    return (GradOperands){widened(g, n->x[upstream]), widened(g, n->x[!upstream])};
}

/* The order of an op's two inputs. TanhGrad and the other math ops take the forward output first, and ReluGrad and the
 * other activations take the gradient first. */
enum { GRADIENT_FIRST, OUTPUT_FIRST };

static Value rounded(Graph *g, const Node *n, Value result) {
    return cast(g, result, n->x[0]->type);
}

static void decompose_tanh_grad(Graph *g, const Node *n, Value *y) {
    const GradOperands o = operands(g, n, OUTPUT_FIRST);
    *y = rounded(g, n, mul(g, o.upstream, one_minus(g, square(g, o.at))));
}

static void decompose_sigmoid_grad(Graph *g, const Node *n, Value *y) {
    const GradOperands o = operands(g, n, OUTPUT_FIRST);
    *y = rounded(g, n, mul(g, o.upstream, mul(g, o.at, one_minus(g, o.at))));
}

/* TensorFlow's SqrtGrad, RsqrtGrad and ReciprocalGrad conjugate the output, and give 0 for a zero gradient whatever the
 * output is. Its TanhGrad and SigmoidGrad do neither. */
static void decompose_sqrt_grad(Graph *g, const Node *n, Value *y) {
    const GradOperands o = operands(g, n, OUTPUT_FIRST);
    *y = rounded(g, n, APPLY(g, "Xdivy", scaled(g, o.upstream, 0.5), conjugate(g, o.at)));
}

/* Returns -upstream * conj(output)^power. It multiplies by one factor at a time, since the power alone could
 * overflow. */
static Value falling_power(Graph *g, GradOperands o, int power) {
    Value product = neg(g, o.upstream);
    for (int i = 0; i < power; i++) {
        product = APPLY(g, "MulNoNan", conjugate(g, o.at), product);
    }
    return product;
}

static void decompose_rsqrt_grad(Graph *g, const Node *n, Value *y) {
    *y = rounded(g, n, scaled(g, falling_power(g, operands(g, n, OUTPUT_FIRST), 3), 0.5));
}

static void decompose_reciprocal_grad(Graph *g, const Node *n, Value *y) {
    *y = rounded(g, n, falling_power(g, operands(g, n, OUTPUT_FIRST), 2));
}

static void decompose_relu_grad(Graph *g, const Node *n, Value *y) {
    const GradOperands o = operands(g, n, GRADIENT_FIRST);
    *y = rounded(g, n, masked(g, compared(g, "Greater", o.at, 0), o.upstream));
}

static void decompose_relu6_grad(Graph *g, const Node *n, Value *y) {
    const GradOperands o = operands(g, n, GRADIENT_FIRST);
    Value is_between = both(g, compared(g, "Greater", o.at, 0), compared(g, "Less", o.at, 6));
    *y = rounded(g, n, masked(g, is_between, o.upstream));
}

static void decompose_leaky_relu_grad(Graph *g, const Node *n, Value *y) {
    const GradOperands o = operands(g, n, GRADIENT_FIRST);
    Value leaked = scaled(g, o.upstream, attr_float(g->arena, n, "alpha"));
    *y = rounded(g, n, where(g, compared(g, "Greater", o.at, 0), o.upstream, leaked));
}

/* The slope is piecewise constant, so the features get a zero gradient. Without this rule, the comparison in the
 * decomposition would make them unconnected. */
static void masking_gradient(Graph *g, const Backward *op) {
    op->dx[0] = APPLY_WITH(g, op->node->op->name, op->node->attrs, op->dy[0], op->x[1]);
}

/* Below zero the output is scale * alpha * (exp(x) - 1), so the slope is the output plus scale * alpha. */
static Value through_exponential_unit(Graph *g, const Node *n, double scale, double alpha) {
    const GradOperands o = operands(g, n, GRADIENT_FIRST);
    Value slope = where(g, compared(g, "Less", o.at, 0), plus(g, o.at, scale * alpha), scalar_like(g, o.at, scale));
    return rounded(g, n, mul(g, o.upstream, slope));
}

static void decompose_elu_grad(Graph *g, const Node *n, Value *y) {
    *y = through_exponential_unit(g, n, 1, 1);
}

static void decompose_selu_grad(Graph *g, const Node *n, Value *y) {
    *y = through_exponential_unit(g, n, SELU_SCALE, SELU_ALPHA);
}

static void decompose_softplus_grad(Graph *g, const Node *n, Value *y) {
    const GradOperands o = operands(g, n, GRADIENT_FIRST);
    *y = rounded(g, n, mul(g, o.upstream, APPLY(g, "Sigmoid", o.at)));
}

static void decompose_softsign_grad(Graph *g, const Node *n, Value *y) {
    const GradOperands o = operands(g, n, GRADIENT_FIRST);
    *y = rounded(g, n, divide(g, o.upstream, square(g, plus(g, magnitude(g, o.at), 1))));
}

#define BACKPROP(name, types) name, "T T", "backprops", NULL, types

const Op elementwise_grad_ops[] = {
    {BINARY("TanhGrad", TRAINABLE), .decompose = decompose_tanh_grad},
    {BINARY("SigmoidGrad", TRAINABLE), .decompose = decompose_sigmoid_grad},
    {BINARY("SqrtGrad", TRAINABLE), .decompose = decompose_sqrt_grad},
    {BINARY("RsqrtGrad", TRAINABLE), .decompose = decompose_rsqrt_grad},
    {BINARY("ReciprocalGrad", TRAINABLE), .decompose = decompose_reciprocal_grad},
    {BINARY("InvGrad", TRAINABLE), .decompose = decompose_reciprocal_grad},
    {BACKPROP("ReluGrad", REALS), .decompose = decompose_relu_grad, .gradient = masking_gradient},
    {BACKPROP("Relu6Grad", REALS), .decompose = decompose_relu6_grad, .gradient = masking_gradient},
    {"LeakyReluGrad", "T T", "backprops", "alpha=0.2 T=float32", FLOATS, .decompose = decompose_leaky_relu_grad,
     .gradient = masking_gradient},
    {BACKPROP("EluGrad", FLOATS), .decompose = decompose_elu_grad},
    {BACKPROP("SeluGrad", FLOATS), .decompose = decompose_selu_grad},
    {BACKPROP("SoftplusGrad", FLOATS), .decompose = decompose_softplus_grad},
    {BACKPROP("SoftsignGrad", FLOATS), .decompose = decompose_softsign_grad},
    {0},
};
