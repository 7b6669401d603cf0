/* The subcommands. Each writes its results to the sink, and fails on anything else. */
#ifndef GTAPE_CMD_COMMANDS_H
#define GTAPE_CMD_COMMANDS_H

#include "cmd/gtape/options.h"
#include "graph/graph.h"

typedef struct Invocation {
    Arena *arena;
    const Options *options;
    const Catalog *catalog;
    Sink *sink;
} Invocation;

void command_grad(const Invocation *call);
void command_run(const Invocation *call);
void command_info(const Invocation *call);
void command_ops(const Invocation *call);

/* How many names a note lists before it counts the rest. */
enum { NAMES_SHOWN = 8 };

/* A line on standard error. */
void note(const char *format, ...) PRINTF_LIKE(1);

#endif
