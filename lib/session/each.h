/* Computes the results for each row of the files, in blocks where that gives what single rows would. */
#ifndef GTAPE_SESSION_EACH_H
#define GTAPE_SESSION_EACH_H

#include "session/compute.h"
#include "session/group_program.h"

typedef struct EachRun EachRun;

/* `programs` has one for each group of the session's results. */
EachRun *each_new(SessionRun *run, GroupProgram *const *programs, const ComputeOptions *options);

/* Passes over the rows once. */
void each_run(EachRun *each);

/* Sets the results to the stacks, sums or means of the latest pass. */
void each_finish(const EachRun *each, ComputeResults *results);

#endif
