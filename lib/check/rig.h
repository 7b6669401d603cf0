/* Computes any values of a graph on its feeds, also with one tensor moved from where the feeds put it. */
#ifndef GTAPE_CHECK_RIG_H
#define GTAPE_CHECK_RIG_H

#include "plan/hold.h"
#include "plan/program.h"

typedef struct Rig {
    Graph *graph;
    Runtime *runtime;
    Values inputs;
    Tensors values; /* one for each input */
} Rig;

/* One to which inputs can be added. */
Rig rig_copy(const Rig *rig, Arena *arena);

/* Copies of the values, which last as long as `arena`. */
const Tensor **rig_compute(const Rig *rig, Arena *arena, Values outputs);
const Tensor *rig_compute_one(const Rig *rig, Arena *arena, Value output);

/* A rig on which these values are inputs too, so that nothing before them is computed again. */
Rig rig_cut_at(const Rig *rig, Arena *arena, Values cuts);

typedef struct Probe Probe;

Probe *probe_new(const Rig *rig, Arena *arena, Value moved, Values outputs);

/* Copies of the outputs with the moved tensor at `place`. NULL if the graph cannot be computed there; the context's
 * message then says why. A lack of memory says nothing of the place, and is a failure. `holds` may be NULL. */
const Tensor **probe_at(Probe *probe, Arena *arena, const Tensor *place, Holds *holds);

static inline Values value_span(const Value *values, int count) {
    return (Values){(Value *)values, count, count};
}

#endif
