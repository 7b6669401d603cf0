/* Attention in blocks: the steps from the products that make scores, through a softmax or its gradient, to the products
 * that sum the scores away. They run for one head and one block of queries at a time, so the scores are never whole. */
#ifndef GTAPE_STEP_ATTENTION_H
#define GTAPE_STEP_ATTENTION_H

#include "step/layout.h"
#include "step/lowering.h"

/* What the last two axes of an operand are. The axes before them count the heads, of all samples together. */
typedef enum {
    PER_SCORE, /* An input [keys, queries] of the maps, such as a mask. It may be broadcast, or have only one key. */
    PER_QUERY, /* A matrix [queries, features]. Each block gives its own rows of such an output. */
    PER_KEY,   /* A matrix [keys, features]. Such an output is the sum of what the blocks give. */
} AttentionRole;

/* The inner steps are written for the first block of the first head, and for all the keys:
 *
 * - A source is a matmul [keys, features] by [features, block] of two operands, which gives scores.
 * - A map has the shape [keys, block], and may reduce the keys. Or it has the shape [1, block].
 * - A sink is a matmul of scores by an operand, which gives an output. The sinks come last.
 *
 * Inner buffer i stands for operand i. Of the other buffers, those that hold a reduction are outputs, so that they
 * outlast the maps, and the rest are scratch. A kernel may leave out keys that it knows to change no output. */
typedef struct Attention {
    int64_t heads;
    int64_t queries;
    int64_t keys;
    int64_t block;              /* A block has this many queries, but the last may have fewer. */
    const AttentionRole *roles; /* There is one for each operand. */
    Lowering body;
    MemoryLayout layout;
} Attention;

/* Returns the number of the first sink among the inner steps. Each output has one. */
static inline int first_sink(const Step *step) {
    return step->attention->body.steps.count - step->output_count;
}

/* Returns the place in its buffer at which an operand's matrix for one head begins. */
static inline int64_t head_start(View operand, int64_t head) {
    return view_locate(operand, head * size_from_end(operand.shape, 2) * size_from_end(operand.shape, 1));
}

static inline bool is_summed_over_blocks(const Step *step, int operand) {
    return operand >= step->input_count && step->attention->roles[operand] == PER_KEY;
}

typedef struct BlockSize {
    int64_t keys;
    int64_t queries;
    bool adds; /* A sink per key adds to what its output holds. */
} BlockSize;

/* Returns a copy of an inner step for a block that may have fewer keys or queries. Its views have no offsets. */
Step *attention_inner_step(Arena *arena, const Step *step, int at, BlockSize size);

#endif
