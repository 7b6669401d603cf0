#ifndef GTAPE_API_APPLY_H
#define GTAPE_API_APPLY_H

#include "api/context.h"

/* Fails, with near names, unless the catalog has an op that a caller may use. */
const Op *op_named(gtape_context *context, const char *name);

#endif
