/* Takes the derivatives at a singular point as the limits of those nearby, where the ops are regular.
 *
 * A limit replaces a number if it is the same from both sides along two random lines, and if the function and its lower
 * derivatives are continuous. Where the function has a true kink, its decisions are frozen, first those of the rules
 * and then all, and the limit is taken again. That gives TensorFlow's convention at the kink, and the truth about
 * whatever else is singular there. */
#ifndef GTAPE_SINGULAR_SETTLE_H
#define GTAPE_SINGULAR_SETTLE_H

#include "singular/probe.h"

/* The relative errors that are sought in a derivative, and that are still accepted. */
typedef struct Accuracy {
    double sought;
    double accepted;
} Accuracy;

typedef struct SingularPoint {
    Prober *prober;
    Probe probe; /* This probes the point itself, with nothing frozen. */
    Reading reading;
    const bool *is_isolated; /* For each site, whether it is singular at the point but not nearby. */
    Accuracy accuracy;
} SingularPoint;

/* The worst that became of any number, in rising order. One without a limit keeps the value that it had. */
typedef enum { SETTLED, KINKED, UNBOUNDED, UNSETTLED } Settlement;

/* Changes the derivatives, which start as the plain run's, to their limits. */
Settlement settle(Arena *arena, const SingularPoint *point, Tensor *const *derivatives);

#endif
