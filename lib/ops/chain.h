/* Helpers for the gradient rules of elementwise ops. A rule gives the op's slope (its local derivative), and these
 * helpers apply the chain rule. Slopes are computed in the widened type (see `widened` in formula.h), so that a 16-bit
 * gradient is rounded only once and no intermediate value overflows. */
#ifndef GTAPE_OPS_CHAIN_H
#define GTAPE_OPS_CHAIN_H

#include "ops/families.h"

/* Return the op's first input and its first output in the widened type. */
Value wide_x(Graph *g, const Backward *op);
Value wide_y(Graph *g, const Backward *op);

/* Sets the gradient of an input to dy * slope, under the zero rule (see `mul_or_zero`). The result is summed over the
 * axes along which the input was broadcast, and cast to the input's type, so the slope may be of a wider type. */
void chain_at(Graph *g, const Backward *op, int input, Value slope);

/* Calls `chain_at` for the first input. */
void chain(Graph *g, const Backward *op, Value slope);

/* Sets the gradient of the first input to dy / inverse_slope. Log, for example, passes x. */
void chain_inverse(Graph *g, const Backward *op, Value inverse_slope);

/* Whether a rule should pay for the digits of a saturated function's tails. Narrower floats keep TensorFlow's cheaper
 * formulas in their first derivatives, and so does a graph that was widened to check those. */
bool keeps_tails(const Graph *g, const Backward *op);

/* The complete gradient rules of a * b and of a / b. */
void product_rule(Graph *g, const Backward *op);
void quotient_rule(Graph *g, const Backward *op);

/* Selu and SeluGrad share these constants. */
#define SELU_SCALE 1.0507009873554804934193349852946
#define SELU_ALPHA 1.6732632423543772848170429916717

/* These macros begin an entry in a table of ops. UNARY is a whole op y = f(x), computed by the instruction `scalar` and
 * differentiated by `rule`. BINARY is only the signature of z = f(x, y). */
#define UNARY(name, types, scalar, rule) name, "T", "y", NULL, types, ELEMENTWISE(scalar), .gradient = rule
#define BINARY(name, types) name, "T T", "z", NULL, types

#endif
