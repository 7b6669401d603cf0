#include "graph/duplicate.h"

#include "graph/copy.h"
#include "graph/flow.h"

Duplicate duplicate_new(Arena *arena, const Graph *original) {
    Graph *g = graph_new(arena, original->catalog);
    g->folding = original->folding;
    g->is_wide = original->is_wide;
    g->mimics_narrow = original->mimics_narrow;
    g->is_ieee = original->is_ieee;
    g->has_holds = original->has_holds;
    g->shares_scalars = original->shares_scalars;
    return (Duplicate){original, g, NEW_ARRAY(arena, Value, original->value_count),
                       NEW_ARRAY(arena, bool, original->value_count)};
}

Values duplicate_values(const Duplicate *d, Values originals) {
    Values copies = {NEW_ARRAY(d->graph->arena, Value, originals.count), originals.count, originals.count};
    for (int i = 0; i < originals.count; i++) {
        copies.items[i] = d->copies[originals.items[i]->id];
    }
    return copies;
}

void duplicate_keep(const Duplicate *d, Values originals) {
    for (int i = 0; i < originals.count; i++) {
        d->is_kept[originals.items[i]->id] = true;
    }
}

static bool is_copied(const Duplicate *d, const Node *n) {
    bool is_wanted = node_checks(n);
    for (int i = 0; i < n->y_count; i++) {
        is_wanted |= d->is_kept[n->y[i]->id] && !d->copies[n->y[i]->id];
    }
    return is_wanted;
}

void duplicate_nodes(const Duplicate *d) {
    const Nodes *nodes = &d->original->nodes;
    for (int id = nodes->count - 1; id >= 0; id--) {
        const Node *n = nodes->items[id];
        if (is_copied(d, n)) {
            duplicate_keep(d, (Values){n->x, n->x_count});
            for (int i = 0; n->is_composite && i < n->y_count; i++) {
                d->is_kept[n->y[i]->inner->id] = true;
            }
        }
    }
    for (int id = 0; id < nodes->count; id++) {
        if (is_copied(d, nodes->items[id])) {
            graph_clone_node(d->graph, nodes->items[id], d->copies);
        }
    }
}
