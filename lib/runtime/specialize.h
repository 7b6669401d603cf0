/* Specialization copies a stage into a graph of its own, for inputs of known shapes. On the way it folds constants,
 * merges equal nodes (CSE) and simplifies. It then lowers that graph to steps. */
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
    bool is_nested;   /* The stage belongs to a function of a loop or a branch, so more work follows it. */
    Value *rebuilt;   /* This is working space, with an entry for each value of the staged graph. */
    bool may_forward; /* An output may be an input in another shape, instead of a copy of it. */
} StageCall;

/* An output that has the elements of one of the stage's inputs, in their order. */
typedef struct Forwarded {
    int input;
    const Shape *shape; /* This is NULL for an output that the steps compute. */
} Forwarded;

typedef struct LoweredStage {
    Lowering lowering;
    Buffer **inputs;      /* An entry is NULL for an input that is a key, whose value is part of the plan. */
    View *outputs;        /* Each output is the whole of a buffer of its own. */
    const Tensor **known; /* For each output, this is its value if that was folded, and else NULL. */
    Forwarded *forwarded; /* There is one for each output. A forwarded output has an empty buffer. */
} LoweredStage;

/* Returns a lowered stage that has no steps yet. */
LoweredStage lowered_stage_new(Arena *arena, const StageCall *call);

LoweredStage specialize_stage(Arena *arena, const StageCall *call);

#endif
