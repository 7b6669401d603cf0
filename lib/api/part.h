/* The routine for a part of a model, which is what gtape_prepare makes. */
#ifndef GTAPE_API_PART_H
#define GTAPE_API_PART_H

#include "api/routine.h"
#include "session/subgraph.h"

/* It takes the subgraph's inputs and then its variables, and gives the outputs and then the gradients. */
typedef struct ModelRoutine {
    Routine routine;
    Subgraph subgraph;
    VECTOR(Tensor) declared; /* The type and the shape of each tensor that it takes. */
} ModelRoutine;

void build_model_part(const Routine *routine, const RoutineUse *use);

#endif
