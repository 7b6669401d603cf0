/* Keeps the gradient rules that a caller has registered for op types. */
#ifndef GTAPE_API_REGISTRY_H
#define GTAPE_API_REGISTRY_H

#include "api/operation.h"

/* Wraps a routine so that it is built with the rules that `op` has now, or with those of every op if `op` is NULL. The
 * tensors that the rules captured are appended to the inputs `x`. */
Routine *with_registered_rules(Routine *routine, const Op *op, Handles *x);

#endif
