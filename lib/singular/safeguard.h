/* A safeguard makes the derivatives that a program computes right at singular points. The program also counts the
 * operands that stand at its sites. Only if there are any does the safeguard take a closer look:
 *
 * 1. If a NaN came through a matrix product, the run is repeated with the zero rule in those too.
 * 2. The sites are counted again at a point nearby. What is singular there too is so by construction, as the distance
 *    of a point to itself is, and the zero rule is right about it.
 * 3. The run is repeated in float64, which settles an underflow or a near tie of narrower floats.
 * 4. The derivatives are taken as limits (settle.h). */
#ifndef GTAPE_SINGULAR_SAFEGUARD_H
#define GTAPE_SINGULAR_SAFEGUARD_H

#include "autodiff/singularities.h"
#include "runtime/runtime.h"

typedef struct Safeguard Safeguard;

/* Appends to `outputs` what the program must also compute. The result is NULL if `singularities` is, or if nothing in
 * these outputs can go wrong. The graph must not change afterwards, except by gaining nodes. */
Safeguard *safeguard_new(Arena *arena, Runtime *runtime, const Singularities *singularities, const Values *inputs,
                         Values *outputs);

/* Takes the program's inputs and results, and returns the true results, which last until the next review. It fails,
 * naming the node, if it cannot establish them. A NULL safeguard returns the results as they are. */
const Tensor *const *safeguard_review(Safeguard *safeguard, const Tensor *const *inputs, const Tensor *const *results);

/* Returns for each site its alarm, or its count if it has none. If these are all zero and the derivatives are finite, a
 * review would change nothing. */
Values safeguard_counts(const Safeguard *safeguard);

/* Tells whether the latest review doubted the program's derivatives, and took others in their place. */
bool safeguard_intervened(const Safeguard *safeguard);

/* Returns the relative error that the latest review allowed its limits, or 0 if it met no singular point. */
double safeguard_error(const Safeguard *safeguard);

#endif
