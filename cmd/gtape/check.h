/* Declares what the files of `gtape check` share: the list of checks, and the check of one model. */
#ifndef GTAPE_CMD_CHECK_H
#define GTAPE_CMD_CHECK_H

#include "check/report.h"
#include "cmd/gtape/commands.h"

/* One model to check, with the options that it is checked under. */
typedef struct CheckTask {
    const char *model;
    const Options *options;
} CheckTask;

typedef VECTOR(CheckTask) CheckTasks;

/* Lists the checks that the command line asks for, with its globs and suites expanded. */
CheckTasks list_checks(const Invocation *call);

/* Checks one model under the invocation's options. `kept_device` may be NULL, as in a Request. */
ReportLines check_model(const Invocation *call, const char *path, KeptDevice *kept_device);

/* Reads the words of --require. `place` says where they are written, for messages. */
Requirements parse_requirements(Arena *arena, const Strings *words, const char *place);

#endif
