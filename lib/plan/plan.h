/* A stage, compiled for inputs of given shapes: a flat array of steps over one arena. */
#ifndef GTAPE_PLAN_PLAN_H
#define GTAPE_PLAN_PLAN_H

#include "plan/specialize.h"

typedef struct Plan Plan;

Plan *plan_new(Arena *arena, Runtime *runtime, const Stage *stage, LoweredStage lowered);

/* Sets each output to a new datum. */
void plan_run(Plan *plan, Datum *const *inputs, Datum **outputs);

#endif
