/* The parts of `gtape check`. */
#ifndef GTAPE_CMD_CHECK_H
#define GTAPE_CMD_CHECK_H

#include "check/report.h"
#include "cmd/gtape/commands.h"

/* One model, with the options that it is checked under. */
typedef struct CheckOrder {
    const char *model;
    const Options *options;
} CheckOrder;

typedef VECTOR(CheckOrder) CheckOrders;

/* The command line's models, with its globs and suites expanded. */
CheckOrders list_checks(const Invocation *call);

/* Checks one model under the invocation's options. */
ReportLines check_model(const Invocation *call, const char *path);

/* `place` is where the words stand, for a message. */
Requirements parse_requirements(Arena *arena, const Strings *words, const char *place);

#endif
