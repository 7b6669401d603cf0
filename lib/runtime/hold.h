/* Freezes the outputs of StopGradient at their values in one recorded run, iteration by iteration. Finite differences
 * then see the same function that the differentiator does, in which those values are constants. */
#ifndef GTAPE_RUNTIME_HOLD_H
#define GTAPE_RUNTIME_HOLD_H

#include "runtime/control.h"

typedef struct Holds {
    Arena *arena;
    bool is_recording;
    HashMap tensors; /* The recorded values are found by node and iteration. */
} Holds;

/* Passes its input on, unless the runtime's holds have a value for this node and iteration. */
void run_hold(ControlStep *step);

#endif
