#include "runtime/liveness.h"

static void mark_reads(Arena *arena, const Node *n, bool *is_live) {
    bool *outputs = n->flow ? NEW_ARRAY(arena, bool, n->y_count) : NULL;
    bool runs = node_checks(n) && !n->is_composite;
    for (int i = 0; i < n->y_count; i++) {
        Value y = n->y[i];
        if (is_live[y->id] && !y->known) {
            *(y->inner ? &is_live[y->inner->id] : &runs) = true;
        }
        if (outputs) {
            outputs[i] = is_live[y->id];
        }
    }
    const bool *is_read = runs && n->flow ? flow_liveness(arena, n, outputs).inputs : NULL;
    for (int i = 0; i < n->x_count && runs; i++) {
        is_live[n->x[i]->id] |= !is_read || is_read[i];
    }
}

/* Marks the inputs that a function reads in order to compute the marked `results`. NULL marks all the results. */
static void mark_parameters(Arena *arena, const Function *f, const bool *results, bool *inputs) {
    Arena *scratch = arena_child(arena);
    bool *is_live = NEW_ARRAY(scratch, bool, f->graph->value_count);
    for (int i = 0; i < f->results.count; i++) {
        is_live[f->results.items[i]->id] |= !results || results[i];
    }
    for (int id = f->graph->nodes.count - 1; id >= 0; id--) {
        mark_reads(scratch, f->graph->nodes.items[id], is_live);
    }
    for (int i = 0; i < f->parameters.count; i++) {
        inputs[i] |= f->parameters.items[i] && is_live[f->parameters.items[i]->id];
    }
    arena_free(scratch);
}

Liveness flow_liveness(Arena *arena, const Node *n, const bool *needed_outputs) {
    const Flow *flow = n->flow;
    Liveness live = {NEW_ARRAY(arena, bool, n->x_count), CLONE_ARRAY(arena, bool, needed_outputs, n->y_count)};
    if (!is_loop(n)) {
        live.inputs[0] = true;
        for (int i = 0; i < flow->function_count; i++) {
            mark_parameters(arena, &flow->functions[i], live.results, live.inputs);
        }
        return live;
    }
    for (int i = flow->carried; i + 1 < n->y_count; i++) {
        live.results[i] = needed_outputs[i + 1];
    }
    mark_parameters(arena, &flow->functions[LOOP_CONDITION], NULL, live.inputs);
    /* A carried value that one iteration reads must be computed by the iteration before, so this runs to a fixed
     * point. */
    for (bool has_grown = true; has_grown;) {
        for (int i = 0; i < flow->carried; i++) {
            live.inputs[i] = live.results[i] = live.inputs[i] || live.results[i];
        }
        mark_parameters(arena, &flow->functions[LOOP_BODY], live.results, live.inputs);
        has_grown = false;
        for (int i = 0; i < flow->carried; i++) {
            has_grown |= live.inputs[i] && !live.results[i];
        }
    }
    return live;
}
