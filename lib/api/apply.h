/* Finds the op that a caller names. */
#ifndef GTAPE_API_APPLY_H
#define GTAPE_API_APPLY_H

#include "api/context.h"

/* Returns the op with this name. It fails, and suggests other names, unless a caller may use such an op. */
const Op *op_named(gtape_context *context, const char *name);

#endif
