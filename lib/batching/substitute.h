/* A batched value takes the place of an original, and must keep what the graph knew of that beyond its elements. */
#ifndef GTAPE_BATCHING_SUBSTITUTE_H
#define GTAPE_BATCHING_SUBSTITUTE_H

#include "graph/graph.h"

/* Whether a value's node stops its gradient, or has a custom rule for it. */
bool changes_gradient(Value value);

/* Returns `batched` with all that `shape` knows, which later rules rely on. It stops gradients if the original does.
 * A custom rule is written for one row, so a gradient that would need it is refused. */
Value in_place_of(Graph *g, Value original, Value batched, Shape shape);

#endif
