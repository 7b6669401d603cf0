/* What plans do without a limit to need less memory: they drop cheap values, and results lend their room. */
#include "autodiff/derivatives.h"
#include "kernels/cpu/cpu.h"
#include "ops/formula.h"
#include "runtime/program.h"
#include "tests/support/trial.h"

typedef struct Network {
    Tape tape;
    Tensors data;
    Values gradients;
} Network;

static Value add_source(Network *n, Shape shape, double reach) {
    PUSH(test_arena, &n->data, random_tensor(TYPE_FLOAT32, &shape, -reach, reach, n->data.count));
    Value source = graph_input(n->tape.graph, TYPE_FLOAT32, &shape);
    PUSH(test_arena, &n->tape.sources, source);
    return source;
}

static void derive(Network *n, Value target) {
    PUSH(test_arena, &n->tape.targets, target);
    n->gradients = (Values){derive_gradients(&n->tape, &target, 1), n->data.count, n->data.count};
}

static Runtime *tuned_runtime(Isa isa, int threads, Eagerness eagerness) {
    arena_context(test_arena)->settings.threads = threads;
    Runtime *runtime = runtime_new(test_arena, cpu_device(test_arena, isa), PLAN_TUNED);
    runtime->eagerness = eagerness;
    return runtime;
}

static Runtime *unsliced_runtime(Isa isa, int threads, Eagerness eagerness) {
    Runtime *runtime = tuned_runtime(isa, threads, eagerness);
    runtime->device->kernels[STEP_BATCH_TILES] = NULL;
    return runtime;
}

static const Tensor *const *run(Runtime *runtime, const Network *n, Values results) {
    return program_run(program_new(test_arena, runtime, n->tape.graph, &n->tape.sources, &results), n->data.items);
}

/* A product, or a convolution that keeps the image's size. */
static Value weighted(Graph *g, const char *op, Value x, Value weights) {
    const Attrs window =
        ATTRS(ints_attr(test_arena, "strides", &(Ints){4, {1, 1, 1, 1}}), STRING_ATTR("padding", "SAME"));
    return APPLY_WITH(g, op, rank_of(x) == 4 ? window : NO_ATTRS, x, weights);
}

/* Each block widens a narrow tensor, so its large values are cheap to have again. */
static Network bottleneck_network(void) {
    enum { NARROW = 8, WIDE = 48, BLOCKS = 6 };
    Graph *g = graph_new(test_arena, test_catalog);
    Network n = {.tape.graph = g};
    Value h = add_source(&n, SHAPE(4, 12, 12, NARROW), 1);
    for (int i = 0; i < BLOCKS; i++) {
        Value wide = weighted(g, "Conv2D", h, add_source(&n, SHAPE(1, 1, NARROW, WIDE), 0.5));
        wide = APPLY(g, "Relu6", mul(g, wide, add_source(&n, SHAPE(WIDE), 1)));
        wide = weighted(g, "DepthwiseConv2dNative", wide, add_source(&n, SHAPE(3, 3, WIDE, 1), 0.5));
        wide = sub(g, wide, reduced_keeping_dims(g, "Max", wide, INTS(g, 3)));
        h = add(g, h, weighted(g, "Conv2D", wide, add_source(&n, SHAPE(1, 1, WIDE, NARROW), 0.05)));
    }
    derive(&n, h);
    return n;
}

TEST(dropped_values_come_back_with_the_same_bits) {
    const Network n = bottleneck_network();
    Runtime *keeping = unsliced_runtime(cpu_widest_isa(), 1 + round, FOR_GAIN);
    Runtime *dropping = unsliced_runtime(cpu_widest_isa(), 1 + round, EAGERLY);
    const Tensor *const *expected = run(keeping, &n, n.gradients);
    const Tensor *const *results = run(dropping, &n, n.gradients);
    for (int i = 0; i < n.gradients.count; i++) {
        assert_close(results[i], expected[i], 0, 0, "a gradient from dropped values");
    }
    ck_assert_double_lt((double)dropping->held_bytes, 0.7 * (double)keeping->held_bytes);
}

typedef struct ShortSum {
    const char *op;
    Shape data;
    Shape weights;
    int part; /* of the first axis */
} ShortSum;

static Value rows_of(Graph *g, Value x, int first, int count) {
    return gather(g, x, APPLY(g, "Range", int_scalar(g, first), int_scalar(g, first + count), int_scalar(g, 1)), 0, 0);
}

/* Dropping relies on this, since a step may be sliced and its repeat not. */
TEST(a_short_sum_has_the_same_bits_in_any_part_of_its_batch) {
    const ShortSum sums[] = {{"MatMul", SHAPE(600, TILE_INVARIANT_TERMS), SHAPE(TILE_INVARIANT_TERMS, 70), 2},
                             {"MatMul", SHAPE(600, TILE_INVARIANT_TERMS), SHAPE(TILE_INVARIANT_TERMS, 1), 3},
                             {"MatMul", SHAPE(600, 3), SHAPE(3, 130), 50},
                             {"Conv2D", SHAPE(6, 19, 20, 5), SHAPE(3, 3, 5, 70), 1},
                             {"Conv2D", SHAPE(200, 1, 1, 5), SHAPE(3, 3, 5, 70), 1},
                             {"DepthwiseConv2dNative", SHAPE(6, 19, 20, 35), SHAPE(5, 5, 35, 1), 1}};
    const ShortSum *sum = &sums[round];
    Graph *g = graph_new(test_arena, test_catalog);
    Network n = {.tape.graph = g};
    Value x = add_source(&n, sum->data, 1);
    Value weights = add_source(&n, sum->weights, 1);
    Value both[] = {weighted(g, sum->op, rows_of(g, x, sum->part, sum->part), weights),
                    rows_of(g, weighted(g, sum->op, x, weights), sum->part, sum->part)};
    for (Isa isa = ISA_BASELINE; isa <= cpu_widest_isa(); isa++) {
        const Tensor *part = *run(unsliced_runtime(isa, 1, FOR_GAIN), &n, (Values){both, 1, 1});
        for (int threads = 1; threads <= 16; threads *= 4) {
            const Tensor *whole = *run(unsliced_runtime(isa, threads, FOR_GAIN), &n, (Values){both + 1, 1, 1});
            assert_close(part, whole, 0, 0, sum->op);
        }
    }
}

static Value tanh_layer(Network *n, Value x) {
    const int64_t channels = size_from_end(x->shape, 1);
    Graph *g = n->tape.graph;
    return APPLY(g, "Tanh", weighted(g, "Conv2D", x, add_source(n, SHAPE(1, 1, channels, channels), 0.2)));
}

/* The small product joins a run, whose slices each give a term of it. A repeat outside a run would have other bits, and
 * the gradient would not find the maximum among them. */
TEST(a_product_that_sums_over_the_batch_is_not_dropped) {
    enum { BATCH = 16, SIDE = 64, CHANNELS = 144, LAYERS = 3 };
    Graph *g = graph_new(test_arena, test_catalog);
    Network n = {.tape.graph = g};
    Value h = tanh_layer(&n, add_source(&n, SHAPE(BATCH, SIDE, SIDE, CHANNELS), 1));
    Value means = APPLY(g, "Mean", h, INTS(g, 1, 2));
    Value covariances = APPLY_WITH(g, "MatMul", ATTRS(BOOL_ATTR("transpose_a", true)), means, means);
    h = mul(g, h, APPLY(g, "Max", covariances, INTS(g, 1)));
    for (int i = 0; i < LAYERS; i++) {
        h = tanh_layer(&n, h);
    }
    derive(&n, h);
    const Values first = {n.gradients.items + 1, 1, 1};
    assert_close(*run(tuned_runtime(cpu_widest_isa(), 2, FOR_GAIN), &n, first),
                 *run(unsliced_runtime(cpu_widest_isa(), 2, FOR_GAIN), &n, first), 1e-4, 1e-4, "the gradient");
}

/* Each layer keeps as many bytes as its weights' gradient takes, and lets them go as that is written. */
TEST(gradients_take_the_room_of_spent_values) {
    enum { SIDE = 128, LAYERS = 30 };
    Graph *g = graph_new(test_arena, test_catalog);
    Network n = {.tape.graph = g};
    Value h = add_source(&n, SHAPE(SIDE, SIDE), 1);
    for (int i = 0; i < LAYERS; i++) {
        h = APPLY(g, "Tanh", APPLY(g, "MatMul", h, add_source(&n, SHAPE(SIDE, SIDE), 0.15)));
    }
    derive(&n, h);
    Runtime *runtime = unsliced_runtime(cpu_widest_isa(), 1, FOR_GAIN);
    const Tensor *const *results = run(runtime, &n, n.gradients);
    ck_assert_double_lt((double)runtime->held_bytes, 1.5 * LAYERS * SIDE * SIDE * sizeof(float));
    for (int i = 0; i < n.gradients.count; i++) {
        const Tensor *alone =
            *run(unsliced_runtime(cpu_widest_isa(), 1, FOR_GAIN), &n, (Values){n.gradients.items + i, 1, 1});
        assert_close(results[i], alone, 0, 0, "a gradient that lent its room");
    }
}

void memory_tests(TCase *tests) {
    add_rounds(tests, dropped_values_come_back_with_the_same_bits, 0, 3);
    add_rounds(tests, a_short_sum_has_the_same_bits_in_any_part_of_its_batch, 0, 6);
    add_test(tests, a_product_that_sums_over_the_batch_is_not_dropped);
    add_test(tests, gradients_take_the_room_of_spent_values);
}
