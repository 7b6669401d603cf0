/* The caller's rules, by op. */
#ifndef GTAPE_API_REGISTRY_H
#define GTAPE_API_REGISTRY_H

#include "api/operation.h"

/* The routine under the rules that `op` has now, or with NULL under those of every op. Appends what they captured to
 * the routine's inputs `x`. */
Routine *with_registered_rules(Routine *routine, const Op *op, Handles *x);

#endif
