/* Keeps stopped values as they were in one run, iteration by iteration, so that finite differences see the function
 * whose derivative the tape takes. */
#ifndef GTAPE_RUNTIME_HOLD_H
#define GTAPE_RUNTIME_HOLD_H

#include "runtime/control.h"

typedef struct Holds {
    Arena *arena;
    bool is_recording;
    HashMap tensors; /* by node and iteration */
} Holds;

/* Passes its input on, unless the runtime's holds have a value for this node and iteration. */
void run_hold(ControlStep *step);

#endif
