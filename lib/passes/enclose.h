/* The rewrite behind batch tiling: it turns a run of steps into one STEP_BATCH_TILES. */
#ifndef GTAPE_PASSES_ENCLOSE_H
#define GTAPE_PASSES_ENCLOSE_H

#include "step/lowering.h"

/* Appends the step for `count` tiles to `l`, followed by the steps that add up partial sums. For each buffer, `uses`
 * counts the operands in the whole plan that view it. A buffer that only the run uses shrinks to the size of one
 * tile. */
void enclose_run(Lowering *l, const Steps *run, int count, const int *uses);

#endif
