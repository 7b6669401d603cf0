/* Writes a session's values, or its graph, in the format that the options ask for. */
#ifndef GTAPE_CMD_RESULTS_H
#define GTAPE_CMD_RESULTS_H

#include "cmd/gtape/commands.h"
#include "session/build.h"

/* Returns --format, or else the format that the extension of -o names, or else FORMAT_UNSET. */
Format requested_format(const Invocation *call);

static inline bool is_graph_format(Format format) {
    return format >= FORMAT_PB;
}

/* Computes the results and writes them. A format that cannot hold them is refused before anything is computed. */
void write_values(const Invocation *call, const Session *session);

/* Without a format, it writes text to a terminal and binary to anything else. */
void write_graph(const Invocation *call, const Session *session);

#endif
