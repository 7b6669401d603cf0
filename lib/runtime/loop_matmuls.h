/* A loop may carry a total that it only adds products to, as it does a weight's gradient. Where the factors have few
 * rows, each such product costs a pass over the total for little arithmetic. So the rows of many iterations are
 * collected, and multiplied at once: a₁ᵀb₁ + a₂ᵀb₂ is [a₁; a₂]ᵀ[b₁; b₂]. */
#ifndef GTAPE_RUNTIME_LOOP_MATMULS_H
#define GTAPE_RUNTIME_LOOP_MATMULS_H

#include "graph/flow.h"
#include "runtime/runtime.h"

typedef struct LoopMatmuls {
    Runtime *runtime;
    VECTOR(struct LoopMatmul *) terms;
    Values matmul_operands; /* two for each term, which the body must give in the place of the totals */
} LoopMatmuls;

/* Finds the totals among the `live` results of a loop's body, and unmarks them. */
LoopMatmuls loop_matmuls_find(Arena *arena, Runtime *runtime, const Node *loop, bool *live);

/* Takes in one iteration's `factors`. The totals in the loop's `state` lag behind until they are settled. */
void loop_matmuls_add(const LoopMatmuls *matmuls, RuntimeTensor *const *matmul_operands, RuntimeTensor **state);
void loop_matmuls_settle(const LoopMatmuls *matmuls, RuntimeTensor **state);

/* Lets go of what a failed run still holds. */
void loop_matmuls_recover(const LoopMatmuls *matmuls);

#endif
