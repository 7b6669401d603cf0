/* The cross-entropy ops and L2Loss. They are differentiated through their decompositions, so derivatives of every order
 * are right, even if the labels do not sum to 1. */
#include "ops/families.h"

static void decompose_cross_entropy(Graph *g, const Node *n, Value *y) {
    Value labels = n->x[1];
    const Shape both = shape_broadcast(g->arena, n->x[0]->shape, labels->shape);
    require_shape(g->arena, &both, &SHAPE(UNKNOWN, UNKNOWN), "the broadcast of logits and labels");
    Value sizes = APPLY(g, "BroadcastArgs", shape_of(g, n->x[0]), shape_of(g, labels));
    Value log_probs = APPLY(g, "LogSoftmax", APPLY(g, "BroadcastTo", n->x[0], sizes));
    y[0] = neg(g, reduced(g, "Sum", mul_or_zero(g, labels, log_probs), INTS(g, LAST_AXIS)));
    y[1] = sub(g, APPLY(g, "Exp", log_probs), labels);
}

static void decompose_sparse_cross_entropy(Graph *g, const Node *n, Value *y) {
    Value logits = n->x[0];
    Value labels = n->x[1];
    const Shape shape = shape_with_rank(g->arena, logits, 2, "the logits");
    require_shape(g->arena, labels->shape, &SHAPE(shape.dims[0]), "the labels");
    Value log_probs = APPLY(g, "LogSoftmax", logits);
    Value classes = size_along(g, logits, int_scalar(g, 1));
    Value targets = APPLY(g, "OneHot", labels, classes, scalar_like(g, logits, 1), scalar_like(g, logits, 0));
    y[0] = neg(g, gather(g, log_probs, labels, 1, 1));
    y[1] = sub(g, APPLY(g, "Exp", log_probs), targets);
}

static void decompose_l2_loss(Graph *g, const Node *n, Value *y) {
    Value squares = APPLY(g, "Square", widened(g, n->x[0]));
    *y = cast(g, scaled(g, reduced(g, "Sum", squares, iota(g, rank_value(g, squares))), 0.5), n->x[0]->type);
}

const Op loss_ops[] = {
    {"SoftmaxCrossEntropyWithLogits", "T T", "loss backprop", NULL, FLOATS, .decompose = decompose_cross_entropy},
    {"SparseSoftmaxCrossEntropyWithLogits", "T #Tlabels", "loss backprop", "Tlabels=int64", FLOATS,
     .decompose = decompose_sparse_cross_entropy},
    {"L2Loss", "T", "output", NULL, FLOATS, .decompose = decompose_l2_loss},
    {0},
};
