/* Computes any values of a graph on its feeds, also with some tensors moved from where the feeds put them. */
#ifndef GTAPE_CHECK_EVALUATOR_H
#define GTAPE_CHECK_EVALUATOR_H

#include "runtime/hold.h"
#include "runtime/program.h"

typedef struct Rig {
    Graph *graph;
    Runtime *runtime;
    Values inputs;
    Tensors values;                /* one for each input */
    struct ProgramCache *programs; /* NULL if every computation is planned afresh */
} Rig;

/* One to which inputs can be added. */
Rig rig_copy(const Rig *rig, Arena *arena);

/* One that keeps its latest programs, and shares them with its copies. */
Rig rig_caching(const Rig *rig, Arena *arena);

/* One on which these values are inputs, set to these tensors. */
Rig rig_with(const Rig *rig, Arena *arena, Values inputs, const Tensor *const *tensors);

/* The same, with the tensors that the values have now, so that nothing before them is computed again. */
Rig rig_cut_at(const Rig *rig, Arena *arena, Values cuts);

/* What an input is set to; NULL for any other value. */
const Tensor *rig_input(const Rig *rig, Value value);

/* Copies of the values, which last as long as `arena`. */
const Tensor **rig_compute(const Rig *rig, Arena *arena, Values outputs);
const Tensor *rig_compute_one(const Rig *rig, Arena *arena, Value output);

/* The same, but NULL if the graph cannot be computed on these inputs; the context's message then says why. A lack of
 * memory or a broken device says nothing of the inputs, and is a failure. `holds` may be NULL. */
const Tensor **rig_try(const Rig *rig, Arena *arena, Values outputs, Holds *holds);

static inline Values value_span(const Value *values, int count) {
    return (Values){(Value *)values, count, count};
}

#endif
