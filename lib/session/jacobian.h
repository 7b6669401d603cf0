/* Builds whole Jacobians and Hessians as values of a graph, for an emitted graph and for libgtape. Sizes that are
 * unknown stay so. If the tape has singularities, their sites are counted over all the rows. */
#ifndef GTAPE_SESSION_JACOBIAN_H
#define GTAPE_SESSION_JACOBIAN_H

#include "autodiff/tape.h"

/* Returns the Jacobian of the only target by each source. It has the axes of the target, and then the source's. */
Value *whole_jacobians(const Tape *tape);

/* Returns each source's own block of the Hessian, which has its axes twice. */
Value *whole_hessians(const Tape *tape, const Value *upstream);

#endif
