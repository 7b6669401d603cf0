/* A loop may carry a total that it only adds products to, as it does a weight's gradient. Where the factors have few
 * rows, each such product costs a pass over the total for little arithmetic. So the rows of many trips are collected,
 * and multiplied at once: a₁ᵀb₁ + a₂ᵀb₂ is [a₁; a₂]ᵀ[b₁; b₂]. */
#ifndef GTAPE_RUNTIME_LOOP_MATMULS_H
#define GTAPE_RUNTIME_LOOP_MATMULS_H

#include "graph/flow.h"
#include "runtime/runtime.h"

typedef struct Totals {
    Runtime *runtime;
    VECTOR(struct Term *) terms;
    Values factors; /* two for each term, which the body must give in the place of the totals */
} Totals;

/* Finds the totals among the `live` results of a loop's body, and unmarks them. */
Totals totals_find(Arena *arena, Runtime *runtime, const Node *loop, bool *live);

/* Takes in one trip's `factors`. The totals in the loop's `state` lag behind until they are settled. */
void totals_add(const Totals *totals, Datum *const *factors, Datum **state);
void totals_settle(const Totals *totals, Datum **state);

/* Lets go of what a failed run still holds. */
void totals_recover(const Totals *totals);

#endif
