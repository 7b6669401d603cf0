/* Batches the matmuls that a loop accumulates, as the backward loop of an RNN does for a weight's gradient. When the
 * operands have few rows, each such matmul makes a pass over the accumulator for little arithmetic. So the rows of many
 * iterations are collected, and multiplied at once: a₁ᵀb₁ + a₂ᵀb₂ is [a₁; a₂]ᵀ[b₁; b₂]. */
#ifndef GTAPE_RUNTIME_LOOP_MATMULS_H
#define GTAPE_RUNTIME_LOOP_MATMULS_H

#include "graph/flow.h"
#include "runtime/runtime.h"

typedef struct LoopMatmuls {
    Runtime *runtime;
    VECTOR(struct LoopMatmul *) terms;
    Values matmul_operands; /* There are two for each matmul. The body returns them instead of the accumulators. */
} LoopMatmuls;

/* Finds the accumulators among the `live` results of a loop's body, and clears their marks, so that the body does not
 * compute them. */
LoopMatmuls loop_matmuls_find(Arena *arena, Runtime *runtime, const Node *loop, bool *live);

/* Collects one iteration's operands. The accumulators in the loop's `state` lag behind until `loop_matmuls_settle`. */
void loop_matmuls_add(const LoopMatmuls *matmuls, RuntimeTensor *const *matmul_operands, RuntimeTensor **state);
void loop_matmuls_settle(const LoopMatmuls *matmuls, RuntimeTensor **state);

/* Releases what a failed run still holds. */
void loop_matmuls_recover(const LoopMatmuls *matmuls);

#endif
