/* Divides the needed part of a graph into stages. Within a stage every shape follows from the stage's inputs, so it
 * can be planned whole. A shape that depends on computed data begins a new stage. Control ops are not planned: they
 * have the even stages, and the rest have the odd ones. */
#ifndef GTAPE_RUNTIME_STAGES_H
#define GTAPE_RUNTIME_STAGES_H

#include "graph/graph.h"

typedef struct StageInput {
    Value value;
    bool is_key;  /* shapes depend on its value, so a plan serves that value only */
    bool is_last; /* nothing reads it after this stage */
} StageInput;

typedef struct Stage {
    Nodes nodes; /* core nodes, in order */
    VECTOR(StageInput) inputs;
    Values outputs;
} Stage;

/* What staging finds out about a value. */
typedef struct Placement {
    Value source;     /* the value that it stands for; the fields below are kept there */
    int stage;        /* that computes it, or NO_STAGE */
    int slot;         /* where it waits between stages, or NO_SLOT */
    bool is_constant; /* `known`, and to be trusted */
    bool is_watched;
    bool is_needed;
    bool is_foreseen; /* follows from shapes and constants alone */
    bool must_fold;   /* a shape depends on it */
} Placement;

enum { NO_STAGE = -1, NO_SLOT = -1 };

typedef struct Staging {
    const Graph *graph;
    Placement *placements; /* by a value's id */
    VECTOR(Stage) stages;
    int slot_count; /* input i has slot i */
} Staging;

/* Fails if an output needs a placeholder that is not among `inputs`. */
Staging stage_graph(Arena *arena, const Graph *graph, const Values *inputs, const Values *outputs);

/* For each output of a node, whether it is needed. */
bool *needed_outputs(Arena *arena, const Staging *staging, const Node *n);

static inline bool is_control_stage(int stage) {
    return stage % 2 == 0;
}

static inline Placement *placement_of(const Staging *staging, Value value) {
    return &staging->placements[staging->placements[value->id].source->id];
}

#endif
