/* Which parts of a loop or a branch matter. */
#ifndef GTAPE_RUNTIME_LIVENESS_H
#define GTAPE_RUNTIME_LIVENESS_H

#include "graph/flow.h"

typedef struct Liveness {
    bool *inputs;
    bool *results; /* of a loop's body, or of every branch */
} Liveness;

Liveness flow_liveness(Arena *arena, const Node *n, const bool *needed_outputs);

#endif
