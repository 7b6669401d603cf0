/* Applies NumPy's basic indexing, as in logits[:,281], to a value of a graph. */
#ifndef GTAPE_SESSION_INDEX_H
#define GTAPE_SESSION_INDEX_H

#include "graph/graph.h"

/* `index` is the text between the brackets: integers, slices, `...` and None. */
Value value_indexed(Graph *g, Value x, const char *index);

#endif
