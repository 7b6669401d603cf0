/* Which values a gradient can reach. The arrays are indexed by a value's id, and cover the graph as it was when the
 * walk began. */
#ifndef GTAPE_AUTODIFF_WALK_H
#define GTAPE_AUTODIFF_WALK_H

#include "autodiff/tape.h"

typedef struct Walk {
    const Tape *tape;
    Arena *scratch; /* the caller frees it */
    int node_count;
    int value_count;
    bool *is_held;
} Walk;

Walk walk_begin(const Tape *tape);

/* Replays the graph, and records the values that vary with a source. */
bool *walk_record(const Walk *walk, const Value *sources, int count);

/* The values that the targets depend on, by any path or only by those that carry gradients. */
bool *walk_ancestors(const Walk *walk, bool by_any_path);

/* Whether the gradient of an output goes on into its node. */
bool passes_back(const Walk *walk, Value y);

/* Whether a model or a configuration gave the node a gradient rule that can be applied. */
static inline bool applies_custom_rule(const Node *n) {
    return n->rule && n->rule->apply;
}

/* Whether the node had a custom gradient rule whose code was not saved with the model. */
static inline bool has_lost_rule(const Node *n) {
    return n->rule && !n->rule->apply;
}

/* A composite node without a rule hands its outputs' gradients to the values inside it. */
bool is_transparent(const Node *n);

#endif
