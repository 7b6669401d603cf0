/* Turns what all rows share into stacks, where it meets a value that differs between them. */
#ifndef GTAPE_BATCHING_SPREAD_H
#define GTAPE_BATCHING_SPREAD_H

#include "batching/variation.h"

/* Returns a shared tensor as a stack of `count` rows, or a shared list as a list of such stacks. `like` says what the
 * list holds. */
Value spread_over_rows(Graph *g, Value shared, Value count, Variation like);

/* Returns the shape of a list's stacks for that of their rows, both as the list ops take them. */
Value element_sizes_of_stack(Graph *g, Value count, Value sizes);

#endif
