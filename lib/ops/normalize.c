/* Shifting and scaling by channel. */
#include "ops/families.h"
#include "ops/window.h"

/* A vector with a number for each channel of `x`, shaped to broadcast against it. */
static Value by_channel(Graph *g, const Node *n, Value x, Value vector, const char *what) {
    const bool is_first = has_channels_first(g->arena, n);
    if (rank_of(x) != UNKNOWN && rank_of(x) < 1 + is_first) {
        fail(g->arena, "an input of the shape %s has no channels", shape_text(g->arena, x->shape));
    }
    const int64_t channels = rank_of(x) == UNKNOWN ? UNKNOWN : x->shape->dims[is_first ? 1 : rank_of(x) - 1];
    require_shape(g->arena, vector->shape, &SHAPE(channels), what);
    return is_first ? reshape(g, vector, JOIN(g, shape_of(g, vector), filled_like(g, dims_of(g, x, 2, END), 1)))
                    : vector;
}

static void expand_bias_add(Graph *g, const Node *n, Value *y) {
    *y = add(g, n->x[0], by_channel(g, n, n->x[0], n->x[1], "the bias"));
}

static Value all_but_channels(Graph *g, const Node *n, Value x) {
    Value axes = iota(g, plus(g, rank_value(g, x), -1));
    return has_channels_first(g->arena, n) ? add(g, axes, APPLY(g, "Sign", axes)) : axes;
}

static Value moving_average(Graph *g, const Node *n, Value old, Value latest) {
    const double factor = attr_float(g->arena, n, "exponential_avg_factor");
    return factor == 1 ? latest : add(g, scaled(g, old, 1 - factor), scaled(g, latest, factor));
}

/* The outputs are y, the running mean and variance, and the mean and variance that were used. */
static void expand_batch_norm(Graph *g, const Node *n, Value *y) {
    Value x = cast(g, n->x[0], n->x[1]->type);
    Value mean = y[1] = n->x[3];
    Value variance = y[2] = n->x[4];
    if (attr_bool(g->arena, n, "is_training")) {
        Value axes = all_but_channels(g, n, x);
        mean = reduced(g, "Mean", x, axes);
        variance = reduced(g, "Mean", APPLY(g, "SquaredDifference", x, by_channel(g, n, x, mean, "the mean")), axes);
        Value count = reduced(g, "Prod", cast(g, gather(g, shape_of(g, x), axes, 0, 0), x->type), INTS(g, 0));
        Value bessel = divide(g, count, APPLY(g, "Maximum", plus(g, count, -1), scalar_like(g, count, 1)));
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

#define NORM_OUTPUTS "y batch_mean batch_variance reserve_space_1 reserve_space_2"
#define NORM_PARTS \
    "epsilon=0.0001 exponential_avg_factor=1.0 data_format='NHWC' is_training=true", FLOATS, .expand = expand_batch_norm

const Op normalize_ops[] = {
    {"BiasAdd", "T T", "output", "data_format='NHWC'", REALS, .expand = expand_bias_add},
    {"FusedBatchNorm", "T T T T T", NORM_OUTPUTS, NORM_PARTS},
    {"FusedBatchNormV2", "T U U U U", NORM_OUTPUTS, NORM_PARTS},
    {"FusedBatchNormV3", "T U U U U", NORM_OUTPUTS " reserve_space_3", NORM_PARTS},
    {0},
};
