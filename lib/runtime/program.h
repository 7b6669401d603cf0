/* Computes chosen values of a graph, as often as asked. Each stage is planned when it first meets a set of shapes. */
#ifndef GTAPE_RUNTIME_PROGRAM_H
#define GTAPE_RUNTIME_PROGRAM_H

#include "graph/graph.h"
#include "runtime/runtime.h"

typedef struct Program Program;

/* The graph must outlive the program. */
Program *program_new(Arena *arena, Runtime *runtime, const Graph *graph, const Values *inputs, const Values *outputs);

/* Makes a program that a loop or a branch calls. The planner then knows that its results are not the final ones. */
Program *program_new_nested(Arena *arena, Runtime *runtime, const Graph *graph, const Values *inputs,
                            const Values *outputs);

/* The results, one for each output, last until the next run. */
const Tensor *const *program_run(Program *program, const Tensor *const *inputs);

/* Lets other programs have the memory of the latest results. */
void program_release_results(Program *program);

/* Lets go of what a failed run still holds. The next run does so itself. */
void program_recover(Program *program);

/* A run on counted tensors and lists. An input that is not needed may be NULL. The caller holds the outputs. */
void program_execute(Program *program, RuntimeTensor *const *inputs, RuntimeTensor **outputs);

#endif
