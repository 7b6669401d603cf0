/* Gradients at kinks and ties. Differences say nothing there, and random inputs never land on one, so TensorFlow's
 * convention decides. The expected numbers are TensorFlow 2.22's. */
#include "autodiff/derivatives.h"
#include "ops/formula.h"
#include "tests/support/trial_graph.h"

typedef struct Kink {
    const char *op;
    const char *point;    /* This is the first input. */
    const char *others;   /* These are the other inputs, as literals that are separated by spaces. */
    const char *gradient; /* This is the gradient of the output's sum by the first input. */
    const char *attrs;
} Kink;

#define ONE_WINDOW "ksize=[1,2,2,1] strides=[1,1,1,1] padding='VALID'"

static const Kink kinks[] = {
    {"Abs", "[-1,0,1]", NULL, "[-1,0,1]"},
    {"Relu", "[-1,0,1]", NULL, "[0,0,1]"},
    {"Relu6", "[0,3,6]", NULL, "[0,1,0]"},
    {"LeakyRelu", "[-1,0,1]", NULL, "[0.25,0.25,1]", "alpha=0.25"},
    {"Elu", "0", NULL, "1"},
    {"Selu", "0", NULL, "1.0507009873554805"},
    {"Softplus", "0", NULL, "0.5"},
    {"Softsign", "0", NULL, "1"},
    {"Maximum", "[1,2,3]", "2", "[0,1,1]"},
    {"Minimum", "[1,2,3]", "2", "[1,1,0]"},
    {"ClipByValue", "[0,1,2,3]", "1 2", "[0,1,1,0]"},
    {"Max", "[3,1,3]", "int32=0", "[0.5,0,0.5]"},
    {"Min", "[[1,1],[1,2]]", "int32=1", "[[0.5,0.5],[1,0]]"},
    {"MaxPool", "[[[[1],[5]],[[5],[5]]]]", NULL, "[[[[0],[1]],[[0],[0]]]]", ONE_WINDOW},
};

TEST(gradients_at_kinks_follow_tensorflow) {
    const Kink *kink = &kinks[round];
    Tensors fed = {0};
    PUSH(test_arena, &fed, literal(TYPE_FLOAT64, kink->point));
    for (char *rest = kink->others ? formatted(test_arena, "%s", kink->others) : NULL; rest;) {
        PUSH(test_arena, &fed, typed_literal(strsep(&rest, " "), TYPE_FLOAT64));
    }
    Graph *g = graph_new(test_arena, test_catalog);
    const Values x = inputs_for(g, &fed, NULL);
    Value y = graph_add_named(g, kink->op, attrs_parse(test_arena, kink->attrs), x.items, x.count)->y[0];
    const Tape tape = {.graph = g, .sources = {x.items, 1, 1}, .targets = {&y, 1, 1}};
    const Values gradients = {derive_gradients(&tape, &(Value){filled_like(g, y, 1)}, 1), 1, 1};
    assert_close(*evaluate(g, x, fed.items, gradients), literal(TYPE_FLOAT64, kink->gradient), 1e-15, 1, kink->op);
}

void kink_tests(TCase *tests) {
    add_rounds(tests, gradients_at_kinks_follow_tensorflow, 0, LENGTH(kinks));
}
