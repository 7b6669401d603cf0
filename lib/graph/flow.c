#include "graph/flow.h"

Function function_new(const Graph *outer) {
    Function f = {.graph = graph_new(outer->arena, outer->catalog)};
    f.graph->is_wide = outer->is_wide;
    f.graph->mimics_narrow = outer->mimics_narrow;
    f.graph->is_ieee = outer->is_ieee;
    f.graph->has_holds = outer->has_holds;
    f.graph->op_answers = outer->op_answers;
    return f;
}

Value function_add_parameter(Function *f, DType type, const Shape *shape) {
    PUSH(f->graph->arena, &f->parameters, graph_input(f->graph, type, shape));
    return f->parameters.items[f->parameters.count - 1];
}

void function_add_result(Function *f, Value result) {
    PUSH(f->graph->arena, &f->results, graph_capture(f->graph, result));
}

/* Whether a graph has a check that can fail at run time. A check that lowers to no steps is only about shapes, and is
 * no reason to run a loop or a branch that nothing reads. */
static bool graph_checks(const Graph *g) {
    for (int id = 0; id < g->nodes.count; id++) {
        const Node *n = g->nodes.items[id];
        if (node_checks(n) && (n->flow || n->op->lower)) {
            return true;
        }
    }
    return false;
}

/* Begins a loop or a branch node. Its inputs are `leading`, followed by every value that a function captures. Each
 * function's parameters are arranged to match those inputs. */
static Node *begin_flow(Graph *g, const char *op, const Function *functions, int count, Values leading) {
    Arena *arena = g->arena;
    Flow *flow = CLONE(arena, Flow, (&(Flow){CLONE_ARRAY(arena, Function, functions, count), count}));
    Values inputs = {CLONE_ARRAY(arena, Value, leading.items, leading.count), leading.count, leading.count};
    HashMap positions = {0};
    for (Function *f = flow->functions; f < flow->functions + count; f++) {
        for (const Value *capture = f->graph->captures.items;
             capture < f->graph->captures.items + f->graph->captures.count; capture++) {
            if (!hash_map_find(&positions, capture, sizeof(Value))) {
                hash_map_store(arena, &positions, capture, sizeof(Value), CLONE(arena, int, &inputs.count));
                PUSH(arena, &inputs, *capture);
            }
        }
    }
    for (Function *f = flow->functions; f < flow->functions + count; f++) {
        while (f->parameters.count < inputs.count) {
            PUSH(arena, &f->parameters, NULL);
        }
        for (int i = 0; i < f->graph->captures.count; i++) {
            const int *position = hash_map_find(&positions, &f->graph->captures.items[i], sizeof(Value));
            f->parameters.items[*position] = f->graph->capture_parameters.items[i];
        }
        flow->checks |= graph_checks(f->graph);
    }
    Node *n = graph_begin_node(g, hash_map_get(&g->catalog->by_name, op), NO_ATTRS, inputs.items, inputs.count);
    n->flow = flow;
    return n;
}

Node *flow_add_loop(Graph *g, Function condition, Function body, Values initial) {
    Node *n = begin_flow(g, "_Loop", (Function[]){condition, body}, LOOP_FUNCTIONS, initial);
    n->flow->carried = initial.count;
    for (int i = 0; i < initial.count; i++) {
        if (body.results.items[i]->type != initial.items[i]->type) {
            fail(g->arena, "a loop variable enters as %s, and the body makes it %s", type_name(initial.items[i]->type),
                 type_name(body.results.items[i]->type));
        }
        graph_new_output(n, initial.items[i]->type, body.parameters.items[i]->shape);
    }
    graph_new_output(n, TYPE_INT32, CLONE(g->arena, Shape, &SCALAR_SHAPE));
    graph_end_node(n);
    return n;
}

Node *flow_add_branch(Graph *g, Value selector, const Function *functions, int count) {
    Node *n = begin_flow(g, "_Branch", functions, count, (Values){&selector, 1, 1});
    for (int i = 0; i < functions->results.count; i++) {
        Value first = functions->results.items[i];
        Shape shape = *first->shape;
        for (const Function *f = functions + 1; f < functions + count; f++) {
            if (f->results.count != functions->results.count || f->results.items[i]->type != first->type) {
                fail(g->arena, "its branches differ in the number or types of their results");
            }
            shape = shape_joined(&shape, f->results.items[i]->shape);
        }
        graph_new_output(n, first->type, CLONE(g->arena, Shape, &shape));
    }
    graph_end_node(n);
    return n;
}

Value flow_stand_in(Graph *g, DType type, const Shape *shape) {
    if (type == TYPE_VARIANT) {
        Tensor *unknown = tensor_new(g->arena, TYPE_INT32, &SCALAR_SHAPE);
        tensor_set(unknown, 0, (Number){UNKNOWN, 0});
        Value any = graph_constant(g, unknown);
        return APPLY_WITH(g, "EmptyTensorList", ATTRS(TYPE_ATTR("element_dtype", TYPE_FLOAT32)), any, any);
    }
    Shape smallest = {.rank = (int)max_i64(shape->rank, 0)};
    for (int axis = 0; axis < shape->rank; axis++) {
        smallest.dims[axis] = max_i64(shape->dims[axis], 0);
    }
    return graph_constant(g, tensor_new(g->arena, type, &smallest));
}

Value flow_keep(Node *n, int function, Value value) {
    const Values *results = &n->flow->functions[function].results;
    for (int i = n->flow->carried; i < results->count; i++) {
        if (results->items[i] == value) {
            return n->y[i + is_loop(n)];
        }
    }
    const Shape *unknown = CLONE(n->graph->arena, Shape, &UNKNOWN_SHAPE);
    if (is_loop(n)) {
        function_add_result(&n->flow->functions[function], value);
        return graph_new_output(n, TYPE_VARIANT, value->type == TYPE_VARIANT ? unknown : value->shape);
    }
    for (int i = 0; i < n->flow->function_count; i++) {
        Function *f = &n->flow->functions[i];
        function_add_result(f, i == function ? value : flow_stand_in(f->graph, value->type, unknown));
    }
    return graph_new_output(n, value->type, unknown);
}
