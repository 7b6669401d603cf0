/* Derivatives made of one or more reverse walks. One that vanishes is zeros, never NULL. */
#ifndef GTAPE_AUTODIFF_DERIVATIVES_H
#define GTAPE_AUTODIFF_DERIVATIVES_H

#include "autodiff/tape.h"

/* For each source: its gradient, then the gradient of that gradient's sum, `order` times in all. */
Value *derive_gradients(const Tape *tape, const Value *upstream, int order);

/* For each target, its change along the sources' tangents. A tangent may be NULL. */
Value *derive_jvp(const Tape *tape, const Value *tangents);

/* For each source, the change of its gradient along the tangents. */
Value *derive_hvp(const Tape *tape, const Value *upstream, const Value *tangents);

/* Zeros shaped like `x`, with a one at the element whose number in C order is the int64 scalar `position`. */
Value unit_like(Graph *g, Value x, Value position);

#endif
