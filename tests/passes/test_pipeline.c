/* What the pipeline of passes makes of a graph, seen through the runtime's dump hook, and what it asks of a device. */
#include "graph/flow.h"
#include "kernels/cpu/cpu.h"
#include "ops/formula.h"
#include "runtime/program.h"
#include "tests/support/trial.h"

typedef struct Dumps {
    Text graphs;
    Text plans;
} Dumps;

static void keep_graph(void *dumps, const char *text) {
    text_print(&((Dumps *)dumps)->graphs, "%s", text);
}

static void keep_plan(void *dumps, const char *text) {
    text_print(&((Dumps *)dumps)->plans, "%s", text);
}

/* Runs twice, so that a plan that is reported again shows up. */
static Dumps dumps_of(Value x, Value y, DeviceLimits limits) {
    Dumps dumps = {{test_arena}, {test_arena}};
    Device *device = cpu_device(test_arena, ISA_BASELINE);
    device->limits = limits;
    Runtime *runtime = runtime_new(test_arena, device, PLAN_TUNED);
    runtime->dump = (DumpHook){keep_graph, keep_plan, &dumps};
    Program *program = program_new(test_arena, runtime, x->node->graph, &(Values){&x, 1, 1}, &(Values){&y, 1, 1});
    const Tensor *input = random_tensor(x->type, x->shape, 0, 1, 1);
    program_run(program, &input);
    program_run(program, &input);
    return dumps;
}

static bool plans_have(Dumps dumps, const char *words) {
    return strstr(text_string(&dumps.plans), words) != NULL;
}

TEST(the_hook_gets_the_graph_and_each_plan_once) {
    Graph *g = graph_new(test_arena, test_catalog);
    Value x = graph_input(g, TYPE_FLOAT32, &SHAPE(2, 3));
    (void)APPLY(g, "Sin", x);
    const Dumps dumps = dumps_of(x, neg(g, APPLY(g, "Exp", x)), (DeviceLimits){0});
    ck_assert_str_eq(text_string(&dumps.graphs), "%0: float32[2,3] = Placeholder() dtype=float32 shape=[2,3]\n"
                                                 "%2: float32[2,3] = Exp(%0)\n"
                                                 "%3: float32[2,3] = Neg(%2)\n"
                                                 "return %3\n");
    ck_assert_str_eq(text_string(&dumps.plans), "plan for stage 1: arena of 0 bytes\n"
                                                "takes %0 as b0[2,3]\n"
                                                "gives %3 as b2[2,3]\n"
                                                "b0: input float32[6]\n"
                                                "b2: output float32[6]\n"
                                                "0: map\n"
                                                "    v0: float32 = LOAD b0[2,3]\n"
                                                "    v1: float32 = EXP v0\n"
                                                "    v2: float32 = NEG v1\n"
                                                "    b2[2,3] = v2\n");
}

/* Only the final results share a block with scratch buffers. Whether messages name a node has no say in that. */
TEST(nesting_is_told_by_the_program_and_not_by_the_origin) {
    const bool is_nested = round;
    const Origin origin = {"caller", "Call", PASS_FORWARD};
    Graph *g = graph_new(test_arena, test_catalog);
    Value x = graph_input(g, TYPE_FLOAT32, &SHAPE(32, 32));
    Function branch = function_new(g);
    Value y = x;
    for (int i = 0; i < 3; i++) {
        y = APPLY(is_nested ? branch.graph : g, "MatMul", y, x);
    }
    if (is_nested) {
        function_add_result(&branch, y);
        y = flow_add_branch(g, int_scalar(g, 0), &branch, 1)->y[0];
    }
    set_origin(test_arena, is_nested ? NULL : &origin);
    const Dumps dumps = dumps_of(x, y, (DeviceLimits){0});
    ck_assert_int_eq(plans_have(dumps, "of a loop or a branch"), is_nested);
    ck_assert_int_eq(plans_have(dumps, "block of 4096 bytes"), !is_nested);
}

TEST(an_epilogue_is_fused_unless_the_device_lacks_it) {
    Graph *g = graph_new(test_arena, test_catalog);
    Value x = graph_input(g, TYPE_FLOAT32, &SHAPE(2, 2));
    Value y = add(g, APPLY(g, "MatMul", x, x), x);
    ck_assert(plans_have(dumps_of(x, y, (DeviceLimits){0}), "matmul(b0[2,2], b0[2,2], b0[2,2])"));
    ck_assert(plans_have(dumps_of(x, y, (DeviceLimits){.matmul_lacks_epilogue = true}), "matmul(b0[2,2], b0[2,2])"));
}

TEST(batch_axes_are_joined_by_a_copy_only_if_the_device_needs_that) {
    Graph *g = graph_new(test_arena, test_catalog);
    Value x = graph_input(g, TYPE_FLOAT32, &SHAPE(2, 3, 4, 4));
    Value swapped = transpose(g, x, INTS(g, 1, 0, 2, 3));
    Value y = APPLY(g, "BatchMatMulV2", swapped, swapped);
    ck_assert(!plans_have(dumps_of(x, y, (DeviceLimits){0}), ": map"));
    ck_assert(plans_have(dumps_of(x, y, (DeviceLimits){.matmul_has_one_batch_axis = true}), ": map"));
}

TEST(weights_are_widened_once_if_many_runs_are_expected_and_they_have_room) {
    const bool has_room = round;
    Graph *g = graph_new(test_arena, test_catalog);
    Value x = graph_input(g, TYPE_FLOAT32, &SHAPE(2, 300));
    Tensor *halves = tensor_new(test_arena, TYPE_FLOAT16, &SHAPE(300, 400));
    tensor_set(halves, 0, (Number){0.5, 0});
    Value y = APPLY(g, "MatMul", x, cast(g, graph_constant(g, halves), TYPE_FLOAT32));
    arena_context(test_arena)->settings.memory_limit = has_room ? 32 << 20 : 8 << 20;
    Dumps dumps = {{test_arena}, {test_arena}};
    Runtime *runtime = runtime_new(test_arena, cpu_device(test_arena, cpu_widest_isa()), PLAN_TUNED);
    runtime->dump = (DumpHook){keep_graph, keep_plan, &dumps};
    runtime_expect_many_runs(runtime);
    Program *program = program_new(test_arena, runtime, g, &(Values){&x, 1, 1}, &(Values){&y, 1, 1});
    for (int seed = 0; seed < 2; seed++) {
        const Tensor *input = random_tensor(x->type, x->shape, 0, 1, seed);
        ck_assert(tensor_real(*program_run(program, &input), 0) == tensor_real(input, 0) / 2);
    }
    ck_assert_int_eq(plans_have(dumps, "CAST"), !has_room);
}

static void fuse(void *lowering) {
    pipeline_fuse(lowering, (PassOptions){.optimizes = true});
}

TEST(steps_are_verified_only_when_the_settings_ask) {
    static const Shape shape = {1, {4}};
    Lowering l = {.arena = test_arena};
    LOWER_MAP(&l, SCALAR_NEG, lower_buffer(&l, BUFFER_SCRATCH, TYPE_FLOAT32, &shape)).buffer->kind = BUFFER_OUTPUT;
    arena_context(test_arena)->settings.verifies = false;
    fuse(&l);
    arena_context(test_arena)->settings.verifies = true;
    assert_fails(fuse, &l, "invalid steps after lowering: step 0 (map): it reads b0 before");
}

void pipeline_tests(TCase *tests) {
    add_test(tests, the_hook_gets_the_graph_and_each_plan_once);
    add_rounds(tests, nesting_is_told_by_the_program_and_not_by_the_origin, 0, 2);
    add_test(tests, an_epilogue_is_fused_unless_the_device_lacks_it);
    add_test(tests, batch_axes_are_joined_by_a_copy_only_if_the_device_needs_that);
    add_rounds(tests, weights_are_widened_once_if_many_runs_are_expected_and_they_have_room, 0, 2);
    add_test(tests, steps_are_verified_only_when_the_settings_ask);
}
