/* Conv2D, Conv3D and DepthwiseConv2dNative. Each comes as three sibling ops: the convolution, and its gradients with
 * respect to the input and to the filter. The gradient of any one is made of the other two. */
#include "ops/families.h"
#include "ops/nn/window.h"

typedef enum { PLANAR, DEPTHWISE, VOLUMETRIC } ConvolutionKind;

enum { MODES = 3 };

static const char *const op_names[][MODES] = {
    [PLANAR] = {"Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter"},
    [DEPTHWISE] = {"DepthwiseConv2dNative", "DepthwiseConv2dNativeBackpropInput",
                   "DepthwiseConv2dNativeBackpropFilter"},
    [VOLUMETRIC] = {"Conv3D", "Conv3DBackpropInputV2", "Conv3DBackpropFilterV2"},
};

static ConvolutionKind kind_of(const Node *n) {
    return (ConvolutionKind)(n->op->variant / MODES);
}

static ConvolutionMode mode_of(const Node *n) {
    return (ConvolutionMode)(n->op->variant % MODES);
}

static int rank_for(const Node *n) {
    return kind_of(n) == VOLUMETRIC ? 5 : 4;
}

/* Adds the op of the same kind as `n` for another mode. `x` is the images, `w` the filter and `dy` the output's
 * gradient. A backprop op takes the shape of the operand whose gradient it computes, in that operand's place. */
static Value sibling(Graph *g, const Node *n, ConvolutionMode mode, Attrs attrs, Value x, Value w, Value dy) {
    const Value inputs[] = {x, w, dy};
    return graph_add_named(g, op_names[kind_of(n)][mode], attrs, inputs, mode == CONVOLVE_FORWARD ? 2 : 3)->y[0];
}

typedef struct ConvolutionShapes {
    Convolution convolution; /* `groups` is UNKNOWN if the number of channels is */
    Shape x, w, y;
} ConvolutionShapes;

static Shape operand_shape(Arena *arena, const Node *n, int input, bool is_sizes, const char *what) {
    if (!is_sizes) {
        return shape_with_rank(arena, n->x[input], rank_for(n), what);
    }
    const Shape any = shape_of_rank(arena, rank_for(n));
    const Shape given = shape_given_by(arena, n->x[input]);
    require_shape(arena, &given, &any, what);
    return shape_merged(&any, &given);
}

static ConvolutionShapes geometry(Arena *arena, const Node *n) {
    const ConvolutionMode mode = mode_of(n);
    const int rank = rank_for(n);
    ConvolutionShapes s = {.x = operand_shape(arena, n, 0, mode == CONVOLVE_TO_INPUT, "the input"),
                           .w = operand_shape(arena, n, 1, mode == CONVOLVE_TO_FILTER, "the filter")};
    const int64_t channels = s.x.dims[rank - 1];
    const int64_t depth = s.w.dims[rank - 2];
    const bool is_depthwise = kind_of(n) == DEPTHWISE;
    const int64_t filters = shape_span(&s.w, is_depthwise ? rank - 2 : rank - 1, rank);
    int64_t groups = UNKNOWN;
    if (channels != UNKNOWN && depth != UNKNOWN) {
        groups = is_depthwise ? channels : depth ? channels / depth : 1;
        const bool fits = is_depthwise ? depth == channels
                                       : groups > 0 && groups * depth == channels && max_i64(filters, 0) % groups == 0;
        if (!fits) {
            fail(arena, "a filter of the shape %s does not fit the channels of %s", shape_text(arena, &s.w),
                 shape_text(arena, &s.x));
        }
    }
    s.convolution = (Convolution){mode, window_over(arena, n, &s.x, s.w.dims), filters, groups};
    s.y = window_result(&s.convolution.window, rank, filters);
    if (mode != CONVOLVE_FORWARD) {
        require_shape(arena, n->x[2]->shape, &s.y, "the output's gradient");
    }
    return s;
}

static void decompose_convolution(Graph *g, const Node *n, Value *y) {
    static const char *const inputs[MODES] = {"i-", "s-i", "i-i"};
    const ConvolutionMode mode = mode_of(n);
    if (has_channels_first(g->arena, n)) {
        *y = with_channels_last(g, n, rank_for(n), inputs[mode], mode != CONVOLVE_TO_FILTER);
    } else if (mode == CONVOLVE_TO_INPUT && kind_of(n) == PLANAR && shape_count(n->x[0]->shape) == 2) {
        Value sizes = JOIN(g, dims_of(g, n->x[2], 0, 1), n->x[0], dims_of(g, n->x[1], 2, 3));
        *y = sibling(g, n, mode, n->attrs, sizes, n->x[1], n->x[2]);
    }
}

/* These variants of the backprop ops take a whole operand where the others take its shape, and read only the shape. */
static void decompose_from_operand(Graph *g, const Node *n, Value *y) {
    const bool is_to_input = mode_of(n) == CONVOLVE_TO_INPUT;
    *y = sibling(g, n, mode_of(n), n->attrs, is_to_input ? shape_of(g, n->x[0]) : n->x[0],
                 is_to_input ? n->x[1] : shape_of(g, n->x[1]), n->x[2]);
}

static void infer_convolution(Graph *g, const Node *n, Shape *y) {
    const ConvolutionShapes s = geometry(g->arena, n);
    *y = mode_of(n) == CONVOLVE_FORWARD ? s.y : mode_of(n) == CONVOLVE_TO_INPUT ? s.x : s.w;
}

static bool covers(const WindowAxis *axis) {
    return axis->taps == axis->input && axis->output == 1 && axis->pad == 0 && (axis->dilation == 1 || axis->taps == 1);
}

/* A window that covers the whole width sees it as more channels, and the other axes move up. */
static Convolution with_covered_axes_folded(Convolution c) {
    WindowAxis *axes = c.window.axes;
    for (int i = 0; i < WINDOW_AXES && covers(&axes[2]) && (c.groups == 1 || axes[2].input == 1); i++) {
        c.window.channels *= axes[2].input;
        memmove(axes + 1, axes, 2 * sizeof *axes);
        axes[0] = (WindowAxis){1, 1, 1, 1, 1, 0};
    }
    return c;
}

static bool is_pointwise(const Convolution *c) {
    bool pointwise = c->groups == 1;
    for (int i = 0; i < WINDOW_AXES; i++) {
        const WindowAxis *axis = &c->window.axes[i];
        pointwise &= axis->taps == 1 && axis->stride == 1 && axis->output == axis->input;
    }
    return pointwise;
}

static View as_matrix(Lowering *l, View x, int64_t columns, bool is_transposed) {
    const View matrix = lower_reshape(l, x, SHAPE(view_count(x) / columns, columns));
    return is_transposed ? view_swapped(l->arena, matrix, 0, 1) : matrix;
}

static void lower_convolution(Lowering *l, const Node *n, const View *x, View *y) {
    const Convolution c = with_covered_axes_folded(geometry(l->arena, n).convolution);
    const ConvolutionMode mode = c.mode;
    const Shape *shape = n->y[0]->shape;
    const View first = mode == CONVOLVE_TO_INPUT ? x[2] : x[0];
    const View second = mode == CONVOLVE_TO_FILTER ? x[2] : x[1];
    if (view_count(first) == 0 || view_count(second) == 0) {
        *y = lower_filled(l, view_type(first), shape, 0);
    } else if (is_pointwise(&c)) {
        const View a =
            as_matrix(l, first, mode == CONVOLVE_TO_INPUT ? c.filters : c.window.channels, mode == CONVOLVE_TO_FILTER);
        const View b = as_matrix(l, second, c.filters, mode == CONVOLVE_TO_INPUT);
        *y = lower_reshape(l, lower_matmul(l, a, b, CLONE(l->arena, Shape, &SHAPE(a.shape->dims[0], b.shape->dims[1]))),
                           *shape);
    } else {
        const bool stays_narrow =
            type_in(view_type(first), l->limits.narrow_convolutions) && !has_a_group_for_each_channel(&c);
        const DType type = stays_narrow ? view_type(first) : type_widened(view_type(first));
        const View inputs[] = {lower_dense(l, lower_cast(l, first, type)), lower_dense(l, lower_cast(l, second, type))};
        const Step step = {STEP_CONVOLUTION, .convolution = CLONE(l->arena, Convolution, &c)};
        *y = lower_cast(l, lower_step(l, step, inputs, 2, type, *shape), view_type(first));
    }
}

/* The upstream gradient takes the place of whichever of x, w and dy the op computes, and the siblings do the rest. */
static void convolution_gradient(Graph *g, const Backward *op) {
    const Node *n = op->node;
    const ConvolutionMode mode = mode_of(n);
    Value x = mode == CONVOLVE_TO_INPUT ? op->dy[0] : op->x[0];
    Value w = mode == CONVOLVE_TO_FILTER ? op->dy[0] : op->x[1];
    Value dy = mode == CONVOLVE_FORWARD ? op->dy[0] : op->x[2];
    if (mode != CONVOLVE_TO_INPUT) {
        op->dx[0] = sibling(g, n, CONVOLVE_TO_INPUT, n->attrs, shape_of(g, x), w, dy);
    }
    if (mode != CONVOLVE_TO_FILTER) {
        op->dx[1] = sibling(g, n, CONVOLVE_TO_FILTER, n->attrs, x, shape_of(g, w), dy);
    }
    if (mode != CONVOLVE_FORWARD) {
        op->dx[2] = sibling(g, n, CONVOLVE_FORWARD, n->attrs, x, w, NULL);
    }
}

/* Folds a Pad of the spatial axes into the convolution's own explicit padding, which saves a copy of the images. */
static Value absorb_padding(Graph *g, const Node *n) {
    const Node *pad = value_made_by(n->x[0], "Pad");
    if (!pad || kind_of(n) == VOLUMETRIC || mode_of(n) == CONVOLVE_TO_INPUT ||
        !str_equal(attr_string(g->arena, n, "padding"), "VALID")) {
        return NULL;
    }
    const Ints pads = known_ints(g->arena, pad->x[1]);
    if (pads.at[0] || pads.at[1] || pads.at[6] || pads.at[7]) {
        return NULL;
    }
    const Attrs explicit = ATTRS(STRING_ATTR("padding", "EXPLICIT"), ints_attr(g->arena, "explicit_paddings", &pads));
    return sibling(g, n, mode_of(n), attrs_changed(g->arena, n->attrs, explicit), pad->x[0], n->x[1],
                   n->x[n->x_count - 1]);
}

/* Rewrites a dilated convolution as a plain one, whose larger filter has zeros between its taps. */
static Value without_dilation(Graph *g, const Node *n, const Ints *dilations) {
    const ConvolutionMode mode = mode_of(n);
    Ints steps = *dilations;
    memmove(steps.at, steps.at + 1, (steps.count - 1) * sizeof(int64_t));
    Value strides = int_vector(g, steps.at, steps.count);
    Value sizes = mode == CONVOLVE_TO_FILTER ? n->x[1] : shape_of(g, n->x[1]);
    Value wide = plus(g, mul(g, plus(g, sizes, -1), strides), 1);
    Value zeros = filled_like(g, strides, 0);
    const Ints ones = {steps.count, {1, 1, 1, 1, 1}};
    const Attrs attrs = attrs_changed(g->arena, n->attrs, ATTRS(ints_attr(g->arena, "dilations", &ones)));
    if (mode == CONVOLVE_TO_FILTER) {
        return APPLY(g, "StridedSlice", sibling(g, n, mode, attrs, n->x[0], wide, n->x[2]), zeros, wide, strides);
    }
    Value filter = APPLY(g, "StridedSliceGrad", wide, zeros, wide, strides, n->x[1]);
    return sibling(g, n, mode, attrs, n->x[0], filter, n->x[n->x_count - 1]);
}

/* Rewrites a grouped convolution as one convolution for each group. Every operand splits along its last axis. */
static Value group_by_group(Graph *g, const Node *n, int groups) {
    Value last = int_scalar(g, LAST_AXIS);
    Ints divisors = {rank_for(n), {1, 1, 1, 1, 1}};
    divisors.at[divisors.count - 1] = groups;
    Value *parts = NEW_ARRAY(g->arena, Value, groups);
    const Node *pieces[MODES] = {0};
    Value sizes = NULL;
    for (int i = 0; i < n->x_count; i++) {
        if (type_in(n->x[i]->type, INDICES)) {
            sizes = APPLY(g, "FloorDiv", as_index(g, n->x[i]), int_vector(g, divisors.at, divisors.count));
        } else {
            pieces[i] = graph_add_named(g, "Split", ATTRS(INT_ATTR("num_split", groups)), VALUES(last, n->x[i]));
        }
    }
    for (int i = 0; i < groups; i++) {
        parts[i] = sibling(g, n, mode_of(n), n->attrs, pieces[0] ? pieces[0]->y[i] : sizes,
                           pieces[1] ? pieces[1]->y[i] : sizes, pieces[2] ? pieces[2]->y[i] : NULL);
    }
    return concat(g, parts, groups, last);
}

/* TensorFlow's CPU handles dilation and groups only in the forward Conv2D, and needs the channels last. */
static Value legalize_convolution(Graph *g, const Node *n) {
    if (n->is_composite) {
        return n->y[0]->inner;
    }
    if (kind_of(n) == PLANAR && mode_of(n) == CONVOLVE_FORWARD) {
        return NULL;
    }
    const Ints dilations = window_attr(g->arena, n, "dilations", rank_for(n));
    for (int axis = 0; axis < dilations.count; axis++) {
        if (dilations.at[axis] > 1) {
            return without_dilation(g, n, &dilations);
        }
    }
    const Convolution c = geometry(g->arena, n).convolution;
    if (kind_of(n) == DEPTHWISE && c.window.axes[1].stride != c.window.axes[2].stride) {
        warn(g->arena, "TensorFlow's CPU has no depthwise kernel for strides that differ");
    }
    if (kind_of(n) != DEPTHWISE && c.groups == UNKNOWN) {
        warn(g->arena, "the number of channels is unknown, and TensorFlow's CPU has no kernel if they come in groups");
    }
    return kind_of(n) != DEPTHWISE && c.groups > 1 ? group_by_group(g, n, (int)min_i64(c.groups, INT32_MAX)) : NULL;
}

#define DEPTHWISE_ATTRS "strides padding explicit_paddings=[] data_format='NHWC' dilations=[1,1,1,1]"
#define PLANAR_ATTRS DEPTHWISE_ATTRS " use_cudnn_on_gpu=true"
#define FIRST_VOLUMETRIC_ATTRS "strides padding dilations=[1,1,1,1,1]"
#define VOLUMETRIC_ATTRS FIRST_VOLUMETRIC_ATTRS " data_format='NDHWC'"
#define CONVOLVING(kind, mode)                                                                              \
    FLOATS, .decompose = decompose_convolution, .infer = infer_convolution, .lower = lower_convolution,     \
            .gradient = convolution_gradient, .simplify = absorb_padding, .legalize = legalize_convolution, \
            .variant = MODES * (kind) + (mode)
#define FROM_OPERAND(attrs, kind, mode)                                                  \
    "T T T", "output", attrs, FLOATS, OP_IS_ABSENT, .decompose = decompose_from_operand, \
                                                    .variant = MODES * (kind) + (mode)

const Op convolution_ops[] = {
    {"Conv2D", "T T", "output", PLANAR_ATTRS, CONVOLVING(PLANAR, CONVOLVE_FORWARD)},
    {"Conv2DBackpropInput", "int32! T T", "output", PLANAR_ATTRS, CONVOLVING(PLANAR, CONVOLVE_TO_INPUT)},
    {"Conv2DBackpropFilter", "T int32! T", "output", PLANAR_ATTRS, CONVOLVING(PLANAR, CONVOLVE_TO_FILTER)},
    {"DepthwiseConv2dNative", "T T", "output", DEPTHWISE_ATTRS, CONVOLVING(DEPTHWISE, CONVOLVE_FORWARD)},
    {"DepthwiseConv2dNativeBackpropInput", "int32! T T", "output", DEPTHWISE_ATTRS,
     CONVOLVING(DEPTHWISE, CONVOLVE_TO_INPUT)},
    {"DepthwiseConv2dNativeBackpropFilter", "T int32! T", "output", DEPTHWISE_ATTRS,
     CONVOLVING(DEPTHWISE, CONVOLVE_TO_FILTER)},
    {"Conv3D", "T T", "output", VOLUMETRIC_ATTRS, CONVOLVING(VOLUMETRIC, CONVOLVE_FORWARD)},
    {"Conv3DBackpropInputV2", "#Tshape! T T", "output", VOLUMETRIC_ATTRS " Tshape=int32",
     CONVOLVING(VOLUMETRIC, CONVOLVE_TO_INPUT)},
    {"Conv3DBackpropFilterV2", "T int32! T", "output", VOLUMETRIC_ATTRS, CONVOLVING(VOLUMETRIC, CONVOLVE_TO_FILTER)},

    {"Conv2DBackpropInputV2", FROM_OPERAND(PLANAR_ATTRS, PLANAR, CONVOLVE_TO_INPUT)},
    {"Conv2DBackpropFilterV2", FROM_OPERAND(PLANAR_ATTRS, PLANAR, CONVOLVE_TO_FILTER)},
    {"Conv3DBackpropInput", FROM_OPERAND(FIRST_VOLUMETRIC_ATTRS, VOLUMETRIC, CONVOLVE_TO_INPUT)},
    {"Conv3DBackpropFilter", FROM_OPERAND(FIRST_VOLUMETRIC_ATTRS, VOLUMETRIC, CONVOLVE_TO_FILTER)},
    {0},
};
