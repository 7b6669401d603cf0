/* Divides the needed part of a graph into stages, much as graph breaks do in torch.compile. Within a stage every shape
 * follows from the stage's inputs, so it can be planned as a whole. A shape that depends on computed data begins a new
 * stage. Control ops, host ops and row ops are interpreted instead of planned. They make up the stages with even
 * numbers, and all other nodes make up the odd ones. */
#ifndef GTAPE_RUNTIME_STAGES_H
#define GTAPE_RUNTIME_STAGES_H

#include "runtime/row_roles.h"

typedef struct StageInput {
    Value value;
    bool is_key;  /* Shapes depend on its value, so a plan serves only that value (a static argument). */
    bool is_last; /* Nothing reads it after this stage. */
    bool is_read; /* The stage reads its elements, and not only its shape. */
} StageInput;

typedef struct Stage {
    Nodes nodes; /* These are core nodes, in the order in which they run. */
    VECTOR(StageInput) inputs;
    Values outputs;
} Stage;

/* What staging finds out about a value. */
typedef struct Placement {
    Value source; /* The value is an alias of this one, or is this one. Only a source's other fields count. */
    int stage;    /* This stage computes it, or NO_STAGE for an input or a constant. */
    int slot;     /* This slot holds it between stages, or NO_SLOT if it never leaves its stage. */
    const Node *last_reader; /* Nothing needs its slot after this node. It is NULL for an output. */
    bool is_constant;        /* Its value is known, and no input of the program overrides that. */
    bool is_watched;
    bool is_needed;
    bool is_foreseen; /* It follows from shapes and constants alone, so planning can compute it. */
    bool must_fold;   /* A shape depends on it, so planning must compute it, however large it is. */
} Placement;

enum { NO_STAGE = -1, NO_SLOT = -1 };

typedef struct Staging {
    const Graph *graph;
    Placement *placements; /* This is indexed by value id. */
    VECTOR(Stage) stages;
    int slot_count; /* A program needs this many slots. Input i has slot i. */
    RowRoles rows;
} Staging;

/* Fails if an output needs a placeholder that is not among `inputs`. */
Staging stage_graph(Arena *arena, const Graph *graph, const Values *inputs, const Values *outputs);

/* Stages a function that runs in each iteration of a loop, and interprets the nodes that have a role in `rows`. */
Staging stage_function(Arena *arena, const Graph *graph, const Values *inputs, const Values *outputs, RowRoles rows);

/* Returns, for each output of a node, whether it is needed. */
bool *needed_outputs(Arena *arena, const Staging *staging, const Node *n);

static inline bool is_control_stage(int stage) {
    return stage % 2 == 0;
}

/* Stage 0 holds control ops only. */
static inline bool is_one_plan(const Staging *staging) {
    return staging->stages.count == 2 && staging->stages.items[0].nodes.count == 0;
}

static inline Placement *placement_of(const Staging *staging, Value value) {
    return &staging->placements[staging->placements[value->id].source->id];
}

#endif
