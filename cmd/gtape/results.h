/* Computes values and writes them, with timings and a profile if they are asked for. */
#ifndef GTAPE_CMD_RESULTS_H
#define GTAPE_CMD_RESULTS_H

#include "cmd/gtape/job.h"
#include "model/export.h"

/* --format, else what the extension of -o says, else FORMAT_UNSET. */
Format requested_format(const Invocation *call);

/* Fails if the sink is a terminal. */
void require_binary_sink(const Invocation *call);

void write_results(const Job *job, const LabelledValues *results);

#endif
