#include "tests/support/repeat.h"

#include "ops/formula.h"
#include "tests/support/harness.h"

static Function with_parameters(const Graph *outer, const Values *initial) {
    Function f = function_new(outer);
    for (int i = 0; i < initial->count; i++) {
        function_add_parameter(&f, initial->items[i]->type, i == 0 ? &SCALAR_SHAPE : &UNKNOWN_SHAPE);
    }
    return f;
}

const Value *repeat(Graph *g, Value iterations, Iteration iteration, const Value *x, const Value *starts, int count) {
    Values initial = {0};
    for (int i = -1; i < count; i++) {
        PUSH(test_arena, &initial, i < 0 ? int_scalar(g, 0) : starts[i]);
    }
    Function condition = with_parameters(g, &initial);
    function_add_result(&condition, APPLY(condition.graph, "Less", condition.parameters.items[0], iterations));
    Function body = with_parameters(g, &initial);
    Value *carried = CLONE_ARRAY(test_arena, Value, body.parameters.items, initial.count);
    iteration(body.graph, carried[0], carried + 1, x);
    carried[0] = plus(body.graph, carried[0], 1);
    for (int i = 0; i < initial.count; i++) {
        function_add_result(&body, carried[i]);
    }
    return flow_add_loop(g, condition, body, initial)->y + 1;
}
