/* Runs of steps that are taken a slice of the batch at a time, as they are chosen for tensors of real sizes. */
#include "autodiff/derivatives.h"
#include "kernels/cpu/cpu.h"
#include "ops/formula.h"
#include "runtime/program.h"
#include "tests/support/trial.h"

typedef struct Outcome {
    Runtime *runtime;
    Program *program;
    const Tensor *const *results;
} Outcome;

static Outcome run_on_threads(const Graph *g, Values x, const Tensors *data, Values y, int threads, bool slices) {
    arena_context(test_arena)->settings.threads = threads;
    Device *device = cpu_device(test_arena, cpu_widest_isa());
    device->kernels[STEP_BATCH_TILES] = slices ? device->kernels[STEP_BATCH_TILES] : NULL;
    Outcome outcome = {runtime_new(test_arena, device, PLAN_TUNED)};
    outcome.runtime->is_profiling = true;
    outcome.program = program_new(test_arena, outcome.runtime, g, &x, &y);
    outcome.results = program_run(outcome.program, data->items);
    return outcome;
}

static void name_what_follows(const char *name) {
    set_origin(test_arena, CLONE(test_arena, Origin, (&(Origin){name, "", PASS_FORWARD})));
}

static Value convolutional_network(Graph *g, const Value *x) {
    const Attrs same_size =
        ATTRS(ints_attr(test_arena, "strides", &(Ints){4, {1, 1, 1, 1}}), STRING_ATTR("padding", "SAME"));
    const Attrs halving =
        ATTRS(ints_attr(test_arena, "strides", &(Ints){4, {1, 2, 2, 1}}),
              ints_attr(test_arena, "ksize", &(Ints){4, {1, 3, 3, 1}}), STRING_ATTR("padding", "SAME"));
    name_what_follows("first");
    Value h = APPLY(g, "Tanh", mul(g, APPLY_WITH(g, "Conv2D", same_size, x[0], x[1]), APPLY(g, "Exp", x[2])));
    name_what_follows("second");
    h = APPLY(g, "Sin", add(g, APPLY_WITH(g, "DepthwiseConv2dNative", same_size, h, x[3]), x[2]));
    name_what_follows("third");
    h = APPLY(g, "Tanh", APPLY_WITH(g, "Conv2D", same_size, h, x[4]));
    return APPLY_WITH(g, "AvgPool", halving, h);
}

/* The mean over the batch ends one run, and the next one reads it whole. */
static Value attention_network(Graph *g, const Value *x) {
    name_what_follows("first");
    Value h = APPLY(g, "Tanh", APPLY(g, "BatchMatMulV2", x[0], x[1]));
    name_what_follows("second");
    h = sub(g, h, reduced_keeping_dims(g, "Mean", h, INTS(g, 0, 1)));
    name_what_follows("third");
    Value scores = APPLY(g, "BatchMatMulV2", h, transpose(g, h, INTS(g, 0, 2, 1)));
    return APPLY(g, "Sin", APPLY(g, "BatchMatMulV2", APPLY(g, "Softmax", scores), h));
}

static int64_t profiled_bytes(const Runtime *runtime, const char *name) {
    const Cost *cost = hash_map_get(&runtime->costs_by_name[PASS_FORWARD], name);
    ck_assert_msg(cost && cost->seconds > 0, "the profile has no time for '%s'", name);
    return cost->bytes;
}

TEST(a_network_in_slices_gives_the_same_gradients_in_less_memory) {
    const Shape convolutional[] = {SHAPE(12, 40, 41, 3), SHAPE(3, 3, 3, 20), SHAPE(20), SHAPE(3, 3, 20, 1),
                                   SHAPE(1, 1, 20, 9)};
    const Shape attention[] = {SHAPE(12, 150, 7), SHAPE(7, 33)};
    Graph *g = graph_new(test_arena, test_catalog);
    Tape tape = {.graph = g};
    Tensors data = {0};
    for (int i = 0; i < (round % 2 ? LENGTH(attention) : LENGTH(convolutional)); i++) {
        PUSH(test_arena, &data, random_tensor(TYPE_FLOAT64, round % 2 ? &attention[i] : &convolutional[i], -1, 1, i));
        PUSH(test_arena, &tape.sources, graph_input(g, TYPE_FLOAT64, &data.items[i]->shape));
    }
    PUSH(test_arena, &tape.targets, (round % 2 ? attention_network : convolutional_network)(g, tape.sources.items));
    const Values y = {derive_gradients(&tape, tape.targets.items, 1), data.count, data.count};
    const Outcome whole = run_on_threads(g, tape.sources, &data, y, 1 + round / 2, false);
    const Outcome sliced = run_on_threads(g, tape.sources, &data, y, 1 + round / 2, true);
    ck_assert_int_lt(sliced.runtime->held_bytes, whole.runtime->held_bytes);
    ck_assert_int_eq(profiled_bytes(sliced.runtime, "third"), profiled_bytes(whole.runtime, "third"));
    Tensors first = {0};
    for (int i = 0; i < y.count; i++) {
        assert_close(sliced.results[i], whole.results[i], 1e-12, 1, "a gradient in slices");
        PUSH(test_arena, &first, tensor_copy(test_arena, sliced.results[i]));
    }
    const Tensor *const *again = program_run(sliced.program, data.items);
    for (int i = 0; i < y.count; i++) {
        assert_close(again[i], first.items[i], 0, 0, "the same gradient again");
    }
}

TEST(a_sum_over_slices_keeps_what_float32_would_lose) {
    Tensor *numbers = tensor_new(test_arena, TYPE_FLOAT32, &SHAPE(4, 8));
    tensor_set(numbers, 0, (Number){0x1p30, 0});
    tensor_set(numbers, 1, (Number){1, 0});
    tensor_set(numbers, 31, (Number){-0x1p30, 0});
    Graph *g = graph_new(test_arena, test_catalog);
    Value x = graph_input(g, TYPE_FLOAT32, &numbers->shape);
    Value y = reduced(g, "Sum", x, INTS(g, 0, 1));
    arena_context(test_arena)->settings.threads = 2;
    Runtime *runtime = runtime_new(test_arena, cpu_device(test_arena, cpu_widest_isa()), PLAN_TUNED);
    runtime->eagerness = EAGERLY;
    Program *program = program_new(test_arena, runtime, g, &(Values){&x, 1, 1}, &(Values){&y, 1, 1});
    assert_equals(*program_run(program, (const Tensor *[]){numbers}), "1");
}

void batch_tile_tests(TCase *tests) {
    add_rounds(tests, a_network_in_slices_gives_the_same_gradients_in_less_memory, 0, 6);
    add_test(tests, a_sum_over_slices_keeps_what_float32_would_lose);
}
