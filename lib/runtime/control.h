/* Runs the nodes that stand between plans: loops, branches and list ops. */
#ifndef GTAPE_RUNTIME_CONTROL_H
#define GTAPE_RUNTIME_CONTROL_H

#include "graph/flow.h"
#include "runtime/loop_matmuls.h"

/* A function of a loop or a branch, with its parameters and the results that matter, and their data in one call. */
typedef struct Call {
    const Node *node;
    struct Program *program; /* compiled at the first call */
    Values parameters;
    Values results;
    RuntimeTensor **arguments;
    RuntimeTensor **result_data;
} Call;

typedef struct ControlStep {
    Arena *arena;
    Runtime *runtime;
    const Node *node;
    RuntimeTensor **x; /* the caller fills these, and releases both after a run; NULL where one is not needed */
    RuntimeTensor **y;
    Call *calls;                     /* one for each of the node's functions */
    RuntimeTensor **state;           /* of a loop: its inputs, with the carried ones as they are now */
    bool *live_results;              /* that the functions must compute, which leaves out the totals */
    LoopMatmuls matmuls;             /* of a loop, and */
    RuntimeTensor **matmul_operands; /* what the latest iteration gave for them */
} ControlStep;

ControlStep *control_step_new(Arena *arena, Runtime *runtime, const Node *n, const bool *needed_outputs);
void control_run(ControlStep *step);

/* Lets go of what a failed run still holds. */
void control_recover(ControlStep *step);

void run_list_op(ControlStep *step);

RuntimeTensor *runtime_tensor_of_integer(Runtime *runtime, int64_t number);

#endif
