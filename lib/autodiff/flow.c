#include "autodiff/flow.h"

#include "ops/formula.h"
#include "ops/list.h"

/* Returns a tape over one function, whose sources are its parameters for the inputs that `chosen` marks. */
static Tape tape_over(const Function *f, const bool *chosen, const TapeOptions *options) {
    Tape tape = {.graph = f->graph, .options = *options};
    for (int i = 0; i < f->parameters.count; i++) {
        if (chosen[i] && f->parameters.items[i]) {
            PUSH(f->graph->arena, &tape.sources, f->parameters.items[i]);
        }
    }
    return tape;
}

static void add_target(Tape *tape, Values *upstream, Value target, Value gradient) {
    PUSH(tape->graph->arena, &tape->targets, target);
    PUSH(tape->graph->arena, upstream, gradient);
}

/* Walks back through one function of a loop or a branch, whose sites then count among those of the node's graph. */
static const Value *unwind_function(Node *n, int function, Tape tape, Graph *into, const Value *upstream) {
    Singularities *outer = tape.options.singularities;
    Singularities inner = {tape.graph};
    tape.options.singularities = outer ? &inner : NULL;
    const Value *gradients = tape_unwind(&tape, into, upstream);
    if (outer) {
        singularities_add_function(outer, n, function, &inner);
    }
    return gradients;
}

static Function backward_branch(Graph *g, const Backward *op, int branch, int outputs, const TapeOptions *options) {
    Node *n = (Node *)op->node;
    const Function *f = &n->flow->functions[branch];
    Function backward = function_new(g);
    Tape tape = tape_over(f, op->varies, options);
    Values upstream = {0};
    for (int i = 0; i < outputs; i++) {
        add_target(&tape, &upstream, f->results.items[i], op->dy[i]);
    }
    for (int i = 0; i < n->x_count; i++) {
        if (op->dx[i] && f->parameters.items[i]) {
            add_target(&tape, &upstream, f->parameters.items[i], op->dx[i]);
        }
    }
    const Value *gradients = unwind_function(n, branch, tape, backward.graph, upstream.items);
    for (int i = 0; i < n->x_count; i++) {
        if (op->varies[i]) {
            Value dx = f->parameters.items[i] ? *gradients++ : op->dx[i];
            function_add_result(&backward, dx ? dx : zeros_like(backward.graph, n->x[i]));
        }
    }
    supply_residuals(&backward, n, branch, NULL);
    return backward;
}

static void branch_gradient(Graph *g, const Backward *op, const TapeOptions *options) {
    const Node *n = op->node;
    const int outputs = n->y_count; /* The node gains outputs below, as residuals are saved. */
    Function *branches = NEW_ARRAY(g->arena, Function, n->flow->function_count);
    for (int i = 0; i < n->flow->function_count; i++) {
        branches[i] = backward_branch(g, op, i, outputs, options);
    }
    const Value *gradients = flow_add_branch(g, n->x[0], branches, n->flow->function_count)->y;
    for (int i = 0; i < n->x_count; i++) {
        op->dx[i] = op->varies[i] ? *gradients++ : NULL;
    }
}

/* Returns the cotangent for a result of a loop's body. The count of iterations sits among the outputs, and is
 * skipped. */
static Value result_gradient(const Backward *op, int result) {
    return op->dy[result + (result >= op->node->flow->carried)];
}

/* Marks the inputs that depend on a source in some iteration. A carried value can come to do so later, so this runs to
 * a fixed point. */
static bool *varying_inputs(Graph *g, const Backward *op, const TapeOptions *options) {
    const Flow *flow = op->node->flow;
    bool *varies = CLONE_ARRAY(g->arena, bool, op->varies, op->node->x_count);
    for (bool has_grown = true; has_grown;) {
        Tape tape = tape_over(&flow->functions[LOOP_BODY], varies, options);
        tape.targets = flow->functions[LOOP_BODY].results;
        const bool *results = tape_varying(&tape);
        has_grown = false;
        for (int i = 0; i < flow->carried; i++) {
            has_grown |= results[i] && !varies[i];
            varies[i] |= results[i];
        }
    }
    return varies;
}

/* Marks the inputs that depend on a source, and that a gradient also reaches in some iteration. */
static bool *active_inputs(Graph *g, const Backward *op, const TapeOptions *options) {
    const Flow *flow = op->node->flow;
    const Function *body = &flow->functions[LOOP_BODY];
    const bool *varies = varying_inputs(g, op, options);
    bool *is_active = NEW_ARRAY(g->arena, bool, op->node->x_count);
    for (bool has_grown = true; has_grown;) {
        Tape tape = tape_over(body, varies, options);
        for (int i = 0; i < body->results.count; i++) {
            if (result_gradient(op, i) || (i < flow->carried && is_active[i])) {
                PUSH(g->arena, &tape.targets, body->results.items[i]);
            }
        }
        const bool *connected = tape_connections(&tape);
        has_grown = false;
        for (int i = 0; i < op->node->x_count; i++) {
            const bool arrives =
                varies[i] && body->parameters.items[i] && (*connected++ || (i < flow->carried && op->dy[i]));
            has_grown |= arrives && !is_active[i];
            is_active[i] |= arrives;
        }
    }
    return is_active;
}

/* Builds the body of the backward loop, which counts down and carries one gradient for each active input. For a carried
 * input, that is the gradient of its value in the current iteration. For a captured input, it is the sum over the
 * iterations so far. */
static Function backward_body(Graph *g, const Backward *op, const bool *is_active, const TapeOptions *options) {
    Node *n = (Node *)op->node;
    const Function *body = &n->flow->functions[LOOP_BODY];
    const int carried = n->flow->carried;
    Function backward = function_new(g);
    Graph *inner = backward.graph;
    Value iteration = plus(inner, function_add_parameter(&backward, TYPE_INT32, &SCALAR_SHAPE), -1);
    Tape tape = tape_over(body, is_active, options);
    Values upstream = {0};
    Values accumulators = {0};
    for (int i = 0; i < n->x_count; i++) {
        if (is_active[i]) {
            Value parameter = body->parameters.items[i];
            const DType type = i < carried ? parameter->type : type_widened(parameter->type);
            Value gradient =
                function_add_parameter(&backward, type, is_list(parameter) ? &UNKNOWN_SHAPE : parameter->shape);
            /* The reverse walk adds to the gradient of a list in place, so that needs no addition here. */
            const bool is_added_after = i >= carried && !is_list(parameter);
            PUSH(g->arena, &accumulators, is_added_after ? gradient : NULL);
            add_target(&tape, &upstream, i < carried ? body->results.items[i] : parameter,
                       is_added_after ? NULL : gradient);
        }
    }
    for (int i = carried, count = body->results.count; i < count; i++) {
        Value kept = body->results.items[i];
        if (result_gradient(op, i) && (is_list(kept) || type_in(kept->type, TRAINABLE))) {
            Value shape = shape_constant(inner, is_list(kept) ? &UNKNOWN_SHAPE : kept->shape);
            add_target(&tape, &upstream, kept, list_get(inner, result_gradient(op, i), iteration, kept->type, shape));
        }
    }
    const Value *gradients = unwind_function(n, LOOP_BODY, tape, inner, upstream.items);
    function_add_result(&backward, iteration);
    for (int i = 0; i < tape.sources.count; i++) {
        Value accumulator = accumulators.items[i];
        Value part = gradients[i] ? gradients[i] : zeros_like(inner, tape.sources.items[i]);
        function_add_result(&backward,
                            accumulator ? add(inner, accumulator, cast(inner, part, accumulator->type)) : part);
    }
    supply_residuals(&backward, n, LOOP_BODY, iteration);
    return backward;
}

static void loop_gradient(Graph *g, const Backward *op, const TapeOptions *options) {
    const Node *n = op->node;
    const int carried = n->flow->carried;
    const bool *is_active = active_inputs(g, op, options);
    const Function body = backward_body(g, op, is_active, options);
    Function condition = function_new(g);
    for (int i = 0; i < body.parameters.count; i++) {
        function_add_parameter(&condition, body.parameters.items[i]->type, body.parameters.items[i]->shape);
    }
    function_add_result(&condition, compared(condition.graph, "Greater", condition.parameters.items[0], 0));
    Values initial = {0};
    PUSH(g->arena, &initial, n->y[carried]);
    for (int i = 0; i < n->x_count; i++) {
        Value given = i < carried ? op->dy[i] : op->dx[i];
        if (is_active[i]) {
            Value start = given ? given : zeros_like(g, i < carried ? n->y[i] : n->x[i]);
            PUSH(g->arena, &initial, cast(g, start, body.parameters.items[initial.count]->type));
        }
    }
    const Value *gradients = flow_add_loop(g, condition, body, initial)->y + 1;
    for (int i = 0; i < n->x_count; i++) {
        if (is_active[i]) {
            Value dx = cast(g, *gradients++, n->x[i]->type);
            op->dx[i] = i < carried && op->dx[i] ? sum_of(g, op->dx[i], dx) : dx;
        }
    }
}

void flow_gradient(Graph *g, const Backward *op, const TapeOptions *options) {
    (is_loop(op->node) ? loop_gradient : branch_gradient)(g, op, options);
}
