/* Duplicates what some values need of a graph, with its assertions. Nothing is inferred or folded again. A transform
 * can then add nodes to the duplicate, even assertions, and the programs of the original never meet them. */
#ifndef GTAPE_GRAPH_DUPLICATE_H
#define GTAPE_GRAPH_DUPLICATE_H

#include "graph/graph.h"

typedef struct Duplicate {
    const Graph *original; /* It must outlive the duplicate, which borrows its shapes, attributes and constants. */
    Graph *graph;
    /* By the id of an original value, this is the value that stands for it. Before `duplicate_nodes`, the caller may
     * set the entry of a placeholder to a value of its own. */
    Value *copies;
    bool *is_kept;
} Duplicate;

/* Starts a duplicate, whose graph has the original's settings and no nodes. */
Duplicate duplicate_new(Arena *arena, const Graph *original);

/* Asks for copies of these values, which `duplicate_nodes` then makes. */
void duplicate_keep(const Duplicate *d, Values originals);
void duplicate_nodes(const Duplicate *d);

/* Returns the copies of some values. */
Values duplicate_values(const Duplicate *d, Values originals);

#endif
