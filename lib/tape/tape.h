/* The reverse walk. It builds gradients as more nodes of the same graph, and never touches a number. */
#ifndef GTAPE_TAPE_TAPE_H
#define GTAPE_TAPE_TAPE_H

#include "graph/graph.h"

/* What is differentiated, and by what. */
typedef struct Tape {
    Graph *graph;
    Values targets;
    Values sources;
    Values held; /* treated as constants */
} Tape;

/* For each source, the gradient of the targets under `upstream`, or NULL where none arrives. An upstream gradient
 * may be NULL too. */
Value *tape_gradients(const Tape *tape, const Value *upstream);

/* For each source, whether a path that carries gradients leads from it to a target. */
bool *tape_connections(const Tape *tape);

/* A node that stops the gradient on its way to an unconnected source; NULL if no path joins them at all. */
const Node *tape_find_cut(const Tape *tape, Value source);

#endif
