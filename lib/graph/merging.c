#include "graph/merging.h"

#include "graph/pattern.h"

enum { SMALL_CONSTANT_BYTES = 128 };

/* Nodes that differ only in their attributes share a key, and form a list. */
typedef struct Candidate {
    Node *node;
    Attrs attrs;
    struct Candidate *next;
} Candidate;

typedef struct Merging {
    Arena *arena;
    HashMap candidates;
    Text key;
} Merging;

Merging *merging_new(Arena *arena) {
    return CLONE(arena, Merging, (&(Merging){arena, .key.arena = arena}));
}

static void append_constant(Text *key, const Tensor *tensor) {
    text_append(key, &tensor->type, sizeof tensor->type);
    text_append(key, &tensor->shape.rank, sizeof tensor->shape.rank);
    text_append(key, tensor->shape.dims, tensor->shape.rank * sizeof(int64_t));
    text_append(key, tensor->data, tensor_bytes(tensor));
}

/* A rule makes its small constants anew each time, so they are told apart by their contents. */
static void append_input(Text *key, Value x) {
    const bool is_small = x->known && x->node->x_count == 0 && is_backward(x->node) && type_in(x->type, PLAIN_DATA) &&
                          tensor_bytes(x->known) <= SMALL_CONSTANT_BYTES;
    text_append(key, &is_small, sizeof is_small);
    if (is_small) {
        append_constant(key, x->known);
    } else {
        text_append(key, &x, sizeof(Value));
    }
}

Node **merging_place(Merging *m, const Op *op, Attrs attrs, const Value *x, int x_count) {
    if (x_count == 0 || op->flags & (OP_IS_INPUT | OP_IS_RANDOM | OP_IS_CONTROL) || op_has_attr(op, "seed")) {
        return NULL;
    }
    const bool swaps = x_count == 2 && is_listed(op->name, "AddV2|Mul|_MulOrZero") && !x[0]->known && !x[1]->known &&
                       x[0]->id > x[1]->id;
    m->key.size = 0;
    text_append(&m->key, &op, sizeof(const Op *));
    for (int i = 0; i < x_count; i++) {
        append_input(&m->key, x[swaps ? 1 - i : i]);
    }
    Candidate *candidate = hash_map_find(&m->candidates, m->key.data, m->key.size);
    if (!candidate) {
        candidate = CLONE(m->arena, Candidate, (&(Candidate){.attrs = attrs_copy(m->arena, attrs)}));
        hash_map_store(m->arena, &m->candidates, arena_copy(m->arena, m->key.data, m->key.size), m->key.size,
                       candidate);
    }
    while (!attrs_equal(candidate->attrs, attrs)) {
        if (!candidate->next) {
            candidate->next = CLONE(m->arena, Candidate, (&(Candidate){.attrs = attrs_copy(m->arena, attrs)}));
        }
        candidate = candidate->next;
    }
    return &candidate->node;
}
