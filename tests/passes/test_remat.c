/* Under a memory limit, plans compute values again instead of keeping them. */
#include "ops/formula.h"
#include "tests/support/trial.h"

enum { BATCH = 8, SIDE = 16, CHANNELS = 8 };

typedef struct Stack {
    Value (*layer)(Graph *g, Value x, Value weights);
    int depth;
} Stack;

static Values build_stack(Graph *g, const Value *inputs, const void *recipe) {
    const Stack *stack = recipe;
    Value y = inputs[0];
    for (int i = 0; i < stack->depth; i++) {
        y = stack->layer(g, y, inputs[1]);
    }
    Values outputs = {0};
    PUSH(test_arena, &outputs, y);
    return outputs;
}

/* Images, and one filter that all the layers share. */
static Subject subject_of(const char *name, const Stack *stack) {
    Subject subject = {name, .build = build_stack, .recipe = stack};
    PUSH(test_arena, &subject.inputs, random_tensor(TYPE_FLOAT64, &SHAPE(BATCH, SIDE, SIDE, CHANNELS), -1, 1, 0));
    PUSH(test_arena, &subject.inputs, random_tensor(TYPE_FLOAT64, &SHAPE(3, 3, CHANNELS, CHANNELS), -0.1, 0.1, 1));
    return subject;
}

static Value elementwise_layer(Graph *g, Value x, Value weights) {
    return plus(g, APPLY(g, "Sin", scaled(g, APPLY(g, "Tanh", x), 1.1)), 0.01);
}

static Value residual_layer(Graph *g, Value x, Value weights) {
    const Attrs window =
        ATTRS(ints_attr(g->arena, "strides", &(Ints){4, {1, 1, 1, 1}}), STRING_ATTR("padding", "SAME"));
    Value inner = APPLY(g, "Relu", APPLY_WITH(g, "Conv2D", window, x, weights));
    inner = sub(g, inner, reduced_keeping_dims(g, "Mean", inner, INTS(g, 0, 1, 2)));
    return APPLY(g, "Tanh", add(g, x, APPLY_WITH(g, "Conv2D", window, inner, weights)));
}

/* The concatenation is one buffer that two steps write, and the gradient of the maximum compares bits. */
static Value dense_layer(Graph *g, Value x, Value weights) {
    Value matrix = gather(g, reshape(g, weights, INTS(g, -1, 2 * CHANNELS, CHANNELS / 2)), int_scalar(g, 0), 0, 0);
    Value doubled = concat(g, VALUES(x, APPLY(g, "Softmax", x)), int_scalar(g, 3));
    Value half = APPLY(g, "BatchMatMulV2", doubled, matrix);
    Value y = add(g, x, concat(g, VALUES(half, APPLY(g, "Sin", half)), int_scalar(g, 3)));
    return sub(g, y, scaled(g, reduced_keeping_dims(g, "Max", y, INTS(g, 3)), 0.1));
}

static Value dropout_layer(Graph *g, Value x, Value weights) {
    Value draw = APPLY_WITH(g, "RandomUniform", ATTRS(TYPE_ATTR("dtype", x->type), INT_ATTR("seed", g->nodes.count)),
                            shape_of(g, x));
    return add(g, APPLY(g, "Sin", x), mul(g, APPLY(g, "Tanh", x), scaled(g, draw, 0.2)));
}

TEST(a_chain_gives_the_same_bits_in_a_part_of_the_memory) {
    const Subject subject = subject_of("a chain", &(Stack){elementwise_layer, 100});
    ck_assert_double_lt(check_under_memory_limits(&subject, 0), 0.1);
}

TEST(a_residual_network_fits_a_part_of_the_memory) {
    const Subject subject = subject_of("a residual network", &(Stack){residual_layer, 16});
    ck_assert_double_lt(check_under_memory_limits(&subject, 1e-12), 0.5);
}

TEST(products_concatenations_and_maxima_are_recomputed) {
    const Subject subject = subject_of("a dense network", &(Stack){dense_layer, 16});
    ck_assert_double_lt(check_under_memory_limits(&subject, 1e-12), 0.5);
}

TEST(random_draws_are_repeated_exactly) {
    const Subject subject = subject_of("dropout", &(Stack){dropout_layer, 30});
    ck_assert_double_lt(check_under_memory_limits(&subject, 0), 0.5);
}

void remat_tests(TCase *tests) {
    add_test(tests, a_chain_gives_the_same_bits_in_a_part_of_the_memory);
    add_test(tests, a_residual_network_fits_a_part_of_the_memory);
    add_test(tests, products_concatenations_and_maxima_are_recomputed);
    add_test(tests, random_draws_are_repeated_exactly);
}
