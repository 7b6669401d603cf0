/* Hash consing: while a graph merges, a node that equals an earlier one is not added, and that one stands for it. */
#ifndef GTAPE_GRAPH_MERGING_H
#define GTAPE_GRAPH_MERGING_H

#include "graph/graph.h"

/* Only the nodes that are added from now on are merged, and their builder must not change them afterwards. */
struct Merging *merging_new(Arena *arena);

/* Returns the place of the node that has this op, these attributes and these inputs, which holds NULL until there is
 * one. The result is NULL for an op that is never merged. */
Node **merging_place(struct Merging *merging, const Op *op, Attrs attrs, const Value *x, int x_count);

#endif
