/* The rules for convolutions and poolings, whose core forms have the channels last. Where the filter is shared, the
 * rows join the batch axis of the images. Where one set of images is shared, they join the channels. */
#include "batching/rule.h"
#include "graph/pattern.h"
#include "ops/indexing.h"
#include "ops/static_values.h"

#define FORWARD "Conv2D|DepthwiseConv2dNative|Conv3D"
#define TO_INPUT "Conv2DBackpropInput|DepthwiseConv2dNativeBackpropInput|Conv3DBackpropInputV2"
#define TO_FILTER "Conv2DBackpropFilter|DepthwiseConv2dNativeBackpropFilter|Conv3DBackpropFilterV2"
#define DEPTHWISE "DepthwiseConv2dNative|DepthwiseConv2dNativeBackpropInput|DepthwiseConv2dNativeBackpropFilter"
#define POOLINGS                                                                                               \
    "AvgPool|AvgPoolGrad|MaxPool|MaxPoolGrad|MaxPoolGradGrad|AvgPool3D|AvgPool3DGrad|MaxPool3D|MaxPool3DGrad|" \
    "MaxPool3DGradGrad"

/* The operands of a convolution and of its gradients. The one that an op computes is given by its sizes, or absent. */
enum { IMAGES, FILTER, RESULTS };

static int rank_for(const Node *n) {
    return rank_of(n->y[0]);
}

static Value ranked_stack(Graph *g, const BatchedOp *op, int input) {
    return with_rank(g, stack_of(g, op, input), rank_for(op->node) + 1, "an operand");
}

/* Returns `sizes` with that of one axis multiplied by the number of rows. */
static Value sizes_for_all_rows(Graph *g, const BatchedOp *op, Value sizes, int axis) {
    Value given = as_index(g, sizes);
    return JOIN(g, rows_before(g, given, INTS(g, axis)), mul(g, op->count, entry(g, given, axis)),
                rows_from(g, given, INTS(g, axis + 1)));
}

/* Takes the rows out of an axis of the output, and puts them first. */
static void separate_rows(Graph *g, const BatchedOp *op, int axis) {
    Value rest = APPLY(g, "FloorDiv", dims_of(g, *op->y, axis, axis + 1), op->count);
    *op->y = axis_moved(g, axis_divided(g, *op->y, axis, op->count, rest), axis, 0);
}

static bool shares_filter(const Node *n, const bool *differs) {
    return !differs[FILTER];
}

/* The gradient by the images may be given only their height and width. */
static bool shares_filter_and_has_all_sizes(const Node *n, const bool *differs) {
    return !differs[FILTER] && shape_count(n->x[IMAGES]->shape) == rank_for(n);
}

static void apply_to_all_images(Graph *g, const BatchedOp *op) {
    const Node *n = op->node;
    Value *x = CLONE_ARRAY(g->arena, Value, op->x, n->x_count);
    for (int i = 0; i < n->x_count; i++) {
        if (i != FILTER || op_is(n, POOLINGS)) {
            x[i] = signature_needs_value(n, i) ? sizes_for_all_rows(g, op, x[i], 0)
                                               : axes_merged(g, ranked_stack(g, op, i), 0);
        }
    }
    apply_to(g, op, x, n->x_count);
}

static void batch_images(Graph *g, const BatchedOp *op) {
    apply_to_all_images(g, op);
    separate_rows(g, op, 0);
}

/* A filter's gradient is a sum over the images. */
static Value sum_filter_gradients(Graph *g, const BatchedOp *op) {
    apply_to_all_images(g, op);
    return *op->y;
}

static int64_t size_of_operand(const Node *n, int input, int back) {
    const Shape *shape = signature_needs_value(n, input) ? n->y[0]->shape : n->x[input]->shape;
    return shape->rank == UNKNOWN ? UNKNOWN : size_from_end(shape, back);
}

/* Groups would take the channels of different rows for their own. */
static bool has_one_stack_and_one_group(const Node *n, const bool *differs) {
    int stacks = 0;
    for (int i = 0; i < n->x_count; i++) {
        stacks += differs[i];
    }
    const int64_t channels = size_of_operand(n, IMAGES, 1);
    return stacks == 1 && !op_is(n, DEPTHWISE) && channels != UNKNOWN && channels == size_of_operand(n, FILTER, 2) &&
           (!op_is(n, TO_INPUT) || shape_count(n->x[IMAGES]->shape) == rank_for(n));
}

/* The rows join those channels that the shared operand lacks: the output channels if it is the images, and else the
 * input channels. */
static void batch_channels(Graph *g, const BatchedOp *op) {
    const Node *n = op->node;
    const int computed = op_is(n, FORWARD) ? RESULTS : op_is(n, TO_INPUT) ? IMAGES : FILTER;
    const int stacked = op->differs[IMAGES] ? IMAGES : op->differs[FILTER] ? FILTER : RESULTS;
    const int last = rank_for(n) - 1;
    const int axes[] = {[IMAGES] = last, [FILTER] = last - (computed == IMAGES || stacked == IMAGES), [RESULTS] = last};
    Value *x = CLONE_ARRAY(g->arena, Value, op->x, n->x_count);
    x[stacked] = axes_merged(g, axis_moved(g, ranked_stack(g, op, stacked), 0, axes[stacked]), axes[stacked]);
    if (computed != RESULTS) {
        x[computed] = sizes_for_all_rows(g, op, x[computed], axes[computed]);
    }
    apply_to(g, op, x, n->x_count);
    separate_rows(g, op, axes[computed]);
}

const BatchRule window_batch_rules[] = {
    {POOLINGS, batch_images},
    {FORWARD, batch_images, shares_filter},
    {TO_INPUT, batch_images, shares_filter_and_has_all_sizes},
    {FORWARD "|" TO_INPUT "|" TO_FILTER, batch_channels, has_one_stack_and_one_group},
    {TO_FILTER, .sum = sum_filter_gradients},
    {0},
};
