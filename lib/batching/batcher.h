/* Batching (vmap) is a transform from graph to graph. Given a computation on one row, it adds to the same graph the
 * nodes that compute it for a block of rows at once. What does not depend on the row is shared, and not copied. */
#ifndef GTAPE_BATCHING_BATCHER_H
#define GTAPE_BATCHING_BATCHER_H

#include "graph/graph.h"

typedef struct Batcher Batcher;

/* Each of `rows` is a value that differs from row to row. Its entry in `stacks` has all the rows of a block on a new
 * first axis, whose size may be unknown but is at least 1. The rows' assertions are batched at once. The graph may gain
 * nodes later, but a loop or a branch that reads the rows must have been differentiated by now. */
Batcher *batcher_new(Graph *g, Values rows, const Value *stacks);

/* Whether a value is computed from the rows, if only from their shape. */
bool batcher_varies(const Batcher *batcher, Value value);

/* Return a value's rows stacked on a new first axis, or their sum. They fail if the rows may differ in shape, or would
 * draw other random numbers than they do alone. */
Value batcher_stacked(Batcher *batcher, Value value);
Value batcher_summed(Batcher *batcher, Value value);

/* Returns how many nodes so far had no rule, and went into a loop over the rows. */
int batcher_loop_count(const Batcher *batcher);

#endif
