/* The chain rule for elementwise ops. Slopes are worked out in the widened type, so that a 16-bit gradient is rounded
 * once, and overflows only if it must. */
#ifndef GTAPE_OPS_CHAIN_H
#define GTAPE_OPS_CHAIN_H

#include "ops/families.h"

/* The first input and the output, widened. */
Value wide_x(Graph *g, const Backward *op);
Value wide_y(Graph *g, const Backward *op);

/* These set an input's gradient to `dy` times a slope, or to `dy` over its inverse. The slope may be of a wider type.
 */
void chain_at(Graph *g, const Backward *op, int input, Value slope);
void chain(Graph *g, const Backward *op, Value slope);
void chain_inverse(Graph *g, const Backward *op, Value inverse_slope);

void product_rule(Graph *g, const Backward *op);
void quotient_rule(Graph *g, const Backward *op);

#define SELU_SCALE 1.0507009873554804934193349852946
#define SELU_ALPHA 1.6732632423543772848170429916717

#define UNARY(name, types, scalar, rule) name, "T", "y", NULL, types, ELEMENTWISE(scalar), .gradient = rule
#define BINARY(name, types) name, "T T", "z", NULL, types

#endif
