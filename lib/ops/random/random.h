#ifndef GTAPE_OPS_RANDOM_RANDOM_H
#define GTAPE_OPS_RANDOM_RANDOM_H

#include "graph/graph.h"

/* Uniform in [0, 1): from a stateless op's `seed`, or if that is NULL from the attributes of `n`. */
Value uniform_doubles(Graph *g, const Node *n, Value sizes, Value seed);

#endif
