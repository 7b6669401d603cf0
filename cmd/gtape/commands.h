/* The subcommands. Each writes its results to the sink, and fails on anything else. */
#ifndef GTAPE_CMD_COMMANDS_H
#define GTAPE_CMD_COMMANDS_H

#include "cmd/gtape/notes.h"
#include "cmd/gtape/options.h"

/* As diff(1) has them. */
typedef enum { EXIT_FINE, EXIT_DIFFERENT, EXIT_NO_ANSWER } ExitStatus;

typedef struct Outcome {
    ExitStatus status;     /* once the results are written */
    ExitStatus on_failure; /* else */
} Outcome;

typedef struct Invocation {
    Arena *arena;
    const Options *options;
    const Catalog *catalog;
    Sink *sink;
    Outcome *outcome;
} Invocation;

void command_grad(const Invocation *call);
void command_run(const Invocation *call);
void command_check(const Invocation *call);
void command_diff(const Invocation *call);
void command_info(const Invocation *call);
void command_ops(const Invocation *call);

#endif
