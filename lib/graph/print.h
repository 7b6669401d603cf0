/* Prints a graph as text for people to read, one node on each line. The same graph always gives the same text.
 *
 *     %0: float32[?,3] = Placeholder() dtype=float32 shape=[?,3] named "x"
 *     %1: float32[?,3] = Exp(%0) from "layer/Exp" (Exp)
 *     %2: float32[?,3] = Identity(%1) -> %1
 *     return %2
 *
 * A value is written as its id. The arrow of a composite node points to the values that its outputs stand for. The
 * functions of a loop or a branch follow their node, indented, and have ids of their own. Their parameters line up
 * with the node's inputs, with `_` for one that the function does not read. */
#ifndef GTAPE_GRAPH_PRINT_H
#define GTAPE_GRAPH_PRINT_H

#include "graph/graph.h"

/* With `outputs`, prints only the nodes that those depend on, and the checks that run whether or not anything reads
 * them. With NULL, prints every node. */
void graph_print(Text *text, const Graph *g, const Values *outputs);

#endif
