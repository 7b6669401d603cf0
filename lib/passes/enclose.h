/* Makes one STEP_BATCH_TILES of a run of steps. */
#ifndef GTAPE_PASSES_ENCLOSE_H
#define GTAPE_PASSES_ENCLOSE_H

#include "step/lowering.h"

/* Adds that step to `l`, and after it the sums over its slices. `uses` counts, by buffer, the operands in the whole
 * plan that view it: what only the run uses needs room for one slice. */
void enclose_run(Lowering *l, const Steps *run, int count, const int *uses);

#endif
