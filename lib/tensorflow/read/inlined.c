/* Counts the nodes that a function would have with its calls inlined. */
#include "tensorflow/read/inlined.h"

/* Recursion, and nesting past the limit, count as 0 here. They are refused when the call is entered. */
static int64_t measure(const TfModel *model, Arena *arena, HashMap *sizes, const Body *function, int depth) {
    const char *name = function->function->signature->name;
    const int64_t *known = hash_map_get(sizes, name);
    if (known || depth == MAX_CALL_DEPTH) {
        return known ? *known : 0;
    }
    int64_t *size = NEW(arena, int64_t);
    hash_map_put(arena, sizes, name, size);
    int64_t total = function->node_count;
    for (int i = 0; i < function->node_count; i++) {
        const Body *callee = called_function(model, function->nodes[i]);
        total += callee ? measure(model, arena, sizes, callee, depth + 1) : 0;
    }
    *size = min_i64(total, MAX_INLINED_NODES + 1);
    return *size;
}

int64_t inlined_size(const TfModel *model, const Body *function) {
    Arena *scratch = arena_child(model->base.arena);
    const int64_t size = measure(model, scratch, &(HashMap){0}, function, 0);
    arena_free(scratch);
    return size;
}
