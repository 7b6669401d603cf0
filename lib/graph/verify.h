/* Checks the invariants of a graph. The builder checks each node as it is added, but differentiation and other code
 * rewire and reorder nodes afterwards. A failure is a bug in gtape, never in a model. */
#ifndef GTAPE_GRAPH_VERIFY_H
#define GTAPE_GRAPH_VERIFY_H

#include "graph/graph.h"

/* Fails unless all of this holds, also in the functions of loops and branches:
 * - Nodes and values have the ids of their places, and point back to their owners.
 * - A node reads only outputs of earlier nodes of the same graph.
 * - A node's inputs and outputs fit its op's signature, and a core node's shapes fit its op's shape rule.
 * - Each output of a composite node has the type and shape of the value that it stands for.
 * - The parameters and results of a function line up with the inputs and outputs of its node.
 *
 * `after` names the transformation that made the graph, for the message. */
void graph_verify(const Graph *g, const char *after);

#endif
