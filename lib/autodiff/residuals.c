/* Gives the backward function of a loop or a branch its residuals, which are the forward values that it reads. */
#include "autodiff/flow.h"
#include "base/text.h"
#include "graph/copy.h"
#include "ops/formula.h"
#include "ops/list.h"

typedef struct ResidualSupplier {
    Graph *graph; /* This is the graph of the backward function. */
    Node *node;
    int function;
    const Function *forward;
    Value iteration;
    Value *supplied;    /* For each forward value id, this is what stands for it in the backward graph. */
    bool *is_invariant; /* For each forward value id, this says whether to compute it again instead of saving it. */
    Value *captured;    /* For each backward value id, this is the value that it captured, or NULL. */
} ResidualSupplier;

static void find_invariants(ResidualSupplier *s) {
    const Graph *forward = s->forward->graph;
    for (int i = s->node->flow->carried; i < s->forward->parameters.count; i++) {
        Value parameter = s->forward->parameters.items[i];
        if (parameter) {
            s->is_invariant[parameter->id] = true;
            s->supplied[parameter->id] = s->node->x[i];
        }
    }
    for (int id = 0; id < forward->nodes.count; id++) {
        const Node *n = forward->nodes.items[id];
        /* Saving a value costs a branch little, since it runs once. So it rebuilds only aliases and constants. */
        const bool is_worth_it = is_loop(s->node) || n->x_count == 0 || str_equal(n->op->name, "Identity");
        bool is_invariant = is_worth_it && !n->rule && !(n->op->flags & (OP_IS_CONTROL | OP_IS_RANDOM | OP_IS_INPUT));
        for (int i = 0; i < n->x_count; i++) {
            is_invariant &= s->is_invariant[n->x[i]->id];
        }
        for (int i = 0; i < n->y_count; i++) {
            Value y = n->y[i];
            s->is_invariant[y->id] |= is_invariant && (!y->inner || s->is_invariant[y->inner->id]);
        }
    }
}

/* Makes the forward node save a value, and returns its read in the backward function. */
static Value fetch_kept(const ResidualSupplier *s, Value value) {
    Value kept = flow_keep(s->node, s->function, value);
    return is_loop(s->node) ? list_get(s->graph, kept, s->iteration, value->type, shape_constant(s->graph, kept->shape))
                            : kept;
}

static Value without_identities(Value value) {
    while (str_equal(value->node->op->name, "Identity") && !value->node->rule) {
        value = value->node->x[0];
    }
    return value;
}

static Value supply(const ResidualSupplier *s, Value value) {
    value = without_identities(value);
    if (s->is_invariant[value->id]) {
        return copier_copy_value(&(GraphCopier){s->graph, s->graph->arena, s->supplied}, value);
    }
    if (!s->supplied[value->id]) {
        s->supplied[value->id] = fetch_kept(s, value);
    }
    return s->supplied[value->id];
}

/* Turns a node with one output into an alias of `value`. */
static void redirect(const ResidualSupplier *s, Node *n, Value value) {
    value = graph_capture(s->graph, value);
    n->op = hash_map_get(&s->graph->catalog->by_name, "Identity");
    n->attrs = NO_ATTRS;
    n->x = CLONE(s->graph->arena, Value, &value);
    n->x_count = 1;
    n->y[0]->inner = value;
    n->is_composite = true;
}

static Value forward_value_behind(const ResidualSupplier *s, Value value) {
    return s->captured[value->id] && s->captured[value->id]->node->graph == s->forward->graph ? s->captured[value->id]
                                                                                              : NULL;
}

/* If a node asks only for the size of a forward value, saves that size instead of the value, and returns true. This is
 * done even for a loop-invariant list. Otherwise the backward body would read the list itself, and the gradient of an
 * enclosing loop would then have to save it, and to differentiate it, in every iteration. */
static bool keep_size_only(const ResidualSupplier *s, Node *n, HashMap *sizes) {
    const bool asks_size = str_equal(n->op->name, "Shape") || str_equal(n->op->name, "TensorListLength");
    Value asked = asks_size ? forward_value_behind(s, n->x[0]) : NULL;
    if (!asked || (s->is_invariant[asked->id] && !is_list(asked))) {
        return false;
    }
    Value size = hash_map_find(sizes, n->x, sizeof(Value));
    if (!size || size->type != n->y[0]->type) {
        Value answer = graph_add(s->forward->graph, n->op, n->attrs, &asked, 1)->y[0];
        size = answer->known ? graph_constant(s->graph, answer->known) : fetch_kept(s, answer);
        hash_map_store(s->graph->arena, sizes, n->x, sizeof(Value), size);
    }
    redirect(s, n, size);
    return true;
}

/* If a node asks only for the shape of one of the forward node's inputs, asks for it beside that node instead, and
 * returns true. An enclosing loop then saves the shape, and not a tensor that it could otherwise change in place. */
static bool ask_shape_outside(const ResidualSupplier *s, Node *n) {
    Value asked = str_equal(n->op->name, "Shape") ? s->captured[n->x[0]->id] : NULL;
    if (asked && asked->node->graph == s->forward->graph) {
        asked = without_identities(asked);
        asked = s->is_invariant[asked->id] ? s->supplied[asked->id] : NULL;
    }
    if (!asked || asked->node->graph != s->node->graph) {
        return false;
    }
    redirect(s, n, graph_add(s->node->graph, n->op, n->attrs, &asked, 1)->y[0]);
    return true;
}

/* Marks the values that the results depend on, among the nodes before `end`. */
static bool *needed_values(const ResidualSupplier *s, const Function *backward, int end) {
    bool *is_needed = NEW_ARRAY(s->graph->arena, bool, s->graph->value_count);
    HashMap sizes = {0};
    for (int i = 0; i < backward->results.count; i++) {
        is_needed[backward->results.items[i]->id] = true;
    }
    for (int id = end - 1; id >= 0; id--) {
        Node *n = s->graph->nodes.items[id];
        bool runs = node_checks(n);
        for (int i = 0; i < n->y_count; i++) {
            runs |= is_needed[n->y[i]->id];
        }
        if (!runs || ask_shape_outside(s, n) || keep_size_only(s, n, &sizes)) {
            continue;
        }
        for (int i = 0; i < n->x_count; i++) {
            is_needed[n->x[i]->id] = true;
        }
        for (int i = 0; i < n->y_count && n->is_composite; i++) {
            is_needed[n->y[i]->inner->id] = true;
        }
    }
    return is_needed;
}

/* Moves the nodes from `first` on to the position `to`, so that they come before their readers. */
static void move_forward(Graph *g, int first, int to) {
    const int count = g->nodes.count - first;
    Node **moved = CLONE_ARRAY(g->arena, Node *, g->nodes.items + first, count);
    memmove(g->nodes.items + to + count, g->nodes.items + to, (first - to) * sizeof(Node *));
    memcpy(g->nodes.items + to, moved, count * sizeof(Node *));
    for (int id = to; id < g->nodes.count; id++) {
        g->nodes.items[id]->id = id;
    }
}

void supply_residuals(Function *backward, Node *forward, int function, Value iteration) {
    Graph *g = backward->graph;
    const Function *f = &forward->flow->functions[function];
    const int count = f->graph->value_count;
    ResidualSupplier s = {g,
                          forward,
                          function,
                          f,
                          iteration,
                          NEW_ARRAY(g->arena, Value, count),
                          NEW_ARRAY(g->arena, bool, count),
                          NEW_ARRAY(g->arena, Value, g->value_count)};
    find_invariants(&s);
    const Values captures = g->captures;
    const Values parameters = g->capture_parameters;
    const int first_new = g->nodes.count;
    for (int i = 0; i < captures.count; i++) {
        s.captured[parameters.items[i]->id] = captures.items[i];
    }
    /* The old captures are forgotten. Whatever is still needed is captured again by the new nodes. */
    g->captures = g->capture_parameters = (Values){0};
    g->parameters_by_capture = (HashMap){0};
    const bool *is_needed = needed_values(&s, backward, first_new);
    for (int i = 0; i < captures.count; i++) {
        Value parameter = parameters.items[i];
        if (is_needed[parameter->id]) {
            redirect(&s, parameter->node,
                     forward_value_behind(&s, parameter) ? supply(&s, captures.items[i]) : captures.items[i]);
        }
    }
    move_forward(g, first_new, is_loop(forward) ? iteration->node->id + 1 : 0);
}
