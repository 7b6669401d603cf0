/* The passes from lowered steps to a schedule, in the order in which they run. */
#ifndef GTAPE_PLAN_PASSES_H
#define GTAPE_PLAN_PASSES_H

#include "step/lowering.h"

/* Drops the steps that no output and no requirement depends on. */
void prune_steps(Lowering *l);

/* Computes a map inside the maps that read it, if it has one reader or costs less than a store. */
void inline_maps(Lowering *l);

/* Joins maps of one shape that share operands into one pass over memory. */
void group_maps(Lowering *l);

/* Gives every scratch buffer an offset in one arena, by the buffer's id, and returns the arena's size. */
int64_t place_buffers(const Lowering *l, int64_t *offsets);

#endif
