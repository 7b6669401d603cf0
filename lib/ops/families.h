/* Each file of ops exports one array, which ends in an op without a name. */
#ifndef GTAPE_OPS_FAMILIES_H
#define GTAPE_OPS_FAMILIES_H

#include "base/text.h"
#include "ops/formula.h"
#include "ops/statics.h"

/* The Makefile lists those arrays in OP_FAMILIES. */
#include "op_families.h"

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
