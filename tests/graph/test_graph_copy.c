/* Copying nodes into another graph. */
#include "graph/copy.h"
#include "graph/flow.h"
#include "graph/print.h"
#include "ops/formula.h"
#include "tests/support/harness.h"

static GraphCopier copier_from(const Graph *source) {
    return (GraphCopier){graph_new(test_arena, test_catalog), test_arena,
                         NEW_ARRAY(test_arena, Value, source->value_count)};
}

TEST(a_value_is_copied_with_what_it_needs_on_the_new_shapes) {
    Graph *g = graph_new(test_arena, test_catalog);
    Value x = graph_input(g, TYPE_FLOAT32, &UNKNOWN_SHAPE);
    (void)APPLY(g, "Sin", x);
    const Origin origin = {"e", "Exp", PASS_FORWARD};
    set_origin(test_arena, &origin);
    Value e = APPLY(g, "Exp", x);
    set_origin(test_arena, NULL);
    Value y = mul(g, e, e);
    GraphCopier c = copier_from(g);
    c.copies[x->id] = graph_input(c.into, TYPE_FLOAT32, &SHAPE(2));
    Value copy = copier_copy_value(&c, y);
    ck_assert_ptr_eq(copier_copy_value(&c, y), copy);
    ck_assert_ptr_null(arena_context(test_arena)->origin);
    Text text = {.arena = test_arena};
    graph_print(&text, c.into, NULL);
    ck_assert_str_eq(text_string(&text), "%0: float32[2] = Placeholder() dtype=float32 shape=[2]\n"
                                         "%1: float32[2] = Exp(%0) from \"e\" (Exp)\n"
                                         "%2: float32[2] = Mul(%1, %1)\n");
}

TEST(only_equal_nodes_merge_and_only_on_request) {
    Graph *g = graph_new(test_arena, test_catalog);
    Value x = graph_input(g, TYPE_FLOAT32, &SHAPE(2));
    Value sizes = INTS(g, 2);
    const Attrs floats = ATTRS(TYPE_ATTR("dtype", TYPE_FLOAT32));
    Value pairs[][2] = {{APPLY(g, "Exp", x), APPLY(g, "Exp", x)},
                        {cast(g, x, TYPE_FLOAT64), cast(g, x, TYPE_INT32)},
                        {APPLY_WITH(g, "RandomUniform", floats, sizes), APPLY_WITH(g, "RandomUniform", floats, sizes)},
                        {graph_input(g, TYPE_BOOL, &SCALAR_SHAPE), graph_input(g, TYPE_BOOL, &SCALAR_SHAPE)}};
    GraphCopier c = copier_from(g);
    c.merges_equal_nodes = round;
    for (int i = 0; i < LENGTH(pairs); i++) {
        Value first = copier_copy_value(&c, pairs[i][0]);
        ck_assert_int_eq(first == copier_copy_value(&c, pairs[i][1]), c.merges_equal_nodes && i == 0);
    }
}

TEST(a_long_chain_needs_no_deep_stack) {
    enum { LINKS = 200000 };
    Graph *g = graph_new(test_arena, test_catalog);
    Value y = graph_input(g, TYPE_FLOAT32, &SCALAR_SHAPE);
    for (int i = 0; i < LINKS; i++) {
        y = neg(g, y);
    }
    GraphCopier c = copier_from(g);
    ck_assert_int_eq(copier_copy_value(&c, y)->node->id, LINKS);
}

static void copy_into_own_graph(void *node) {
    const Node *n = node;
    graph_copy_node(n->graph, n, n->x);
}

TEST(a_branch_is_refused) {
    Graph *g = graph_new(test_arena, test_catalog);
    const Function only = function_new(g);
    assert_fails(copy_into_own_graph, flow_add_branch(g, int_scalar(g, 0), &only, 1), "cannot be copied");
}

void graph_copy_tests(TCase *tests) {
    add_test(tests, a_value_is_copied_with_what_it_needs_on_the_new_shapes);
    add_rounds(tests, only_equal_nodes_merge_and_only_on_request, 0, 2);
    add_test(tests, a_long_chain_needs_no_deep_stack);
    add_test(tests, a_branch_is_refused);
}
