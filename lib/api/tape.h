/* Tells the tapes that are recording about what happens. A tape sees only the trace that it was started in, or only
 * what is outside all traces. */
#ifndef GTAPE_API_TAPE_H
#define GTAPE_API_TAPE_H

#include "api/operation.h"

/* Says that a variable is about to be read, so that tapes which watch variables begin to follow it. */
void tapes_notice(gtape_context *context, gtape_tensor *variable);

void tapes_record(gtape_context *context, Operation *operation);

/* Stops the tapes that were started in the open trace. */
void tapes_leave_trace(gtape_context *context);

#endif
