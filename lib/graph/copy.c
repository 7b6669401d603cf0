#include "graph/copy.h"

const Node *graph_copy_node(Graph *into, const Node *original, const Value *x) {
    const Origin *outer = set_origin(into->arena, original->origin);
    if (original->flow) {
        fail(into->arena, "internal error: a loop or a branch cannot be copied");
    }
    const Node *copy = graph_add(into, original->op, original->attrs, x, original->x_count);
    set_origin(into->arena, outer);
    return copy;
}

/* Returns an earlier copy that computes the same as `original` would on `c->inputs`, or else a new one. */
static const Node *merged_copy(GraphCopier *c, const Node *original) {
    c->key.arena = c->scratch;
    c->key.size = 0;
    text_append(&c->key, &original->op, sizeof(const Op *));
    text_append(&c->key, c->inputs.items, c->inputs.count * sizeof(Value));
    const Node *copy = hash_map_find(&c->by_op_and_inputs, c->key.data, c->key.size);
    /* Under FOLD_ALL the caller needs the value itself, and an earlier copy may have been too large to fold. */
    if (!copy || !attrs_equal(copy->attrs, original->attrs) || c->into->folding == FOLD_ALL) {
        copy = graph_copy_node(c->into, original, c->inputs.items);
        hash_map_store(c->scratch, &c->by_op_and_inputs, arena_copy(c->scratch, c->key.data, c->key.size), c->key.size,
                       copy);
    }
    return copy;
}

const Node *copier_copy_node(GraphCopier *c, const Node *original) {
    c->inputs.count = 0;
    for (int i = 0; i < original->x_count; i++) {
        PUSH(c->scratch, &c->inputs, c->copies[original->x[i]->id]);
    }
    const bool may_merge = c->merges_equal_nodes && !(original->op->flags & (OP_IS_RANDOM | OP_IS_INPUT));
    const Node *copy = may_merge ? merged_copy(c, original) : graph_copy_node(c->into, original, c->inputs.items);
    for (int i = 0; i < original->y_count; i++) {
        c->copies[original->y[i]->id] = copy->y[i];
    }
    return copy;
}

/* The search is depth first, with a stack of its own, since a chain of nodes can be longer than the C stack allows. */
Value copier_copy_value(GraphCopier *c, Value original) {
    Nodes path = {0};
    PUSH(c->scratch, &path, original->node);
    while (!c->copies[original->id]) {
        const Node *n = path.items[path.count - 1];
        int ready = 0;
        while (ready < n->x_count && c->copies[n->x[ready]->id]) {
            ready++;
        }
        if (ready < n->x_count) {
            PUSH(c->scratch, &path, n->x[ready]->node);
        } else {
            copier_copy_node(c, n);
            path.count--;
        }
    }
    return c->copies[original->id];
}
