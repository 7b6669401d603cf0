/* The gradient of recorded operations is one more operation. It reads their inputs and outputs, so an outer tape
 * records it like any other, and that gives every order. */
#ifndef GTAPE_API_GRADIENT_H
#define GTAPE_API_GRADIENT_H

#include "api/operation.h"

/* Any entry may be NULL: a target or source that takes no part, or an upstream gradient of ones. */
typedef struct GradientRequest {
    Operations operations;
    Handles targets;
    Handles sources;
    Handles upstream;
} GradientRequest;

/* A caller's upstream gradients, which must fit the targets. */
Handles upstream_read(gtape_context *context, gtape_tensor *const *targets, gtape_tensor *const *upstream, int count);

/* For each source, its gradient or NULL. */
gtape_tensor **gradient_operate(gtape_context *context, const GradientRequest *request);

#endif
