/* Gradients of any order, Jacobian-vector products (JVP) and Hessian-vector products (HVP), all built from reverse
 * mode. A derivative that vanishes is returned as zeros, never as NULL. */
#ifndef GTAPE_AUTODIFF_DERIVATIVES_H
#define GTAPE_AUTODIFF_DERIVATIVES_H

#include "autodiff/tape.h"

/* Returns the gradient for each source. Each further order is the gradient of the sum of the one before. */
Value *derive_gradients(const Tape *tape, const Value *upstream, int order);

/* Returns, for each target, its directional derivative along the tangents of the sources. A tangent may be NULL. */
Value *derive_jvp(const Tape *tape, const Value *tangents);

/* Returns, for each source, the directional derivative of its gradient along the tangents. */
Value *derive_hvp(const Tape *tape, const Value *upstream, const Value *tangents);

/* Returns a one-hot tensor shaped like `x`. The int64 scalar `position` is the index of the one in C order. */
Value unit_like(Graph *g, Value x, Value position);

#endif
