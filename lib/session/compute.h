/* Runs the graph of a session, and returns its results as tensors. */
#ifndef GTAPE_SESSION_COMPUTE_H
#define GTAPE_SESSION_COMPUTE_H

#include "session/accumulator.h"
#include "session/session.h"

typedef struct ComputeOptions {
    int64_t runs;         /* Everything is computed this many times, for timing, and at least once. */
    bool profiles;        /* The cost of each node is measured. */
    bool checks_numerics; /* A result that is not finite is a failure, which names the node where that began. */

    /* The rest matter only if the request has `rows`. */
    int64_t first_row, end_row; /* These bound the rows to compute, so that processes can share the work. */
    RowDestination destination;
} ComputeOptions;

typedef struct ComputeResults {
    NamedTensors tensors;
    bool is_written;          /* The destination has them already. */
    double first_run_seconds; /* This includes the planning. */
    double later_run_seconds; /* This is the total of all other runs. */
    Costs costs;              /* Under `profiles`, what each node took in all runs together. */
    int64_t scratch_bytes;
    int64_t result_bytes;
} ComputeResults;

/* The session comes from session_build, and its goal is GOAL_VALUES. */
ComputeResults session_compute(const Session *session, const ComputeOptions *options);

#endif
