/* Rebuilds a stage for inputs of known shapes: folds constants, merges equal nodes, simplifies, and lowers to steps. */
#ifndef GTAPE_PLAN_SPECIALIZE_H
#define GTAPE_PLAN_SPECIALIZE_H

#include "plan/runtime.h"
#include "plan/stages.h"

typedef struct LoweredStage {
    Lowering lowering;
    Buffer **inputs; /* NULL for an input whose value is part of the plan */
    View *outputs;   /* each the whole of a buffer of its own */
} LoweredStage;

/* `rebuilt` is working space with an entry for each value of the staged graph. */
LoweredStage specialize_stage(Arena *arena, const Staging *staging, const Stage *stage, Datum *const *inputs,
                              PlanStyle style, Value *rebuilt);

#endif
