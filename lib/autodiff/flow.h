/* The gradient of a loop is a loop, and that of a branch is a branch. */
#ifndef GTAPE_AUTODIFF_FLOW_H
#define GTAPE_AUTODIFF_FLOW_H

#include "autodiff/tape.h"
#include "graph/flow.h"

void flow_gradient(Graph *g, const Backward *op, const TapeOptions *options);

/* A backward function is built as if it could read the forward one's values. This then gives it each that it needs:
 * computed again if that is the same on every iteration, and else kept by the forward node. `iteration` is NULL in a
 * branch; in a loop it must come before all that reads a forward value. */
void supply_residuals(Function *backward, Node *forward, int function, Value iteration);

#endif
