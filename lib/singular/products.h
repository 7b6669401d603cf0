/* The zero rule for the ops whose kernels follow IEEE 754: matrix products, convolutions and solves. */
#ifndef GTAPE_SINGULAR_PRODUCTS_H
#define GTAPE_SINGULAR_PRODUCTS_H

#include "graph/graph.h"

/* Builds an op so that a zero factor wins over an infinite or NaN one. An element that is not finite even so is NaN.
 * The result is NULL for an op that needs no such care, and must not be differentiated. */
Value under_zero_rule(Graph *g, const Op *op, Attrs attrs, const Value *x, int count);

/* Whether a graph's backward pass has an op that needs that care, perhaps in a loop or a branch. */
bool has_backward_products(const Graph *g);

/* Returns a float32 scalar that is infinite or NaN if any element of `x` is, and perhaps also if some are huge. */
Value finiteness_probe(Graph *g, Value x);

#endif
