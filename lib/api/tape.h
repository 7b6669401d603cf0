/* What the tapes that are recording get to see. A tape sees only the trace that it was started in, if any. */
#ifndef GTAPE_API_TAPE_H
#define GTAPE_API_TAPE_H

#include "api/operation.h"

/* A variable is about to be read. */
void tapes_notice(gtape_context *context, gtape_tensor *variable);

void tapes_record(gtape_context *context, Operation *operation);

/* Stops those that were started in the open trace. */
void tapes_leave_trace(gtape_context *context);

#endif
