/* The part of an attention step that a thread works on at one time, and the search for the keys that it can skip. */
#ifndef GTAPE_KERNELS_CPU_ATTENTION_BLOCK_H
#define GTAPE_KERNELS_CPU_ATTENTION_BLOCK_H

#include "kernels/cpu/attention/interval.h"
#include "kernels/cpu/kernels.h"
#include "step/attention.h"

/* Keys are skipped in chunks. Each number of chunks needs launches of its own, so there are only this many. */
enum { MOST_CHUNKS = 16 };

static inline int64_t chunk_keys(const Attention *a) {
    return round_up(ceil_div(a->keys, MOST_CHUNKS), a->block);
}

typedef struct Span {
    int64_t first;
    int64_t count;
} Span;

typedef struct AttentionBlock {
    int64_t head;
    Span queries;
    Span keys;
} AttentionBlock;

/* Returns the elements of an operand that belong to a block. */
static inline Tile operand_tile(const Step *step, int operand, const AttentionBlock *block) {
    const View view = step_operand(step, operand);
    const int64_t *strides = view.strides + view.shape->rank - 2;
    const AttentionRole role = step->attention->roles[operand];
    const int64_t row = role == PER_QUERY ? block->queries.first : block->keys.first;
    const int64_t column = role == PER_SCORE ? block->queries.first : 0;
    const int64_t first = head_start(view, block->head) + row * strides[0] + column * strides[1];
    return (Tile){(char *)view.buffer->data + first * type_size(view_type(view)), strides[0], strides[1]};
}

/* One thread's bounds on the values of the inner steps. */
typedef struct KeyFilter KeyFilter;

/* Returns NULL if no input could hide a key. */
KeyFilter *key_filter_new(Arena *arena, const Cpu *cpu, const Step *step);

/* Takes note of a head's keys. This comes before the head's first block. */
void key_filter_begin_head(KeyFilter *f, const Step *step, int64_t head);

/* Guesses the keys that a block must compute: all of them, or as many as fill some whole chunks. */
Span guess_visible_keys(KeyFilter *f, const Step *step, const AttentionBlock *block);

/* Whether the keys that the guess left out can change no output. The maps must have run on the others, and `buffers`
 * are the inner buffers that they wrote. */
bool proves_rest_hidden(KeyFilter *f, const Step *step, const AttentionBlock *block, const Buffer *buffers);

static inline int chunk_count(const Attention *a) {
    return (int)ceil_div(a->keys, chunk_keys(a));
}

#endif
