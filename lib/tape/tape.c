#include "tape/tape.h"

#include "base/text.h"
#include "ops/formula.h"

/* Arrays indexed by a value's id. They cover the graph as it was before the walk began. */
typedef struct Walk {
    const Tape *tape;
    Arena *scratch;
    int node_count;
    int value_count;
    bool *is_held;
} Walk;

static bool *mark_all(const Walk *walk, const Value *values, int count) {
    bool *marks = NEW_ARRAY(walk->scratch, bool, walk->value_count);
    for (int i = 0; i < count; i++) {
        marks[values[i]->id] = true;
    }
    return marks;
}

static Walk begin_walk(const Tape *tape) {
    const Graph *g = tape->graph;
    Walk walk = {tape, arena_child(g->arena), g->nodes.count, g->value_count, NULL};
    walk.is_held = mark_all(&walk, tape->held.items, tape->held.count);
    return walk;
}

/* A region without a rule hands its outputs' gradients to the values inside it. */
static bool is_transparent(const Node *n) {
    return n->is_region && !(n->op->gradient && !n->op->infer);
}

/* Whether the gradient of an output goes on into its node. */
static bool passes_back(const Walk *walk, Value y) {
    return type_in(y->type, TRAINABLE) && !(y->node->op->flags & OP_CONSTANT) && !walk->is_held[y->id];
}

static bool any_marked(const bool *marks, const Value *values, int count) {
    for (int i = 0; i < count; i++) {
        if (marks[values[i]->id]) {
            return true;
        }
    }
    return false;
}

/* Replays the graph, and records the values that vary with a source. */
static bool *record(const Walk *walk, const Value *sources, int count) {
    bool *varies = mark_all(walk, sources, count);
    for (int id = 0; id < walk->node_count; id++) {
        const Node *n = walk->tape->graph->nodes.items[id];
        const bool inputs_vary = any_marked(varies, n->x, n->x_count);
        for (int i = 0; i < n->y_count; i++) {
            Value y = n->y[i];
            varies[y->id] |= passes_back(walk, y) && (is_transparent(n) ? varies[y->inner->id] : inputs_vary);
        }
    }
    return varies;
}

/* The values that the targets depend on, by any path or only by those that carry gradients. */
static bool *ancestors(const Walk *walk, bool by_any_path) {
    bool *reached = mark_all(walk, walk->tape->targets.items, walk->tape->targets.count);
    for (int id = walk->node_count - 1; id >= 0; id--) {
        const Node *n = walk->tape->graph->nodes.items[id];
        bool reaches_inputs = false;
        for (int i = 0; i < n->y_count; i++) {
            if (reached[n->y[i]->id] && (by_any_path || passes_back(walk, n->y[i]))) {
                *(is_transparent(n) ? &reached[n->y[i]->inner->id] : &reaches_inputs) = true;
            }
        }
        for (int i = 0; i < n->x_count && reaches_inputs; i++) {
            reached[n->x[i]->id] = true;
        }
    }
    return reached;
}

/* The state of the walk back. */
typedef struct Unwinding {
    Walk walk;
    const bool *varies;
    Value *sums;
    Values dy; /* reused from node to node */
    Values dx;
} Unwinding;

static void accumulate(Unwinding *u, Value x, Value part) {
    if (part && u->varies[x->id]) {
        u->sums[x->id] = u->sums[x->id] ? add(u->walk.tape->graph, u->sums[x->id], part) : part;
    }
}

static void blame_gradient_of(Arena *arena, const Node *n) {
    const Origin *current = arena_context(arena)->origin;
    if (n->origin && (!current || current->name != n->origin->name || current->pass != PASS_BACKWARD)) {
        blame(arena, CLONE(arena, Origin, (&(Origin){n->origin->name, n->origin->type, PASS_BACKWARD})));
    }
}

static void apply_rule(Unwinding *u, const Node *n) {
    Graph *g = u->walk.tape->graph;
    if (!n->op->gradient) {
        fail(g->arena, "gtape has no gradient for %s", n->op->name);
    }
    for (u->dx.count = 0; u->dx.count < n->x_count;) {
        PUSH(u->walk.scratch, &u->dx, NULL);
    }
    n->op->gradient(g, &(Backward){n, n->x, n->y, u->dy.items, u->dx.items});
    for (int i = 0; i < n->x_count; i++) {
        accumulate(u, n->x[i], u->dx.items[i]);
    }
}

/* A rule registered in Python is not saved with the model. One that names an op is, and may not be passed over. */
static void report_custom_gradient(Graph *g, const Node *n) {
    if (table_get(&g->catalog->by_name, n->custom_gradient)) {
        fail(g->arena, "the model gives it the rule of %s, and gtape does not replace rules", n->custom_gradient);
    }
    warn(g->arena, "its custom rule '%s' was lost when the model was saved; taking the derivative of its forward ops",
         n->custom_gradient);
}

static void unwind_node(Unwinding *u, const Node *n) {
    bool has_gradient = false;
    u->dy.count = 0;
    for (int i = 0; i < n->y_count; i++) {
        Value dy = passes_back(&u->walk, n->y[i]) ? u->sums[n->y[i]->id] : NULL;
        PUSH(u->walk.scratch, &u->dy, dy);
        has_gradient |= dy != NULL;
    }
    if (!has_gradient) {
        return;
    }
    blame_gradient_of(u->walk.tape->graph->arena, n);
    if (n->custom_gradient) {
        report_custom_gradient(u->walk.tape->graph, n);
    }
    if (is_transparent(n)) {
        for (int i = 0; i < n->y_count; i++) {
            accumulate(u, n->y[i]->inner, u->dy.items[i]);
        }
    } else if (any_marked(u->varies, n->x, n->x_count)) {
        apply_rule(u, n);
    }
}

/* The walk carries the conjugates of gradients, so that the rule of a holomorphic op needs none. */
static Value conjugated(Graph *g, Value x) {
    return x && type_in(x->type, COMPLEXES) ? APPLY(g, "Conj", x) : x;
}

Value *tape_gradients(const Tape *tape, const Value *upstream) {
    Graph *g = tape->graph;
    const Origin *outer = arena_context(g->arena)->origin;
    Unwinding u = {.walk = begin_walk(tape)};
    u.varies = record(&u.walk, tape->sources.items, tape->sources.count);
    u.sums = NEW_ARRAY(u.walk.scratch, Value, u.walk.value_count);
    for (int i = 0; i < tape->targets.count; i++) {
        accumulate(&u, tape->targets.items[i], conjugated(g, upstream[i]));
    }
    for (int id = u.walk.node_count - 1; id >= 0; id--) {
        unwind_node(&u, g->nodes.items[id]);
    }
    blame(g->arena, outer);
    Value *gradients = NEW_ARRAY(g->arena, Value, tape->sources.count);
    for (int i = 0; i < tape->sources.count; i++) {
        gradients[i] = conjugated(g, u.sums[tape->sources.items[i]->id]);
    }
    arena_free(u.walk.scratch);
    return gradients;
}

bool *tape_connections(const Tape *tape) {
    const Walk walk = begin_walk(tape);
    const bool *reached = ancestors(&walk, false);
    bool *connected = NEW_ARRAY(tape->graph->arena, bool, tape->sources.count);
    for (int i = 0; i < tape->sources.count; i++) {
        connected[i] = reached[tape->sources.items[i]->id];
    }
    arena_free(walk.scratch);
    return connected;
}

const Node *tape_find_cut(const Tape *tape, Value source) {
    const Walk walk = begin_walk(tape);
    const bool *varies = record(&walk, &source, 1);
    const bool *matters = ancestors(&walk, true);
    const Node *cut = NULL;
    for (int id = walk.node_count - 1; id >= 0 && !cut; id--) {
        const Node *n = tape->graph->nodes.items[id];
        if (any_marked(varies, n->x, n->x_count) && !any_marked(varies, n->y, n->y_count) &&
            any_marked(matters, n->y, n->y_count)) {
            cut = n;
        }
    }
    arena_free(walk.scratch);
    return cut;
}
