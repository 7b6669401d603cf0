/* Checks the invariants of steps that the passes and the kernels rely on. A failure is a bug in gtape, never in a
 * model. `after` names the transformation that made the steps, for the message. */
#ifndef GTAPE_STEP_VERIFY_H
#define GTAPE_STEP_VERIFY_H

#include "step/layout.h"
#include "step/lowering.h"

/* Fails unless all of this holds, also inside batch tiles:
 * - Every view lies inside a buffer of `l`.
 * - Each step has the operands that step.h gives for its kind, and the code of each map is well formed and well typed.
 * - Inputs and constants are never written. Any other buffer is filled before its first read, and not written after it.
 * - Every output buffer is filled. */
void steps_verify(const Lowering *l, const char *after);

/* Fails unless every buffer lies, aligned, inside the layout, and no two buffers that are live together overlap. The
 * one exception is a map that writes in place over an input that it has finished with. The steps must be valid. */
void layout_verify(const Lowering *l, const MemoryLayout *layout, const char *after);

#endif
