/* Graphs are verified after differentiation and after specialization, when the settings ask for that. */
#include "autodiff/tape.h"
#include "ops/formula.h"
#include "tests/support/trial.h"

static void apply_broken_rule(const Rule *rule, Graph *g, const Backward *op) {
    Value wrong = neg(g, op->dy[0]);
    op->dx[0] = neg(g, wrong);
    wrong->node->x[0] = op->dx[0];
}

static void differentiate_by_broken_rule(void *unused) {
    static const Rule rule = {"broken", apply_broken_rule};
    Graph *g = graph_new(test_arena, test_catalog);
    Value x = graph_input(g, TYPE_FLOAT32, &SCALAR_SHAPE);
    Value y = APPLY(g, "Exp", x);
    y->node->rule = &rule;
    tape_gradients(&(Tape){g, {&y, 1, 1}, {&x, 1, 1}}, &x);
}

TEST(a_rule_that_makes_a_cycle_is_caught) {
    arena_context(test_arena)->settings.verifies = false;
    differentiate_by_broken_rule(NULL);
    arena_context(test_arena)->settings.verifies = true;
    assert_fails(differentiate_by_broken_rule, NULL,
                 "invalid graph after differentiation: node 2 (Neg): input 0 is not an output of an earlier node");
}

static Value simplify_wrongly(Graph *g, const Node *n) {
    n->y[0]->type = TYPE_FLOAT64;
    return NULL;
}

static void run_with_broken_simplification(void *unused) {
    Graph *g = graph_new(test_arena, test_catalog);
    Value x = graph_input(g, TYPE_FLOAT32, &SCALAR_SHAPE);
    Op *op = CLONE(test_arena, Op, hash_map_get(&test_catalog->by_name, "Exp"));
    op->simplify = simplify_wrongly;
    const Tensor *one = literal(TYPE_FLOAT32, "1");
    evaluate(g, (Values){&x, 1, 1}, &one, (Values){graph_add(g, op, NO_ATTRS, &x, 1)->y, 1, 1});
}

TEST(a_simplification_that_changes_a_type_is_caught) {
    arena_context(test_arena)->settings.verifies = true;
    assert_fails(run_with_broken_simplification, NULL,
                 "invalid graph after specialization: node 1 (Exp): output 0 is float64");
}

void verified_gradients_tests(TCase *tests) {
    add_test(tests, a_rule_that_makes_a_cycle_is_caught);
    add_test(tests, a_simplification_that_changes_a_type_is_caught);
}
