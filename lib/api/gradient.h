/* The gradient of recorded operations is one more operation, which reads their inputs and outputs. An outer tape
 * records it like any other, and that is how higher orders come about. */
#ifndef GTAPE_API_GRADIENT_H
#define GTAPE_API_GRADIENT_H

#include "api/operation.h"

typedef enum { KIND_GRADIENT, KIND_JACOBIAN, KIND_HESSIAN } GradientKind;

/* An entry is NULL for a target or a source that takes no part, and for an upstream gradient of ones. */
typedef struct GradientRequest {
    Operations operations;
    Handles targets;
    Handles sources;
    Handles upstream;
    GradientKind kind; /* A Jacobian or a Hessian has one target. */
} GradientRequest;

/* Reads a caller's upstream gradients, and fails unless each has the type and shape of its target. */
Handles upstream_read(gtape_context *context, gtape_tensor *const *targets, gtape_tensor *const *upstream, int count);

/* Returns the gradient for each source, or NULL for one that is not connected to the targets. */
gtape_tensor **apply_gradient(gtape_context *context, const GradientRequest *request);

#endif
