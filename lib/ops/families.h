/* Each file of ops exports one array, which ends in an op without a name. */
#ifndef GTAPE_OPS_FAMILIES_H
#define GTAPE_OPS_FAMILIES_H

#include "base/text.h"
#include "ops/formula.h"
#include "ops/statics.h"

#define OP_FAMILIES(X) \
    X(activation_ops)  \
    X(arithmetic_ops)  \
    X(block_ops)       \
    X(convolution_ops) \
    X(einsum_ops)      \
    X(gather_ops)      \
    X(identity_ops)    \
    X(join_ops)        \
    X(logic_ops)       \
    X(loss_ops)        \
    X(math_ops)        \
    X(normalize_ops)   \
    X(pooling_ops)     \
    X(product_ops)     \
    X(reduce_ops)      \
    X(reshape_ops)     \
    X(size_ops)        \
    X(slice_ops)

#define DECLARE_FAMILY(family) extern const Op family[];
OP_FAMILIES(DECLARE_FAMILY)

/* Parts that several families use. */
void infer_like_input(Graph *g, const Node *n, Shape *y);
void infer_broadcast(Graph *g, const Node *n, Shape *y);
void lower_identity(Lowering *l, const Node *n, const View *x, View *y);
void lower_elementwise(Lowering *l, const Node *n, const View *x, View *y);
void identity_gradient(Graph *g, const Backward *op);
void zero_gradient(Graph *g, const Backward *op);

#define ELEMENTWISE(scalar) .infer = infer_broadcast, .lower = lower_elementwise, .variant = (scalar)

#endif
