/* Attention in blocks, held against the plain plan on the plain kernels, in the forms that models write it in. */
#include "autodiff/derivatives.h"
#include "check/noise.h"
#include "kernels/cpu/kernels.h"
#include "ops/formula.h"
#include "tests/support/evaluate.h"

#include <math.h>

enum { SAMPLES = 2, HEADS = 2, FEATURES = 5, VALUE_FEATURES = 4 };

/* The first three inputs are [samples, heads, tokens, features]. The bias is [samples, 1, queries, keys]. */
enum { QUERY, KEY, VALUE, BIAS, UPSTREAM, INPUTS };

typedef struct Example {
    Graph *g;
    Value x[INPUTS];
    const Tensor *data[INPUTS];
    Tape tape;
    Values results;
} Example;

typedef Value (*Form)(Graph *g, const Value *x);

static Value einsum(Graph *g, const char *equation, Value a, Value b) {
    return APPLY_WITH(g, "Einsum", ATTRS(STRING_ATTR("equation", equation)), a, b);
}

static Value swap_tokens_and_heads(Graph *g, Value x) {
    return transpose(g, x, INTS(g, 0, 2, 1, 3));
}

static Value scores_of(Graph *g, const Value *x) {
    return scaled(g, APPLY_WITH(g, "BatchMatMulV2", ATTRS(BOOL_ATTR("adj_y", true)), x[QUERY], x[KEY]), 0.5);
}

static Value attend(Graph *g, Value logits, Value value) {
    return APPLY(g, "BatchMatMulV2", APPLY(g, "Softmax", logits), value);
}

static Value ones_for_scores(Graph *g, const Value *x, DType type) {
    return APPLY(g, "Fill", dims_of(g, x[BIAS], 1, END), scalar_of(g, type, 1));
}

/* Returns by how many tokens each key comes after each query. */
static Value distances(Graph *g, const Value *x) {
    return sub(g, iota(g, extent(g, x[KEY], 2)), expand_dims(g, iota(g, extent(g, x[QUERY], 2)), 1));
}

static Value unmasked(Graph *g, const Value *x) {
    return attend(g, scores_of(g, x), x[VALUE]);
}

static Value with_bias(Graph *g, const Value *x) {
    return attend(g, add(g, scores_of(g, x), x[BIAS]), x[VALUE]);
}

/* Keras's layer multiplies the keys by the queries, and adds a large penalty. */
static Value keras_layer(Graph *g, const Value *x, Value is_visible) {
    Value query = scaled(g, swap_tokens_and_heads(g, x[QUERY]), 0.5);
    Value scores = einsum(g, "aecd,abcd->acbe", swap_tokens_and_heads(g, x[KEY]), query);
    Value penalty = scaled(g, one_minus(g, cast(g, is_visible, scores->type)), -3e4);
    Value weights = APPLY(g, "Softmax", add(g, scores, penalty));
    return swap_tokens_and_heads(g, einsum(g, "acbe,aecd->abcd", weights, swap_tokens_and_heads(g, x[VALUE])));
}

static Value lower_triangle(Graph *g, const Value *x) {
    return APPLY(g, "MatrixBandPart", ones_for_scores(g, x, TYPE_BOOL), int_scalar(g, -1), int_scalar(g, 0));
}

static Value keras_band_part(Graph *g, const Value *x) {
    return keras_layer(g, x, lower_triangle(g, x));
}

static Value keras_cumulative_sums(Graph *g, const Value *x) {
    Value ones = ones_for_scores(g, x, TYPE_INT32);
    return keras_layer(g, x,
                       APPLY(g, "GreaterEqual", APPLY(g, "Cumsum", ones, int_scalar(g, 1)),
                             APPLY(g, "Cumsum", ones, int_scalar(g, 2))));
}

/* Keras's dot_product_attention chooses with `where`, and takes the softmax in float32 at least. */
static Value keras_function(Graph *g, const Value *x) {
    Value scores = einsum(g, "BTNH,BSNH->BNTS", swap_tokens_and_heads(g, x[QUERY]), swap_tokens_and_heads(g, x[KEY]));
    Value logits = widened(g, scaled(g, scores, 0.5));
    logits = where(g, lower_triangle(g, x), logits, scalar_like(g, logits, -2e38));
    Value weights = cast(g, APPLY(g, "Softmax", logits), scores->type);
    return swap_tokens_and_heads(g, einsum(g, "BNTS,BSNH->BTNH", weights, swap_tokens_and_heads(g, x[VALUE])));
}

static Value merge_heads(Graph *g, Value x) {
    return reshape(g, x, JOIN(g, span_of(g, x, 0, 2), dims_of(g, x, 2, END)));
}

/* PyTorch's module multiplies stacks of rank 3, and its newer exporter turns a masked row's NaNs into zeros. */
static Value torch_module(Graph *g, const Value *x) {
    Value scores =
        APPLY(g, "BatchMatMulV2", merge_heads(g, x[QUERY]), transpose(g, merge_heads(g, x[KEY]), INTS(g, 0, 2, 1)));
    scores = reshape(g, scores, JOIN(g, dims_of(g, x[QUERY], 0, 2), dims_of(g, scores, 1, END)));
    Value logits = divide(g, scores, scalar_like(g, scores, 2));
    Value weights = APPLY(g, "Softmax", unless(g, compared(g, "Greater", distances(g, x), 0), -INFINITY, logits));
    weights = unless(g, APPLY(g, "IsNan", weights), 0, weights);
    return reshape_like(g, APPLY(g, "BatchMatMulV2", merge_heads(g, weights), merge_heads(g, x[VALUE])), x[UPSTREAM]);
}

/* ONNX's op may cap the scores, and hide the keys on both sides of a window. */
static Value capped_window(Graph *g, const Value *x) {
    Value is_near = lies_between(g, distances(g, x), int_scalar(g, -40), int_scalar(g, 2));
    Value capped = scaled(g, APPLY(g, "Tanh", scores_of(g, x)), 3);
    return attend(g, add(g, capped, unless(g, is_near, 0, scalar_like(g, capped, -INFINITY))), x[VALUE]);
}

static Value shared_heads(Graph *g, const Value *x) {
    const Value shared[] = {x[QUERY], reduced_keeping_dims(g, "Mean", x[KEY], INTS(g, 1))};
    return attend(g, scores_of(g, shared), reduced_keeping_dims(g, "Mean", x[VALUE], INTS(g, 1)));
}

static Value with_dropout(Graph *g, const Value *x) {
    Value weights = APPLY(g, "Softmax", scores_of(g, x));
    return APPLY(g, "BatchMatMulV2", where_or_zero(g, compared(g, "Greater", x[BIAS], -0.5), weights), x[VALUE]);
}

static const struct {
    Form build;
    bool is_causal;
} FORMS[] = {{unmasked},
             {with_bias},
             {shared_heads},
             {with_dropout},
             {keras_band_part, true},
             {keras_cumulative_sums, true},
             {keras_function, true},
             {torch_module, true},
             {capped_window, true}};

static Example *example(Form form, DType type, int64_t queries, int64_t keys) {
    const Shape shapes[] = {SHAPE(SAMPLES, HEADS, queries, FEATURES), SHAPE(SAMPLES, HEADS, keys, FEATURES),
                            SHAPE(SAMPLES, HEADS, keys, VALUE_FEATURES), SHAPE(SAMPLES, 1, queries, keys),
                            SHAPE(SAMPLES, HEADS, queries, VALUE_FEATURES)};
    Example *e = NEW(test_arena, Example);
    e->g = e->tape.graph = graph_new(test_arena, test_catalog);
    for (int i = 0; i < INPUTS; i++) {
        e->data[i] = random_tensor(type, &shapes[i], -1, 1, i);
        e->x[i] = graph_input(e->g, type, &SHAPE(UNKNOWN, shapes[i].dims[1], UNKNOWN, UNKNOWN));
    }
    e->tape.sources = (Values){e->x, BIAS};
    PUSH(test_arena, &e->tape.targets, APPLY(e->g, "Sin", form(e->g, e->x)));
    PUSH(test_arena, &e->results, e->tape.targets.items[0]);
    return e;
}

static Example *with_gradients(Example *e) {
    const Value *gradients = derive_gradients(&e->tape, &e->x[UPSTREAM], 1);
    for (int i = 0; i < e->tape.sources.count; i++) {
        PUSH(test_arena, &e->results, gradients[i]);
    }
    return e;
}

static int attention_steps;
static int64_t multiplications;

static void prepare_counted_attention(Arena *arena, Launch *launch) {
    attention_steps++;
    prepare_attention(arena, launch);
}

static void run_counted_matmul(const Launch *launch, char *workspace) {
    Launch inner = *(const Launch *)launch->state;
    inner.step = launch->step;
    multiplications += view_count(*inner.step->outputs) * size_from_end(inner.step->inputs->shape, 1);
    inner.run(&inner, workspace);
}

static void prepare_counted_matmul(Arena *arena, Launch *launch) {
    prepare_matmul(arena, launch);
    launch->state = CLONE(arena, Launch, launch);
    launch->run = run_counted_matmul;
}

static Runtime *counting_runtime(Isa isa, int threads, Eagerness eagerness) {
    arena_context(test_arena)->settings.threads = threads;
    Cpu *cpu = (Cpu *)cpu_device(test_arena, isa);
    cpu->device.kernels[STEP_ATTENTION] = prepare_counted_attention;
    cpu->alone->device.kernels[STEP_MATMUL] = threads == 1 ? prepare_counted_matmul : prepare_matmul;
    cpu->device.kernels[STEP_BATCH_TILES] = NULL;
    Runtime *runtime = runtime_new(test_arena, &cpu->device, PLAN_TUNED);
    runtime->eagerness = eagerness;
    attention_steps = 0;
    multiplications = 0;
    return runtime;
}

static const Tensor *const *run_on(Example *e, Runtime *runtime) {
    return program_run(program_new(test_arena, runtime, e->g, &(Values){e->x, INPUTS}, &e->results), e->data);
}

static const Tensor *const *plain_results(Example *e) {
    return run_on(e, runtime_new(test_arena, cpu_plain_device(test_arena), PLAN_PLAIN));
}

static void assert_results(const Example *e, const Tensor *const *got, const Tensor *const *expected) {
    for (int i = 0; i < e->results.count; i++) {
        const DType type = expected[i]->type;
        const double roundings = type == type_widened(type) ? 64 : 2;
        assert_close(got[i], expected[i], roundings * type_epsilon(type), 0, formatted(test_arena, "result %d", i));
    }
}

static void assert_blocks_agree(Example *e, int steps) {
    const Tensor *const *expected = plain_results(e);
    for (Isa isa = ISA_BASELINE; isa <= cpu_widest_isa(); isa++) {
        for (int threads = 1; threads <= 3; threads += 2) {
            assert_results(e, run_on(e, counting_runtime(isa, threads, EAGERLY)), expected);
            ck_assert_int_eq(attention_steps, steps);
        }
    }
}

TEST(each_form_gives_the_plain_results_on_each_instruction_set) {
    const DType types[] = {TYPE_FLOAT32, TYPE_FLOAT64, TYPE_FLOAT16, TYPE_BFLOAT16};
    const int64_t sizes[][2] = {{13, 13}, {14, 50}, {51, 20}, {12, 12}};
    for (int i = 0; i < LENGTH(types); i++) {
        const int64_t *size = sizes[(i + round) % LENGTH(sizes)];
        assert_blocks_agree(with_gradients(example(FORMS[round].build, types[i], size[0], size[1])), 2);
    }
}

TEST(a_long_sequence_never_has_whole_scores_and_skips_what_is_hidden) {
    enum { TOKENS = 449, SCORES = SAMPLES * HEADS * TOKENS * TOKENS };
    Example *e = with_gradients(example(FORMS[round].build, TYPE_FLOAT32, TOKENS, TOKENS));
    Runtime *whole = counting_runtime(cpu_widest_isa(), 1, FOR_GAIN);
    whole->device->kernels[STEP_ATTENTION] = NULL;
    const Tensor *const *expected = run_on(e, whole);
    ck_assert_int_gt(whole->held_bytes, SCORES * sizeof(float));
    Runtime *runtime = counting_runtime(cpu_widest_isa(), 1, FOR_GAIN);
    assert_results(e, run_on(e, runtime), expected);
    ck_assert_int_lt(runtime->held_bytes, SCORES * sizeof(float) / 2);
    const double share = (double)multiplications / ((double)SCORES * (4 * FEATURES + 3 * VALUE_FEATURES));
    ck_assert_msg(FORMS[round].is_causal ? share < 0.6 : share == 1, "%g of the products were computed", share);
}

static void set_elements(Example *e, int input, int64_t first, int64_t count, double number) {
    for (int64_t i = first; i < first + count; i++) {
        ck_assert(tensor_set((Tensor *)e->data[input], i, (Number){number, 0}));
    }
}

enum { FEW = 12 };

/* The bias hides the later keys with `penalty`. */
static Example *causal_example(double penalty) {
    Example *e = with_gradients(example(with_bias, TYPE_FLOAT32, FEW, FEW));
    for (int64_t row = 0; row < (int64_t)SAMPLES * FEW; row++) {
        set_elements(e, BIAS, row * FEW + row % FEW + 1, FEW - 1 - row % FEW, penalty);
    }
    return e;
}

TEST(what_is_not_finite_spreads_as_in_the_plain_form) {
    const int input = round / 2;
    for (int is_hidden = 0; is_hidden <= 1; is_hidden++) {
        Example *biased = causal_example(-INFINITY);
        Example *chosen = with_gradients(example(keras_function, TYPE_FLOAT32, FEW, FEW));
        const int64_t width = size_from_end(&biased->data[input]->shape, 1);
        const int64_t place = is_hidden ? width * (input == BIAS ? 1 : FEW) - 1 : 0;
        set_elements(biased, input, place, 1, round % 2 ? NAN : INFINITY);
        set_elements(chosen, input, place, 1, round % 2 ? NAN : INFINITY);
        assert_blocks_agree(biased, 2);
        assert_blocks_agree(chosen, 2);
    }
}

/* Its weights are NaN, or else spread over all the keys, also those that the other rows of its block do not see. */
TEST(a_fully_masked_row_is_as_in_the_plain_form) {
    const double penalty = round ? -INFINITY : -1e30;
    Example *e = causal_example(penalty);
    set_elements(e, BIAS, FEW, FEW, penalty);
    assert_blocks_agree(e, 2);
}

TEST(a_score_that_outweighs_its_penalty_is_not_skipped) {
    Example *e = causal_example(-5000);
    set_elements(e, QUERY, 0, FEATURES, 50);
    set_elements(e, KEY, (int64_t)(FEW - 1) * FEATURES, FEATURES, 50);
    e->results.count = 1;
    assert_blocks_agree(e, 1);
}

TEST(second_derivatives_give_the_plain_results) {
    Example *e = example(round ? keras_function : keras_band_part, TYPE_FLOAT64, 10, 11);
    e->results = (Values){derive_hvp(&e->tape, &e->x[UPSTREAM], e->x), e->tape.sources.count};
    const Tensor *const *expected = plain_results(e);
    assert_results(e, run_on(e, counting_runtime(cpu_widest_isa(), 2, EAGERLY)), expected);
    ck_assert_int_ge(attention_steps, 2);
}

static Value softmax_in(const Graph *g) {
    int id = 0;
    while (!str_equal(g->nodes.items[id]->op->name, "Softmax")) {
        id++;
    }
    return g->nodes.items[id]->y[0];
}

TEST(scores_that_are_needed_whole_keep_the_plain_form) {
    Example *e = example(with_bias, TYPE_FLOAT32, 7, 8);
    if (round == 0) {
        PUSH(test_arena, &e->results, softmax_in(e->g));
    } else {
        e->tape.sources.count = BIAS + 1;
    }
    assert_blocks_agree(with_gradients(e), 0);
}

TEST(the_weights_may_be_held_or_watched) {
    Example *e = example(with_bias, TYPE_FLOAT32, 7, 8);
    e->tape.sources = (Values){VALUES(e->x[QUERY], e->x[VALUE], softmax_in(e->g))};
    if (round == 0) {
        e->tape.sources.count--;
        PUSH(test_arena, &e->tape.held, softmax_in(e->g));
    }
    assert_blocks_agree(with_gradients(e), 2);
}

TEST(a_run_repeats_its_bits) {
    Example *e = with_gradients(example(keras_function, TYPE_FLOAT32, 40, 40));
    const Tensor *const *first = run_on(e, counting_runtime(cpu_widest_isa(), 3, EAGERLY));
    const Tensor *const *again = run_on(e, counting_runtime(cpu_widest_isa(), 3, EAGERLY));
    for (int i = 0; i < e->results.count; i++) {
        assert_close(again[i], first[i], 0, 0, "the same result again");
    }
}

/* The narrower instruction sets spell out the product of pairs, so any processor can run this. */
TEST(products_of_bfloat16_stay_narrow_in_blocks) {
    Example *e = with_gradients(example(FORMS[round].build, TYPE_BFLOAT16, 14, 21));
    Runtime *runtime = counting_runtime((Isa)min_i64(ISA_AVX2, cpu_widest_isa()), 2, EAGERLY);
    runtime->device->limits.narrow_factors = 1 << TYPE_BFLOAT16;
    assert_results(e, run_on(e, runtime), plain_results(e));
    ck_assert_int_eq(attention_steps, 2);
}

static void count_attention_steps(void *unused, const char *plan) {
    for (; (plan = strstr(plan, "= attention(")); plan++) {
        attention_steps++;
    }
}

/* The last block is short. Keras's heads lie within their tokens, so no one stride walks those of both samples. The
 * lower limit splits a group of heads. */
TEST(the_gpu_gives_the_plain_results_in_blocks) {
    enum { QUERIES = 2 * 512 + 7, KEYS = 130 };
    const Form forms[] = {keras_band_part, with_bias, keras_function};
    const DType types[] = {TYPE_FLOAT32, TYPE_FLOAT64, TYPE_BFLOAT16};
    Example *e = with_gradients(example(forms[round], types[round], QUERIES, KEYS));
    Runtime *runtime = runtime_new(test_arena, test_gpu(), PLAN_TUNED);
    runtime->dump.on_plan = count_attention_steps;
    arena_context(test_arena)->settings.memory_limit = round == 1 ? 64 << 20 : 1 << 30;
    attention_steps = 0;
    assert_results(e, run_on(e, runtime), plain_results(e));
    ck_assert_int_eq(attention_steps, 2);
}

void attention_tests(TCase *tests) {
    if (tests_use_gpu()) {
        add_rounds(tests, the_gpu_gives_the_plain_results_in_blocks, 0, 3);
        return;
    }
    add_rounds(tests, products_of_bfloat16_stay_narrow_in_blocks, 0, LENGTH(FORMS));
    add_rounds(tests, each_form_gives_the_plain_results_on_each_instruction_set, 0, LENGTH(FORMS));
    add_rounds(tests, a_long_sequence_never_has_whole_scores_and_skips_what_is_hidden, 0, LENGTH(FORMS));
    add_rounds(tests, what_is_not_finite_spreads_as_in_the_plain_form, 0, 2 * INPUTS);
    add_rounds(tests, a_fully_masked_row_is_as_in_the_plain_form, 0, 2);
    add_test(tests, a_score_that_outweighs_its_penalty_is_not_skipped);
    add_rounds(tests, second_derivatives_give_the_plain_results, 0, 2);
    add_rounds(tests, scores_that_are_needed_whole_keep_the_plain_form, 0, 2);
    add_rounds(tests, the_weights_may_be_held_or_watched, 0, 2);
    add_test(tests, a_run_repeats_its_bits);
}
