/* Liveness analysis for a loop or a branch: which of its inputs and results the needed outputs depend on. The others
 * are never computed. */
#ifndef GTAPE_RUNTIME_LIVENESS_H
#define GTAPE_RUNTIME_LIVENESS_H

#include "graph/flow.h"

typedef struct Liveness {
    bool *inputs;
    bool *results; /* These are the results of a loop's body, or of every function of a branch. */
} Liveness;

Liveness flow_liveness(Arena *arena, const Node *n, const bool *needed_outputs);

#endif
