/* The gradients that a check looks at, built once for all the points at which they are computed. */
#ifndef GTAPE_CHECK_PULLBACK_H
#define GTAPE_CHECK_PULLBACK_H

#include "autodiff/tape.h"

typedef struct Pullback {
    Tape tape;
    const Value *upstream;  /* Each target has such an input, which is ones unless it is set. */
    const Value *gradients; /* Each source has an entry in both arrays. */
    /* The same with gtape's own rules in the place of every custom one. NULL if the graph has no custom rule, or the
     * gradients cannot be built without. */
    const Value *builtin_gradients;
    const Singularities *singularities; /* These two say where each kind of gradient may be singular. */
    const Singularities *builtin_singularities;
    bool has_custom_rules;
} Pullback;

Pullback pullback_new(const Tape *tape);

/* One whose `gradients` follow gtape's own rules, but for the custom rule of `kept`, which may be NULL. */
Pullback pullback_builtin(const Tape *tape, const Node *kept);

/* The gradients by other sources, under the same upstream gradients. */
const Value *pullback_to(const Pullback *pullback, Values sources);

/* The nodes with custom rules in a graph, also within its loops and branches. */
Nodes ruled_nodes(Arena *arena, const Graph *g);

/* The nodes with custom rules in the functions of a loop or a branch, at any depth. */
Nodes ruled_nodes_within(Arena *arena, const Node *n);

static inline bool has_custom_rule(const Node *n) {
    return n->rule && n->rule->apply;
}

#endif
