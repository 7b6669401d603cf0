#include "autodiff/derivatives.h"
#include "autodiff/rules.h"
#include "autodiff/walk.h"
#include "check/check.h"
#include "check/directions.h"
#include "kernels/cpu/cpu.h"
#include "ops/formula.h"
#include "tests/support/random_graph.h"

#include <math.h>

enum { PLANTED_GRAPHS = 200 };

static Checker checker_for(const Subject *subject) {
    Graph *g = graph_new(test_arena, test_catalog);
    g->is_wide = g->has_holds = true;
    Checker c = {.evaluator = {g, runtime_new(test_arena, cpu_device(test_arena, cpu_widest_isa()), PLAN_TUNED)},
                 .tolerance = {1e-4, NAN},
                 .requirements = NEEDS_FINITE | NEEDS_NUMERIC,
                 .order = 1};
    for (int i = 0; i < subject->inputs.count; i++) {
        PUSH(test_arena, &c.evaluator.inputs, graph_input(g, TYPE_FLOAT64, &subject->inputs.items[i]->shape));
    }
    c.evaluator.values = subject->inputs;
    c.tape = (Tape){g, subject->build(g, c.evaluator.inputs.items, subject->recipe), c.evaluator.inputs};
    for (int id = 0; id < g->nodes.count; id++) {
        Node *n = g->nodes.items[id];
        n->name = formatted(test_arena, "node %d", id);
        n->origin = CLONE(test_arena, Origin, (&(Origin){n->name, n->op->name, PASS_FORWARD}));
    }
    return c;
}

/* NULL if all pass. */
static const Finding *first_failure(const Checker *c) {
    const Finding *findings = check_gradients(test_arena, c);
    for (int i = 0; i < c->tape.sources.count; i++) {
        if (findings[i].status) {
            return &findings[i];
        }
    }
    return NULL;
}

typedef enum { FLIPS_SIGN, ADDS_A_PERCENT, DROPS_ALL, SPOILS_ONE_ELEMENT, FAULT_COUNT } FaultKind;

typedef struct Fault {
    FaultKind kind;
    int64_t element;
} Fault;

static void apply_fault(const Rule *rule, Graph *g, const Backward *op) {
    static const double factors[] = {[FLIPS_SIGN] = -1, [ADDS_A_PERCENT] = 1.01, [DROPS_ALL] = 0};
    const Fault *fault = rule->data;
    op->node->op->gradient(g, op);
    for (int i = 0; i < op->node->x_count; i++) {
        Value dx = op->dx[i];
        if (dx && fault->kind == SPOILS_ONE_ELEMENT) {
            const int64_t element = fault->element % shape_count(op->x[i]->shape);
            op->dx[i] = mul(g, dx, plus(g, unit_like(g, dx, scalar_of(g, TYPE_INT64, (double)element)), 1));
        } else if (dx) {
            op->dx[i] = scaled(g, dx, factors[fault->kind]);
        }
    }
}

static const Rule *faulty_rule(Fault fault) {
    return CLONE(test_arena, Rule, (&(Rule){"faulty", apply_fault, CLONE(test_arena, Fault, &fault)}));
}

/* The nodes with rules of their own that gradients pass through. */
static Nodes nodes_on_the_path(const Tape *tape) {
    const Walk walk = walk_begin(tape);
    const bool *varies = walk_record(&walk, tape->sources.items, tape->sources.count);
    const bool *matters = walk_ancestors(&walk, false);
    Nodes nodes = {0};
    for (int id = 0; id < walk.node_count; id++) {
        Node *n = tape->graph->nodes.items[id];
        if (n->op->gradient && !is_transparent(n) && varies[n->y[0]->id] && matters[n->y[0]->id]) {
            PUSH(test_arena, &nodes, n);
        }
    }
    return nodes;
}

static const Tensor **gradients_of(const Checker *c) {
    const Tensor **values = evaluator_compute(&c->evaluator, test_arena, c->tape.targets);
    Value *upstream = NEW_ARRAY(test_arena, Value, c->tape.targets.count);
    for (int i = 0; i < c->tape.targets.count; i++) {
        upstream[i] = graph_constant(c->tape.graph, random_tensor(TYPE_FLOAT64, &values[i]->shape, -1, 1, i));
    }
    return evaluator_compute(&c->evaluator, test_arena,
                             value_span(derive_gradients(&c->tape, upstream, 1), c->tape.sources.count));
}

/* A fault behind a dead unit, or in a term that is faint beside the others, leaves the gradient right. */
static bool spoils_a_gradient(const Checker *c, const Tensor *const *right) {
    const Tensor **spoiled = gradients_of(c);
    for (int i = 0; i < c->tape.sources.count; i++) {
        const Reals a = reals_of(test_arena, right[i]);
        const Reals b = reals_of(test_arena, spoiled[i]);
        double gap = 0;
        double size = 0;
        for (int64_t at = 0; at < a.count; at++) {
            gap = hypot(gap, a.at[at] - b.at[at]);
            size = hypot(size, a.at[at]);
        }
        if (gap > 10 * (c->tolerance.relative * size + 1e-12)) {
            return true;
        }
    }
    return false;
}

/* Sound custom rules on other nodes keep the faulty one from standing out. NULL if the graph is so flat that no
 * fault shows. */
static const Node *plant_fault(const Checker *c, int seed) {
    const Nodes nodes = nodes_on_the_path(&c->tape);
    for (int i = seed % 3; i < nodes.count; i += 3) {
        nodes.items[i]->rule = rule_of_op(test_arena, nodes.items[i]->op);
    }
    const Tensor **right = gradients_of(c);
    for (int tried = 0; tried < nodes.count * FAULT_COUNT; tried++) {
        Node *n = nodes.items[(7 * seed + tried) % nodes.count];
        const Rule *sound = n->rule;
        n->rule = faulty_rule((Fault){(seed + tried / nodes.count) % FAULT_COUNT, seed});
        if (spoils_a_gradient(c, right)) {
            return n;
        }
        n->rule = sound;
    }
    return NULL;
}

TEST(a_planted_fault_is_always_caught_and_nearly_always_named) {
    int named = 0;
    for (int seed = 0, planted = 0; planted < PLANTED_GRAPHS; seed++) {
        const Subject subject = random_subject(seed, TYPE_FLOAT64);
        const Checker checker = checker_for(&subject);
        const Node *faulty = plant_fault(&checker, seed);
        if (!faulty) {
            continue;
        }
        planted++;
        const Finding *finding = first_failure(&checker);
        ck_assert_msg(finding, "the fault at %s (%s) of graph %d passed", faulty->name, faulty->op->name, seed);
        named += finding->culprit && str_equal(finding->culprit, faulty->name);
    }
    ck_assert_int_ge(named, PLANTED_GRAPHS * 95 / 100);
}

TEST(sound_random_graphs_pass_to_second_order) {
    const Subject subject = random_subject(round, TYPE_FLOAT64);
    Checker checker = checker_for(&subject);
    checker.order = 2;
    const Finding *finding = first_failure(&checker);
    ck_assert_msg(!finding, "%s: %s", subject.name, finding ? finding->reason : "");
}

static Values build_exponential(Graph *g, const Value *inputs, const void *recipe) {
    return value_span(APPLY(g, "Exp", inputs[0])->node->y, 1);
}

/* The elements span a factor of 400, or of a million in odd rounds. */
TEST(one_wrong_element_in_a_thousand_is_found) {
    const double reach = round % 2 ? 7 : 3;
    const Tensor *x = random_tensor(TYPE_FLOAT64, &SHAPE(1000), -reach, reach, round);
    const Checker checker = checker_for(&(Subject){"exp", {&x, 1, 1}, build_exponential});
    const int element = 97 * round;
    checker.tape.targets.items[0]->node->rule = faulty_rule((Fault){SPOILS_ONE_ELEMENT, element});
    const Finding *finding = first_failure(&checker);
    ck_assert_msg(finding, "element %d, where x is %g, passed", element, tensor_real(x, element));
    ck_assert_str_eq(finding->index, formatted(test_arena, "[%d]", element));
    ck_assert_double_eq_tol(finding->got / finding->expected, 2, 1e-3);
}

/* Along about one direction in a hundred, such errors cancel to within the tolerance. */
TEST(a_percent_on_every_element_is_found_whatever_the_seed) {
    const Tensor *x = random_tensor(TYPE_FLOAT64, &SHAPE(20), -1, 1, 0);
    for (int seed = 0; seed < 500; seed++) {
        arena_context(test_arena)->settings.seed = seed;
        const Checker checker = checker_for(&(Subject){"exp", {&x, 1, 1}, build_exponential});
        checker.tape.targets.items[0]->node->rule = faulty_rule((Fault){ADDS_A_PERCENT});
        ck_assert_msg(first_failure(&checker), "seed %d passed", seed);
    }
}

void check_tests(TCase *tests) {
    add_test(tests, a_planted_fault_is_always_caught_and_nearly_always_named);
    add_test(tests, a_percent_on_every_element_is_found_whatever_the_seed);
    add_rounds(tests, sound_random_graphs_pass_to_second_order, 0, SMALL_GRAPHS + LARGE_GRAPHS);
    add_rounds(tests, one_wrong_element_in_a_thousand_is_found, 0, 10);
}
