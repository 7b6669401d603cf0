/* What a plan may and may not do: its memory, its inputs, and the lists between plans. */
#include "autodiff/derivatives.h"
#include "kernels/cpu/cpu.h"
#include "ops/formula.h"
#include "runtime/list.h"
#include "runtime/program.h"
#include "tests/support/trial.h"

static Runtime *new_runtime(void) {
    return runtime_new(test_arena, cpu_device(test_arena, cpu_widest_isa()), PLAN_TUNED);
}

static Value gradient_of(Graph *g, Value y, Value x) {
    Value ones = filled_like(g, y, 1);
    return *derive_gradients(&(Tape){g, {&y, 1, 1}, {&x, 1, 1}}, &ones, 1);
}

/* What the runtime holds once it has computed `y` from a random `x`, in sizes of `x`. */
static double memory_for(const Graph *g, Value x, Value y) {
    Runtime *runtime = new_runtime();
    const Tensor *fed = random_tensor(x->type, x->shape, -1, 1, 0);
    program_run(program_new(test_arena, runtime, g, &(Values){&x, 1, 1}, &(Values){&y, 1, 1}), &fed);
    return (double)runtime->held_bytes / (double)tensor_bytes(fed);
}

static void assert_plain_plan_agrees(const Graph *g, Value x, Value dx) {
    const Tensor *fed = random_tensor(x->type, x->shape, -1, 1, 0);
    Runtime *plain = runtime_new(test_arena, cpu_device(test_arena, cpu_widest_isa()), PLAN_PLAIN);
    assert_close(*evaluate(g, (Values){&x, 1, 1}, &fed, (Values){&dx, 1, 1}),
                 *program_run(program_new(test_arena, plain, g, &(Values){&x, 1, 1}, &(Values){&dx, 1, 1}), &fed),
                 1e-12, 0, "dx");
}

TEST(many_lookups_have_one_table_of_gradient) {
    Graph *g = graph_new(test_arena, test_catalog);
    Value table = graph_input(g, TYPE_FLOAT32, &SHAPE(4096, 64));
    Value total = scalar_like(g, table, 0);
    for (int i = 0; i < 20; i++) {
        total = add(g, total, APPLY(g, "Sin", gather(g, APPLY(g, "Identity", table), INTS(g, i, 7 * i), 0, 0)));
    }
    ck_assert_double_lt(memory_for(g, table, gradient_of(g, total, table)), 1.2);
}

TEST(a_running_sum_of_products_does_not_hold_them_all) {
    Graph *g = graph_new(test_arena, test_catalog);
    Value weights = graph_input(g, TYPE_FLOAT32, &SHAPE(512, 512));
    Value state = graph_constant(g, random_tensor(TYPE_FLOAT32, &SHAPE(1, 512), -1, 1, 1));
    for (int i = 0; i < 20; i++) {
        state = APPLY(g, "Tanh", APPLY(g, "MatMul", state, weights));
    }
    ck_assert_double_lt(memory_for(g, weights, gradient_of(g, state, weights)), 5);
}

TEST(an_elementwise_chain_needs_no_memory_between_its_ends) {
    Graph *g = graph_new(test_arena, test_catalog);
    Value x = graph_input(g, TYPE_FLOAT32, &SHAPE(1 << 18));
    Value y = x;
    for (int i = 0; i < 8; i++) {
        y = mul(g, APPLY(g, "Tanh", y), x);
    }
    ck_assert_double_lt(memory_for(g, x, gradient_of(g, y, x)), 1.2);
}

TEST(an_activation_is_not_kept_beside_the_product_that_it_comes_from) {
    enum { LAYERS = 12 };
    Graph *g = graph_new(test_arena, test_catalog);
    Value x = graph_input(g, TYPE_FLOAT64, &SHAPE(16384, 16));
    Value weights = graph_constant(g, random_tensor(TYPE_FLOAT64, &SHAPE(16, 16), -0.6, 0.6, 1));
    Value scale = APPLY(g, "Cos", reduced(g, "Mean", x, INTS(g, 0)));
    Value y = x;
    for (int i = 0; i < LAYERS; i++) {
        y = APPLY(g, "Relu", mul(g, APPLY(g, "MatMul", y, mul(g, weights, scale)), scale));
    }
    Value dx = gradient_of(g, y, x);
    ck_assert_double_lt(memory_for(g, x, dx), 1.5 * LAYERS);
    assert_plain_plan_agrees(g, x, dx);
}

TEST(a_table_of_distances_is_never_stored) {
    enum { POINTS = 1100 };
    Graph *g = graph_new(test_arena, test_catalog);
    Value x = graph_input(g, TYPE_FLOAT64, &SHAPE(POINTS, 3));
    Value squares = reduced(g, "Sum", square(g, sub(g, expand_dims(g, x, 1), expand_dims(g, x, 0))), INTS(g, 2));
    Value inverse = APPLY(g, "Rsqrt", plus(g, squares, 1));
    Value dx = gradient_of(g, square(g, reduced(g, "Sum", mul(g, inverse, APPLY(g, "Exp", inverse)), INTS(g, 1))), x);
    arena_context(test_arena)->settings.threads = 2;
    ck_assert_double_lt(memory_for(g, x, dx), POINTS / 30.0);
    assert_plain_plan_agrees(g, x, dx);
}

TEST(one_program_follows_shapes_that_depend_on_its_inputs) {
    Graph *g = graph_new(test_arena, test_catalog);
    Value x = graph_input(g, TYPE_INT32, &UNKNOWN_SHAPE);
    Value y = iota(g, reduced(g, "Sum", x, INTS(g, 0)));
    Program *program = program_new(test_arena, new_runtime(), g, &(Values){&x, 1, 1}, &(Values){&y, 1, 1});
    const char *const runs[][2] = {{"[1,2]", "[0,1,2]"}, {"[1,1]", "[0,1]"}, {"[1,0,0]", "[0]"}, {"[1,2]", "[0,1,2]"}};
    for (int i = 0; i < LENGTH(runs); i++) {
        const Tensor *fed = literal(TYPE_INT32, runs[i][0]);
        assert_equals(*program_run(program, &fed), runs[i][1]);
    }
}

TEST(a_watched_constant_is_read_again_on_every_run) {
    Graph *g = graph_new(test_arena, test_catalog);
    Tensor *weight = tensor_copy(test_arena, literal(TYPE_FLOAT32, "3"));
    Value w = graph_constant(g, weight);
    Value y = square(g, w);
    w->is_watched = true;
    Program *program = program_new(test_arena, new_runtime(), g, &(Values){0}, &(Values){&y, 1, 1});
    assert_equals(*program_run(program, NULL), "9");
    tensor_set(weight, 0, (Number){4, 0});
    assert_equals(*program_run(program, NULL), "16");
}

/* Versions are read in an order that both undoes changes and, for the far ones, copies. */
TEST(every_version_of_a_list_keeps_its_elements) {
    enum { VERSIONS = 300, SLOTS = 7 };
    Runtime *runtime = new_runtime();
    RuntimeTensor *versions[VERSIONS];
    RuntimeTensor *list = list_new(runtime, &SCALAR_SHAPE, 0);
    for (int i = 0; i < VERSIONS; i++) {
        RuntimeTensor *item = runtime_tensor_new(runtime, ON_HOST, TYPE_INT32, &SCALAR_SHAPE);
        tensor_set(&item->tensor, 0, (Number){i, 0});
        list_put(runtime, &list, i % SLOTS, item);
        versions[i] = runtime_tensor_hold(list);
    }
    for (int turn = 0; turn < 2 * VERSIONS; turn++) {
        const int i = turn < VERSIONS ? turn * 37 % VERSIONS : 2 * VERSIONS - 1 - turn;
        ck_assert_int_eq(versions[i]->length, min_i64(i + 1, SLOTS));
        for (int slot = 0; slot < versions[i]->length; slot++) {
            ck_assert_int_eq(tensor_integer(&list_items(runtime, versions[i])[slot]->tensor, 0),
                             i - (i - slot) % SLOTS);
        }
    }
}

static void run_without_inputs(void *program) {
    program_run(program, NULL);
}

/* What the stages after a size that depends on data need is not known when an earlier one is refused. */
TEST(a_refusal_says_whether_its_figure_is_the_whole_need) {
    Graph *g = graph_new(test_arena, test_catalog);
    Value draws = APPLY_WITH(g, "RandomUniform", ATTRS(TYPE_ATTR("dtype", TYPE_FLOAT32)), INTS(g, 1 << 20));
    Value places = APPLY(g, "Where", compared(g, "Less", draws, 0.5));
    Program *one_stage = program_new(test_arena, new_runtime(), g, &(Values){0}, &(Values){&draws, 1, 1});
    Program *two_stages = program_new(test_arena, new_runtime(), g, &(Values){0}, &(Values){&places, 1, 1});
    arena_context(test_arena)->settings.memory_limit = 1 << 20;
    assert_fails(run_without_inputs, one_stage, "the computation needs 4.1 MiB of memory, and memory_limit is 1.0 MiB");
    assert_fails(run_without_inputs, two_stages, "the computation needs at least ");
}

void plan_tests(TCase *tests) {
    add_test(tests, a_refusal_says_whether_its_figure_is_the_whole_need);
    add_test(tests, many_lookups_have_one_table_of_gradient);
    add_test(tests, a_running_sum_of_products_does_not_hold_them_all);
    add_test(tests, an_elementwise_chain_needs_no_memory_between_its_ends);
    add_test(tests, an_activation_is_not_kept_beside_the_product_that_it_comes_from);
    add_test(tests, a_table_of_distances_is_never_stored);
    add_test(tests, one_program_follows_shapes_that_depend_on_its_inputs);
    add_test(tests, a_watched_constant_is_read_again_on_every_run);
    add_test(tests, every_version_of_a_list_keeps_its_elements);
}
