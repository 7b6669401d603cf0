/* BiasAdd and batch normalization, which shift and scale each channel. */
#include "ops/families.h"
#include "ops/nn/window.h"

/* Reshapes a vector with one number for each channel of `x`, so that it broadcasts against `x`. */
static Value by_channel(Graph *g, const Node *n, Value x, Value vector, const char *what) {
    const bool is_first = has_channels_first(g->arena, n);
    if (rank_of(x) != UNKNOWN && rank_of(x) < 1 + is_first) {
        fail(g->arena, "an input of the shape %s has no channels", shape_text(g->arena, x->shape));
    }
    const int64_t channels = rank_of(x) == UNKNOWN ? UNKNOWN : x->shape->dims[is_first ? 1 : rank_of(x) - 1];
    require_shape(g->arena, vector->shape, &SHAPE(channels), what);
    if (channels == UNKNOWN || !shape_is_known(vector->shape)) {
        check_when_planned(g, n);
    }
    return is_first ? reshape(g, vector, JOIN(g, shape_of(g, vector), filled_like(g, dims_of(g, x, 2, END), 1)))
                    : vector;
}

static void decompose_bias_add(Graph *g, const Node *n, Value *y) {
    *y = add(g, n->x[0], by_channel(g, n, n->x[0], n->x[1], "the bias"));
}

static Value all_but_channels(Graph *g, const Node *n, Value x) {
    Value axes = iota(g, plus(g, rank_value(g, x), -1));
    return has_channels_first(g->arena, n) ? add(g, axes, APPLY(g, "Sign", axes)) : axes;
}

static Value channel_sums(Graph *g, const Node *n, Value x) {
    return reduced(g, "Sum", x, all_but_channels(g, n, x));
}

static void decompose_bias_add_grad(Graph *g, const Node *n, Value *y) {
    if (rank_of(n->x[0]) != UNKNOWN && rank_of(n->x[0]) < 2) {
        fail(g->arena, "the gradient has the shape %s, and must have 2 axes or more",
             shape_text(g->arena, n->x[0]->shape));
    }
    *y = channel_sums(g, n, n->x[0]);
}

static Value moving_average(Graph *g, const Node *n, Value old, Value latest) {
    const double factor = attr_float(g->arena, n, "exponential_avg_factor");
    return factor == 1 ? latest : add(g, scaled(g, old, 1 - factor), scaled(g, latest, factor));
}

/* The outputs are y, the running mean and variance, and the mean and variance that normalized x. */
static void decompose_batch_norm(Graph *g, const Node *n, Value *y) {
    Value x = cast(g, n->x[0], n->x[1]->type);
    Value mean = y[1] = n->x[3];
    Value variance = y[2] = n->x[4];
    if (attr_bool(g->arena, n, "is_training")) {
        Value axes = all_but_channels(g, n, x);
        mean = reduced(g, "Mean", x, axes);
        variance = reduced(g, "Mean", APPLY(g, "SquaredDifference", x, by_channel(g, n, x, mean, "the mean")), axes);
        Value count = reduced(g, "Prod", cast(g, gather(g, shape_of(g, x), axes, 0, 0), x->type), INTS(g, 0));
        Value bessel = divide(g, count, larger(g, plus(g, count, -1), scalar_like(g, count, 1)));
        y[1] = moving_average(g, n, y[1], mean);
        y[2] = moving_average(g, n, y[2], mul(g, variance, bessel));
    }
    Value spread = plus(g, by_channel(g, n, x, variance, "the variance"), attr_float(g->arena, n, "epsilon"));
    Value gain = mul(g, by_channel(g, n, x, n->x[1], "the scale"), APPLY(g, "Rsqrt", spread));
    Value centred = sub(g, x, by_channel(g, n, x, mean, "the mean"));
    y[0] = cast(g, add(g, mul(g, centred, gain), by_channel(g, n, x, n->x[2], "the offset")), n->x[0]->type);
    y[3] = mean;
    y[4] = variance;
    if (n->y_count > 5) {
        y[5] = scalar_like(g, x, 0);
    }
}

/* The inputs are dy, x, the scale, and the mean and variance that normalized x. In training those two were computed
 * from x, which adds terms to its gradient. */
static void decompose_batch_norm_grad(Graph *g, const Node *n, Value *y) {
    check_when_planned(g, n);
    Value x = cast(g, n->x[1], n->x[3]->type);
    Value dy = cast(g, shaped(g, n->x[0], *x->shape, "the gradient"), x->type);
    Value variance = by_channel(g, n, x, n->x[4], "the variance");
    Value precision = APPLY(g, "Rsqrt", plus(g, variance, attr_float(g->arena, n, "epsilon")));
    Value standard = mul(g, sub(g, x, by_channel(g, n, x, n->x[3], "the mean")), precision);
    y[1] = channel_sums(g, n, mul(g, dy, standard));
    y[2] = channel_sums(g, n, dy);
    if (attr_bool(g->arena, n, "is_training")) {
        Value axes = all_but_channels(g, n, x);
        Value along_x = mul(g, standard, reduced_keeping_dims(g, "Mean", mul(g, dy, standard), axes));
        dy = sub(g, sub(g, dy, reduced_keeping_dims(g, "Mean", dy, axes)), along_x);
    }
    Value scale = by_channel(g, n, x, cast(g, fixed_float(g, n, 2), x->type), "the scale");
    y[0] = cast(g, mul(g, dy, mul(g, scale, precision)), n->x[0]->type);
    y[3] = y[4] = APPLY(g, "Fill", INTS(g, 0), scalar_like(g, x, 0));
}

/* The terms of BatchNormWithGlobalNormalization, the oldest batch norm. Its first inputs are x, the mean and the
 * variance, and it may ignore its scale. */
typedef struct GlobalNorm {
    Value centred, precision, gain;
    bool is_scaled;
} GlobalNorm;

static GlobalNorm global_norm_of(Graph *g, const Node *n, Value scale) {
    Value x = with_rank(g, n->x[0], 4, "the input");
    Value spread = plus(g, by_channel(g, n, x, n->x[2], "the variance"), attr_float(g->arena, n, "variance_epsilon"));
    GlobalNorm norm = {sub(g, x, by_channel(g, n, x, n->x[1], "the mean")), APPLY(g, "Rsqrt", spread),
                       .is_scaled = attr_bool(g->arena, n, "scale_after_normalization")};
    norm.gain = norm.is_scaled ? mul(g, norm.precision, by_channel(g, n, x, scale, "the scale")) : norm.precision;
    return norm;
}

static void decompose_global_norm(Graph *g, const Node *n, Value *y) {
    const GlobalNorm norm = global_norm_of(g, n, n->x[4]);
    *y = add(g, mul(g, norm.centred, norm.gain), by_channel(g, n, n->x[0], n->x[3], "the offset"));
}

static void decompose_global_norm_grad(Graph *g, const Node *n, Value *y) {
    check_when_planned(g, n);
    const GlobalNorm norm = global_norm_of(g, n, n->x[3]);
    Value dy = shaped(g, n->x[4], *norm.centred->shape, "the gradient");
    Value by_gain = channel_sums(g, n, mul(g, dy, norm.centred));
    y[0] = mul(g, dy, norm.gain);
    y[3] = channel_sums(g, n, dy);
    y[1] = neg(g, mul(g, y[3], norm.gain));
    y[2] = mul(g, by_gain, scaled(g, mul(g, norm.gain, square(g, norm.precision)), -0.5));
    y[4] = norm.is_scaled ? mul(g, by_gain, norm.precision) : filled_like(g, by_gain, 0);
}

#define NORM_OUTPUTS(U) "y batch_mean:" U " batch_variance:" U " reserve_space_1:" U " reserve_space_2:" U
#define NORM_PARTS                                                                                         \
    "epsilon=0.0001 exponential_avg_factor=1.0 data_format='NHWC' is_training=true", FLOATS, OP_IS_NARROW, \
        .decompose = decompose_batch_norm
#define BACKPROPS(U) "x_backprop scale_backprop:" U " offset_backprop:" U " "
#define NORM_GRAD_PARTS \
    "epsilon=0.0001 data_format='NHWC' is_training=true", FLOATS, OP_IS_NARROW, .decompose = decompose_batch_norm_grad
#define GLOBAL_NORM "variance_epsilon scale_after_normalization", FLOATS, OP_IS_ABSENT

const Op bias_batch_norm_ops[] = {
    {"BiasAdd", "T T", "output", "data_format='NHWC'", NUMBERS, .decompose = decompose_bias_add},
    {"BiasAddV1", "T T", "output", NULL, NUMBERS, .decompose = decompose_bias_add},
    {"BiasAddGrad", "T", "output", "data_format='NHWC'", NUMBERS, .decompose = decompose_bias_add_grad},
    {"FusedBatchNorm", "T T T T T", NORM_OUTPUTS("T"), NORM_PARTS},
    {"FusedBatchNormV2", "T U U U U", NORM_OUTPUTS("U"), NORM_PARTS},
    {"FusedBatchNormV3", "T U U U U", NORM_OUTPUTS("U") " reserve_space_3:U", NORM_PARTS},
    {"FusedBatchNormGrad", "T T T T T", BACKPROPS("T") "reserve_space_3 reserve_space_4", NORM_GRAD_PARTS},
    {"FusedBatchNormGradV2", "T T float32? U U", BACKPROPS("U") "reserve_space_3:U reserve_space_4:U", NORM_GRAD_PARTS},
    {"FusedBatchNormGradV3", "T T float32? U U U", BACKPROPS("U") "reserve_space_4:U reserve_space_5:U",
     NORM_GRAD_PARTS},
    {"BatchNormWithGlobalNormalization", "T T T T T", "result", GLOBAL_NORM, .decompose = decompose_global_norm},
    {"BatchNormWithGlobalNormalizationGrad", "T T T T T", "dx dm dv db dg", GLOBAL_NORM,
     .decompose = decompose_global_norm_grad},
    {0},
};
