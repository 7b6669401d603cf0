/* A plan is a stage compiled for inputs of given shapes: a flat array of prepared steps over one arena of scratch
 * memory. */
#ifndef GTAPE_RUNTIME_PLAN_H
#define GTAPE_RUNTIME_PLAN_H

#include "runtime/specialize.h"

typedef struct Plan Plan;

/* Compiles a stage. If the plan would exceed the memory limit, it rematerializes values instead of keeping them, and
 * fails if that is not enough. */
Plan *plan_new(Arena *arena, const StageCall *call);

/* Sets each output to a new runtime tensor. */
void plan_run(Plan *plan, RuntimeTensor *const *inputs, RuntimeTensor **outputs);

#endif
