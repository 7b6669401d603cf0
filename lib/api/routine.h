/* A routine builds one operation into any graph: an op, a model, a trace or a gradient. So one definition serves to
 * compute it, to find its shapes, to differentiate it and to write it. */
#ifndef GTAPE_API_ROUTINE_H
#define GTAPE_API_ROUTINE_H

#include "api/object.h"
#include "api/seeding.h"
#include "autodiff/tape.h"
#include "model/export.h"

/* One building of a routine. */
typedef struct Use {
    Graph *graph;
    DrawSeries series;
    const Value *x;
    bool is_emitted;          /* The graph will be written to a file, and not run. */
    bool follows_trace;       /* the graph has all the operations that came before it in its trace */
    HashMap rules;            /* the caller's, by op */
    LabelledValues *upstream; /* if not NULL, upstream gradients can be fed, and are listed here */
    Value *y;
    bool *is_absent; /* an output that the caller sees as NULL; its value is zeros */
} Use;

typedef struct Routine Routine;
typedef void (*RoutineBuilder)(const Routine *routine, const Use *use);

/* The first field of each kind of routine. It never changes once it is interned. */
struct Routine {
    Object object;
    RoutineBuilder build;
    int output_count;
    int depth;
    Text key; /* the same for routines that build the same */
};

void *routine_new(gtape_context *context, size_t size, RoutineBuilder build, int output_count);
#define NEW_ROUTINE(context, Type, build, outputs) ((Type *)routine_new(context, sizeof(Type), build, outputs))

/* These add to the key. The routine keeps a part, which is returned. */
void routine_note(Routine *routine, int number);
Routine *routine_add_part(Routine *routine, Routine *part);

/* Adds the type, the shape and, if there is data, the elements. */
void key_add_tensor(Text *key, const Tensor *tensor);

/* Starts a use of a routine inside the building of another. `g` is the outer use's graph, or the body of a loop or a
 * branch in it. */
static inline Use use_within(const Use *outer, Graph *g, DrawSeries series) {
    return (Use){g, series, .is_emitted = outer->is_emitted};
}

/* Returns `use`, with its `y` and `is_absent`. Each output is a new value. */
Use routine_build(const Routine *routine, Use use);

/* Another name for a value, with a gradient of its own. */
Value renamed(Graph *g, Value value);

/* The same for an argument, which must fit what was declared. */
Value as_declared(Graph *g, Value value, const Tensor *declared);

TapeOptions tape_options_of(const Routine *routine);

#endif
