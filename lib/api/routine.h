/* A routine builds one operation into any graph: an op, a model, a trace or a gradient. So one definition serves to
 * compute it, to find its shapes, to differentiate it and to write it. */
#ifndef GTAPE_API_ROUTINE_H
#define GTAPE_API_ROUTINE_H

#include "api/object.h"
#include "api/seeding.h"
#include "autodiff/tape.h"
#include "model/export.h"

/* This says how to build a routine into one graph, and receives its outputs. */
typedef struct RoutineUse {
    Graph *graph;
    OperationSeed random;
    const Value *x;
    bool is_emitted; /* The graph will be written to a file, and not run. */
    /* The graph already has all the operations that came before this one in its trace. */
    bool follows_trace;
    HashMap rules; /* It maps an op type to the caller's Rule for it. */
    /* Unless it is NULL, the upstream gradients are placeholders, which are added to it. */
    LabelledValues *upstream;
    Singularities *singularities; /* It is NULL unless the graph will be run. */
    Value *y;
    bool *is_absent; /* The caller sees an absent output as NULL, though in the graph it is zeros. */
} RoutineUse;

typedef struct Routine Routine;
typedef void (*RoutineBuilder)(const Routine *routine, const RoutineUse *use);

/* Each kind of routine has this as its first field. A routine never changes once it is interned. */
struct Routine {
    Object object;
    RoutineBuilder build;
    int output_count;
    int depth;
    Text key; /* Routines that build the same graph have the same key. */
};

void *routine_new(gtape_context *context, size_t size, RoutineBuilder build, int output_count);
#define NEW_ROUTINE(context, Type, build, outputs) ((Type *)routine_new(context, sizeof(Type), build, outputs))

/* These add to the key. The second also makes the routine keep `part`, and returns that. */
void routine_add_to_key(Routine *routine, int number);
Routine *routine_add_part(Routine *routine, Routine *part);

/* Adds a tensor's type and shape to a key, and its elements too if it has data. */
void key_add_tensor(Text *key, const Tensor *tensor);

/* Starts a use of a routine inside the building of another. `g` is the outer use's graph, or the body of a loop or a
 * branch in it. */
static inline RoutineUse use_within(const RoutineUse *outer, Graph *g, OperationSeed random) {
    return (RoutineUse){g, random, .is_emitted = outer->is_emitted,
                        .singularities = g == outer->graph ? outer->singularities : NULL};
}

/* Builds a routine, and returns `use` with `y` and `is_absent` filled in. Each output is a new value. */
RoutineUse routine_build(const Routine *routine, RoutineUse use);

/* Returns an Identity of a value, so that it has a gradient of its own. */
Value with_identity(Graph *g, Value value);

/* Does the same for an argument, which must fit the declared shape and takes on whatever more that says. */
Value as_declared(Graph *g, Value value, const Tensor *declared);

TapeOptions tape_options_of(const Routine *routine, const RoutineUse *use);

#endif
