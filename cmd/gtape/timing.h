/* Prints what --repeat and --profile have measured, on standard error. */
#ifndef GTAPE_CMD_TIMING_H
#define GTAPE_CMD_TIMING_H

#include "cmd/gtape/commands.h"
#include "session/compute.h"

/* It prints nothing unless one of those options is given. */
void print_timings(const Invocation *call, const ComputeResults *results);

#endif
