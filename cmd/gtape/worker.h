/* Does the work of one process of `gtape check`, and defines what that process and its parent say to each other.
 *
 * The parent sends a CheckAssignment. The worker answers with the text of its report, a zero byte and a CheckEnding.
 * Then it either exits, or sends the byte WORKER_IS_READY and waits for another assignment. */
#ifndef GTAPE_CMD_WORKER_H
#define GTAPE_CMD_WORKER_H

#include "cmd/gtape/check.h"

/* What all the workers of a batch have in common. */
typedef struct WorkerSetup {
    const Invocation *call;
    Report report;
    DeviceChoice device;
} WorkerSetup;

/* Whatever this points to must be older than the worker, which has it at the same address then. */
typedef struct CheckAssignment {
    const CheckTask *task;
    ReportGroup group;
    int sharers; /* This many workers share the threads and the memory. */
} CheckAssignment;

/* A check ends with the Status of its report, or else with one of these. */
typedef enum {
    ENDED_SHARE_TOO_SMALL = STATUS_COUNT, /* Its share of the memory was too small, so it will be run again alone. */
    ENDED_OUT_OF_MEMORY,                  /* It had no memory to finish its report. */
    ENDED_UNREPORTED,                     /* It could not finish its report for another reason. */
} CheckEnding;

enum { WORKER_IS_READY = 'R' };

/* Takes assignments from the socket `channel`. Only a worker that holds a sound GPU takes more than one, since a GPU is
 * slow to open, while a fresh process is cheap and isolates best. */
_Noreturn void worker_serve(const WorkerSetup *setup, int channel);

/* Reports a whole model as an error, also on standard error. */
Status report_model_error(const Report *report, ReportGroup model, const char *reason);

#endif
