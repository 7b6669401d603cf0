#include "graph/verify.h"

#include "graph/flow.h"
#include "step/verifier.h"

typedef struct GraphChecker {
    Verifier *v;
    const Graph *graph;
    Value *defined; /* For each id, this is the value if a node checked so far gives it, and else NULL. */
    Graph *trial;   /* Shape rules get this empty graph, so that the graph being checked cannot change. */
} GraphChecker;

static GraphChecker verify_nodes(Verifier *v, const Graph *g);

static bool is_defined(const GraphChecker *c, Value value) {
    return value && value->id >= 0 && value->id < c->graph->value_count && c->defined[value->id] == value;
}

static void expect_type(Verifier *v, const char *noun, int index, Value value, DType type) {
    VERIFY(v, value->type == type, "%s %d is %s, and must be %s", noun, index, type_name(value->type), type_name(type));
}

/* One of the two shapes may be known better than the other, so they need only be compatible. */
static void expect_shape(Verifier *v, const char *noun, int index, Value value, const Shape *shape) {
    VERIFY(v, shape_compatible(value->shape, shape), "%s %d has the shape %s, which contradicts %s", noun, index,
           shape_text(v->scratch, value->shape), shape_text(v->scratch, shape));
}

/* The shape of a list is only what someone declared of its elements. The list ops check it when they run. */
static void expect_like(Verifier *v, const char *noun, int index, Value value, Value model) {
    expect_type(v, noun, index, value, model->type);
    if (value->type != TYPE_VARIANT) {
        expect_shape(v, noun, index, value, model->shape);
    }
}

static void verify_output(const GraphChecker *c, const Node *n, int index) {
    Verifier *v = c->v;
    Value y = n->y[index];
    VERIFY(v, y && y->node == n && y->index == index, "output %d does not point back to its place", index);
    VERIFY(v, y->id >= 0 && y->id < c->graph->value_count && !c->defined[y->id],
           "output %d has the id %d, which is taken or out of range", index, y->id);
    VERIFY(v, y->type != TYPE_NONE && y->shape, "output %d lacks a type or a shape", index);
    shape_validate(v->scratch, y->shape);
    VERIFY(v, !y->known || (y->known->type == y->type && shape_equal(&y->known->shape, y->shape)),
           "output %d differs in type or shape from its known value", index);
    if (n->is_composite) {
        VERIFY(v, is_defined(c, y->inner), "output %d does not stand for an earlier value of this graph", index);
        expect_like(v, "output", index, y, y->inner);
    } else {
        VERIFY(v, !y->inner, "output %d stands for another value, but the node is not composite", index);
    }
}

static void verify_against_op(const GraphChecker *c, const Node *n) {
    Verifier *v = c->v;
    signature_check_inputs(v->scratch, n);
    const int count = signature_output_count(v->scratch, n);
    VERIFY(v, n->y_count == count, "it has %d outputs, and must have %d", n->y_count, count);
    if (n->is_composite) {
        return;
    }
    VERIFY(v, n->op->infer, "its op has no shape rule, but the node is not composite");
    Shape one;
    Shape *shapes = count > 1 ? NEW_ARRAY(v->scratch, Shape, count) : &one;
    n->op->infer(c->trial, n, shapes);
    for (int i = 0; i < count; i++) {
        expect_type(v, "output", i, n->y[i], signature_output_type(v->scratch, n, i));
        expect_shape(v, "output", i, n->y[i], &shapes[i]);
    }
}

static void verify_function(Verifier *v, const Node *n, const Function *f) {
    VERIFY(v, f->graph && f->graph != n->graph, "it has no graph of its own");
    const GraphChecker inner = verify_nodes(v, f->graph);
    bool *is_parameter = NEW_ARRAY(v->scratch, bool, f->graph->value_count);
    VERIFY(v, f->parameters.count == n->x_count, "it has %d parameters for %d inputs", f->parameters.count, n->x_count);
    for (int i = 0; i < n->x_count; i++) {
        Value parameter = f->parameters.items[i];
        if (parameter) {
            VERIFY(v,
                   is_defined(&inner, parameter) && parameter->node->op->flags & OP_IS_INPUT &&
                       !is_parameter[parameter->id],
                   "parameter %d is not a placeholder of its own in the function", i);
            expect_like(v, "parameter", i, parameter, n->x[i]);
            is_parameter[parameter->id] = true;
        }
    }
    for (int i = 0; i < f->graph->capture_parameters.count; i++) {
        VERIFY(v, is_parameter[f->graph->capture_parameters.items[i]->id], "capture %d is not among the node's inputs",
               i);
    }
    for (int i = 0; i < f->results.count; i++) {
        VERIFY(v, is_defined(&inner, f->results.items[i]), "result %d is not a value of the function", i);
    }
}

static void verify_loop(Verifier *v, const Node *n) {
    const Flow *flow = n->flow;
    VERIFY(v, flow->function_count == LOOP_FUNCTIONS, "a loop must have a condition and a body");
    const Values *condition = &flow->functions[LOOP_CONDITION].results;
    const Function *body = &flow->functions[LOOP_BODY];
    VERIFY(v, condition->count == 1, "its condition must have one result");
    VERIFY(v, flow->carried >= 0 && flow->carried <= min_i64(n->x_count, body->results.count),
           "it carries %d values, and lacks inputs or results for them", flow->carried);
    VERIFY(v, n->y_count == body->results.count + 1, "it has %d outputs, and must have %d", n->y_count,
           body->results.count + 1);
    for (int i = 0; i < flow->carried; i++) {
        expect_like(v, "output", i, n->y[i], n->x[i]);
        expect_like(v, "the body's result", i, body->results.items[i], n->y[i]);
    }
    expect_type(v, "output", flow->carried, n->y[flow->carried], TYPE_INT32);
    for (int i = flow->carried + 1; i < n->y_count; i++) {
        expect_type(v, "output", i, n->y[i], TYPE_VARIANT);
    }
}

static void verify_branch(Verifier *v, const Node *n) {
    VERIFY(v, n->x_count > 0 && type_in(n->x[0]->type, BOOLEANS | INDICES),
           "its selector must be a boolean or an integer");
    VERIFY(v, n->flow->function_count > 0, "it has no function to choose");
    for (int at = 0; at < n->flow->function_count; at++) {
        const Values *results = &n->flow->functions[at].results;
        verifier_enter(v, "function", at, NULL);
        VERIFY(v, results->count == n->y_count, "it has %d results for %d outputs", results->count, n->y_count);
        for (int i = 0; i < n->y_count; i++) {
            expect_like(v, "result", i, results->items[i], n->y[i]);
        }
        verifier_leave(v);
    }
}

static void verify_flow(Verifier *v, const Node *n) {
    for (int i = 0; i < n->flow->function_count; i++) {
        verifier_enter(v, "function", i, NULL);
        verify_function(v, n, &n->flow->functions[i]);
        verifier_leave(v);
    }
    (is_loop(n) ? verify_loop : verify_branch)(v, n);
}

static void verify_node(const GraphChecker *c, const Node *n, int id) {
    Verifier *v = c->v;
    VERIFY(v, n->graph == c->graph, "it belongs to another graph");
    VERIFY(v, n->id == id, "it has the id %d", n->id);
    for (int i = 0; i < n->x_count; i++) {
        VERIFY(v, n->x[i] && n->x[i]->node->graph == c->graph, "input %d is not a value of this graph", i);
        VERIFY(v, is_defined(c, n->x[i]), "input %d is not an output of an earlier node", i);
    }
    for (int i = 0; i < n->y_count; i++) {
        verify_output(c, n, i);
        c->defined[n->y[i]->id] = n->y[i];
    }
    const bool runs_functions =
        n->op->flags & OP_IS_CONTROL && (n->op->variant == CONTROL_LOOP || n->op->variant == CONTROL_BRANCH);
    VERIFY(v, runs_functions == (n->flow != NULL), "loops and branches must have functions, and no other node may");
    if (n->flow) {
        verify_flow(v, n);
    } else {
        verify_against_op(c, n);
    }
}

static void verify_captures(const GraphChecker *c) {
    const Graph *g = c->graph;
    VERIFY(c->v, g->captures.count == g->capture_parameters.count,
           "its captures and their parameters differ in number");
    for (int i = 0; i < g->captures.count; i++) {
        VERIFY(c->v, g->captures.items[i]->node->graph != g, "capture %d is a value of the graph itself", i);
        VERIFY(c->v, is_defined(c, g->capture_parameters.items[i]), "capture %d has no parameter in the graph", i);
        expect_like(c->v, "capture", i, g->capture_parameters.items[i], g->captures.items[i]);
    }
}

static GraphChecker verify_nodes(Verifier *v, const Graph *g) {
    const GraphChecker c = {v, g, NEW_ARRAY(v->scratch, Value, g->value_count), graph_new(v->scratch, g->catalog)};
    c.trial->is_wide = g->is_wide;
    for (int id = 0; id < g->nodes.count; id++) {
        verifier_enter(v, "node", id, g->nodes.items[id]->op->name);
        verify_node(&c, g->nodes.items[id], id);
        verifier_leave(v);
    }
    verify_captures(&c);
    return c;
}

static void check_graph(Verifier *v) {
    verify_nodes(v, v->subject);
}

void graph_verify(const Graph *g, const char *after) {
    verifier_run(g->arena, check_graph, g, "graph", after);
}
