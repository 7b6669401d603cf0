/* A stage, compiled for inputs of given shapes: a flat array of steps over one arena. */
#ifndef GTAPE_RUNTIME_PLAN_H
#define GTAPE_RUNTIME_PLAN_H

#include "runtime/specialize.h"

typedef struct Plan Plan;

/* A plan that would pass the memory limit recomputes values instead of keeping them. Fails if that is not enough. */
Plan *plan_new(Arena *arena, const StageCall *call);

/* Sets each output to a new runtime tensor. */
void plan_run(Plan *plan, RuntimeTensor *const *inputs, RuntimeTensor **outputs);

#endif
