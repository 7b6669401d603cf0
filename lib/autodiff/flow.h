/* Differentiates control flow. The gradient of a loop is a loop that runs backwards, and that of a branch is a
 * branch. */
#ifndef GTAPE_AUTODIFF_FLOW_H
#define GTAPE_AUTODIFF_FLOW_H

#include "autodiff/tape.h"
#include "graph/flow.h"

void flow_gradient(Graph *g, const Backward *op, const TapeOptions *options);

/* Gives a backward function its residuals. The function is first built as if it could read the forward function's
 * values. This replaces each such read: a loop-invariant value is computed again, and any other is saved by the forward
 * node. In a loop, `iteration` is the number of the forward iteration, and its node must come before every node that
 * reads a forward value. A branch passes NULL. */
void supply_residuals(Function *backward, Node *forward, int function, Value iteration);

#endif
