/* Writes values and graphs in the format that is asked for. */
#ifndef GTAPE_CMD_RESULTS_H
#define GTAPE_CMD_RESULTS_H

#include "cmd/gtape/compute.h"

/* --format, else what the extension of -o says, else FORMAT_UNSET. */
Format requested_format(const Invocation *call);

static inline bool is_graph_format(Format format) {
    return format >= FORMAT_PB;
}

void write_results(const Job *job, const Parts *parts);
void write_graph(const Job *job, const Export *request);

#endif
