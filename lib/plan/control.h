/* Runs the nodes that stand between plans: loops, branches and list ops. */
#ifndef GTAPE_PLAN_CONTROL_H
#define GTAPE_PLAN_CONTROL_H

#include "graph/flow.h"
#include "plan/runtime.h"

typedef struct ControlStep {
    Arena *arena;
    Runtime *runtime;
    const Node *node;
    Datum **x; /* the caller fills these, and releases both after a run; NULL where one is not needed */
    Datum **y;
    struct Callee *callees; /* one for each of the node's functions */
    Datum **state;          /* of a loop: its inputs, with the carried ones as they are now */
    const bool *live_results;
} ControlStep;

ControlStep *control_step_new(Arena *arena, Runtime *runtime, const Node *n, const bool *needed_outputs);
void control_run(ControlStep *step);

void run_list_op(ControlStep *step);

Datum *datum_of_integer(Runtime *runtime, int64_t number);

#endif
