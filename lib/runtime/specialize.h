/* Rebuilds a stage for inputs of known shapes: folds constants, merges equal nodes, simplifies, and lowers to steps. */
#ifndef GTAPE_RUNTIME_SPECIALIZE_H
#define GTAPE_RUNTIME_SPECIALIZE_H

#include "runtime/runtime.h"
#include "runtime/stages.h"

/* A stage, and the inputs that it is to be planned for. */
typedef struct StageCall {
    const Staging *staging;
    const Stage *stage;
    RuntimeTensor *const *inputs;
    Runtime *runtime;
    bool is_nested; /* The stage belongs to a function of a loop or a branch, so more work follows it. */
    Value *rebuilt; /* working space, with an entry for each value of the staged graph */
} StageCall;

typedef struct LoweredStage {
    Lowering lowering;
    Buffer **inputs;      /* NULL for an input whose value is part of the plan */
    View *outputs;        /* each the whole of a buffer of its own */
    const Tensor **known; /* for each output, its value if that was folded */
} LoweredStage;

/* One with no steps yet. */
LoweredStage lowered_stage_new(Arena *arena, const StageCall *call);

LoweredStage specialize_stage(Arena *arena, const StageCall *call);

#endif
