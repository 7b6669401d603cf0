/* Phrases made of the words in formula.h, which the ops of neural networks and images share. */
#ifndef GTAPE_OPS_IDIOM_H
#define GTAPE_OPS_IDIOM_H

#include "ops/formula.h"

Value both(Graph *g, Value a, Value b);
Value either(Graph *g, Value a, Value b);
Value larger(Graph *g, Value a, Value b);
Value smaller(Graph *g, Value a, Value b);
Value at_least(Graph *g, Value x, double low);
Value at_most(Graph *g, Value x, double high);

/* Whether low <= x <= high. */
Value lies_between(Graph *g, Value x, Value low, Value high);

/* The nearest whole number; of two, the larger. */
Value rounded_up_at_half(Graph *g, Value x);

/* Of a type of floats. */
double largest_finite(DType type);

/* The size of an axis, and an element of a vector, as scalars. */
Value extent(Graph *g, Value x, int axis);
Value entry(Graph *g, Value vector, int index);

/* The sizes or other scalars as one vector. */
#define PACK(g, ...) APPLY(g, "Pack", __VA_ARGS__)

/* `x` in equal parts along its last axis. */
const Value *split_last(Graph *g, Value x, int parts);

/* `x`, known to have this shape. Fails, naming `what`, if it has another. */
Value shaped(Graph *g, Value x, Shape shape, const char *what);

/* Fails with `complaint` unless all of `condition` is true: at once if that is known, else when the graph runs. */
void insist(Graph *g, Value condition, const char *complaint);

/* An input that TensorFlow fixes at float32, and that is float64 in a widened graph. `takes` has it as "float32?". */
Value fixed_float(Graph *g, const Node *n, int input);

#endif
