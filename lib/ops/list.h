/* Words for rules that meet lists as well as tensors. The gradient of a list is a list of the same length. */
#ifndef GTAPE_OPS_LIST_H
#define GTAPE_OPS_LIST_H

#include "graph/graph.h"

static inline bool is_list(Value x) {
    return x->type == TYPE_VARIANT;
}

/* These take tensors and lists alike. */
Value zeros_like(Graph *g, Value x);
Value sum_of(Graph *g, Value a, Value b);

/* A constant that says what is known of a shape, as the list ops want it. */
Value shape_constant(Graph *g, const Shape *shape);

Value list_length(Graph *g, Value list);

/* `shape` is a value, such as shape_constant gives. An element that was never set reads as zeros of that shape. */
Value list_get(Graph *g, Value list, Value index, DType type, Value shape);

#endif
