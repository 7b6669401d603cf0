#include "graph/copy.h"

#include "graph/flow.h"

const Node *graph_copy_node(Graph *into, const Node *original, const Value *x) {
    const Origin *outer = set_origin(into->arena, original->origin);
    if (original->flow) {
        fail(into->arena, "internal error: a loop or a branch cannot be copied");
    }
    const Node *copy = graph_add(into, original->op, original->attrs, x, original->x_count);
    set_origin(into->arena, outer);
    return copy;
}

static DType copied_type(const FlowCopier *how, Value original) {
    return how->type_for ? how->type_for(original->type) : original->type;
}

static Function copied_function(const Graph *outer, const Function *original, const FlowCopier *how) {
    Function copy = function_new(outer);
    Value *copies = NEW_ARRAY(outer->arena, Value, original->graph->value_count);
    for (int i = 0; i < original->parameters.count; i++) {
        Value parameter = original->parameters.items[i];
        if (parameter) {
            copies[parameter->id] = function_add_parameter(&copy, copied_type(how, parameter), parameter->shape);
        } else {
            PUSH(outer->arena, &copy.parameters, NULL);
        }
    }
    how->copy_nodes(how->argument, original->graph, copy.graph, copies);
    for (int i = 0; i < original->results.count; i++) {
        function_add_result(&copy, copies[original->results.items[i]->id]);
    }
    return copy;
}

const Node *graph_copy_flow(Graph *into, const Node *original, const Value *x, const FlowCopier *how) {
    const Origin *outer = set_origin(into->arena, original->origin);
    Flow *flow = CLONE(into->arena, Flow, original->flow);
    flow->functions = NEW_ARRAY(into->arena, Function, flow->function_count);
    for (int i = 0; i < flow->function_count; i++) {
        flow->functions[i] = copied_function(into, &original->flow->functions[i], how);
        set_origin(into->arena, original->origin);
    }
    Node *copy = graph_begin_node(into, original->op, NO_ATTRS, x, original->x_count);
    copy->flow = flow;
    for (int i = 0; i < original->y_count; i++) {
        graph_new_output(copy, copied_type(how, original->y[i]), original->y[i]->shape);
    }
    graph_end_node(copy);
    set_origin(into->arena, outer);
    return copy;
}

static void clone_nodes(const void *argument, const Graph *from, Graph *into, Value *copies) {
    for (int id = 0; id < from->nodes.count; id++) {
        const Node *n = from->nodes.items[id];
        const bool is_parameter = n->y_count == 1 && copies[n->y[0]->id];
        if (!is_parameter) {
            graph_clone_node(into, n, copies);
        }
    }
}

static const Node *cloned_op(Graph *into, const Node *original, const Value *x, const Value *copies) {
    const Origin *outer = set_origin(into->arena, original->origin);
    Node *clone = graph_begin_node(into, original->op, original->attrs, x, original->x_count);
    clone->name = node_checks(original) ? original->name : NULL;
    clone->rule = original->rule;
    clone->is_composite = original->is_composite;
    for (int i = 0; i < original->y_count; i++) {
        Value model = original->y[i];
        Value y = graph_new_output(clone, model->type, model->shape);
        y->known = model->known;
        y->is_watched = model->is_watched;
        y->inner = model->inner ? graph_capture(into, copies[model->inner->id]) : NULL;
        if (graph_exact_number(model)) {
            graph_keep_exact_number(y, *graph_exact_number(model));
        }
    }
    graph_end_node(clone);
    set_origin(into->arena, outer);
    return clone;
}

const Node *graph_clone_node(Graph *into, const Node *original, Value *copies) {
    Value *x = NEW_ARRAY(into->arena, Value, original->x_count);
    for (int i = 0; i < original->x_count; i++) {
        x[i] = copies[original->x[i]->id];
    }
    const Node *clone = original->flow ? graph_copy_flow(into, original, x, &(FlowCopier){clone_nodes})
                                       : cloned_op(into, original, x, copies);
    for (int i = 0; i < original->y_count; i++) {
        copies[original->y[i]->id] = clone->y[i];
    }
    return clone;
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
