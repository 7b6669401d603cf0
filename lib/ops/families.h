/* Every file that defines ops includes this header. Such a file exports one family: an array `const Op NAME[]` that
 * ends in {0}. graph/op.h explains the fields of an entry. */
#ifndef GTAPE_OPS_FAMILIES_H
#define GTAPE_OPS_FAMILIES_H

#include "base/text.h"
#include "ops/formula.h"
#include "ops/static_values.h"

/* The Makefile finds those arrays and lists them in OP_FAMILIES, so a new family needs no registration. */
#include "op_families.h"

#define DECLARE_FAMILY(family) extern const Op family[];
OP_FAMILIES(DECLARE_FAMILY)

/* Shape rules. The output has the shape of the first input, or the shape to which all inputs broadcast. */
void infer_like_input(Graph *g, const Node *n, Shape *y);
void infer_broadcast(Graph *g, const Node *n, Shape *y);

/* Lowerings. The output is the first input itself, or the result of the `Scalar` instruction in the op's variant. */
void lower_identity(Lowering *l, const Node *n, const View *x, View *y);
void lower_elementwise(Lowering *l, const Node *n, const View *x, View *y);

/* Gradient rules. The first passes dy on to the first input. The second gives every input a zero gradient, as Floor
 * does; unlike OP_CONSTANT, it leaves the inputs connected to the output. */
void identity_gradient(Graph *g, const Backward *op);
void zero_gradient(Graph *g, const Backward *op);

/* The fields of an op that applies one `Scalar` instruction to inputs that broadcast against each other. */
#define ELEMENTWISE(scalar) .infer = infer_broadcast, .lower = lower_elementwise, .variant = (scalar)

#endif
