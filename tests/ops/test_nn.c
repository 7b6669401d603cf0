/* Exact values, edge cases and refusals of the ops of neural networks and images. */
#include "autodiff/derivatives.h"
#include "ops/formula.h"
#include "tests/support/trial.h"

#include <stdio.h>

/* A node on literals, which are separated by spaces and are float32 unless a type and `=` come first. */
typedef struct Call {
    const char *op;
    const char *inputs;
    const char *attrs;
    const char *expected; /* the first output, or words of the complaint */
    const char *slopes;   /* of its sum, by the first input; may be NULL */
} Call;

static const Node *node_for(Graph *g, const Call *call) {
    Values x = {0};
    char *rest = formatted(test_arena, "%s", call->inputs);
    for (const char *word = NULL; (word = strsep(&rest, " "));) {
        PUSH(test_arena, &x, graph_constant(g, typed_literal(word, TYPE_FLOAT32)));
    }
    return graph_add_named(g, call->op, attrs_parse(test_arena, call->attrs), x.items, x.count);
}

static Value gradient_of(Graph *g, Value y, Value dy, Value x) {
    const Tape tape = {.graph = g, .sources = {&x, 1, 1}, .targets = {&y, 1, 1}};
    return *derive_gradients(&tape, &dy, 1);
}

#define ROW "[[[[0],[4]]]]"
#define PADDED_3X2(pads) "ksize=[1,3,2,1] strides=[1,1,1,1] padding='EXPLICIT' explicit_paddings=[0,0," pads ",0,0]"
#define ONE_BY_TWO "strides=[1,1,1,1] rates=[1,1,1,1] padding='VALID'"
#define TWO_LABELS "int64=[[0,0],[0,1]] "
#define EVEN_ODDS "[[[0,0]],[[0,0]]] "

static const Call answers[] = {
    {"ResizeBilinear", ROW " int32=[1,4]", NULL, "[[[[0],[2],[4],[4]]]]", "[[[[1.5],[2.5]]]]"},
    {"ResizeBilinear", ROW " int32=[1,4]", "half_pixel_centers=true", "[[[[0],[1],[3],[4]]]]", "[[[[2],[2]]]]"},
    {"ResizeBilinear", ROW " int32=[1,3]", "align_corners=true", "[[[[0],[2],[4]]]]"},
    {"ResizeNearestNeighbor", ROW " int32=[1,3]", "align_corners=true", "[[[[0],[4],[4]]]]", "[[[[1],[2]]]]"},
    {"ResizeArea", "[[[[3],[6],[9]]]] int32=[1,2]", NULL, "[[[[4],[8]]]]"},
    {"ResizeArea", "[[[[3]]]] int32=[1,2]", "align_corners=true", "[[[[3],[3]]]]"},
    {"CropAndResize", ROW " [[0,0.5,0,1.5]] int32=[0] int32=[1,3]", "extrapolation_value=7.0", "[[[[2],[4],[7]]]]",
     "[[[[0.5],[1.5]]]]"},
    /* Of equal sums, the first takes the whole gradient. */
    {"Dilation2D", ROW " [[[4],[0]]]", ONE_BY_TWO, "[[[[4]]]]", "[[[[1],[0]]]]"},
    {"MaxPool", "[[[[1,1,2,5]]]]", "ksize=[1,1,1,2] strides=[1,1,1,2] padding='VALID'", "[[[[1,5]]]]",
     "[[[[1,0,0,1]]]]"},
    /* Padding never wins a window, not even from -inf. */
    {"MaxPool", "[[[[\"-inf\"],[\"-inf\"],[1]]]]",
     "ksize=[1,2,2,1] strides=[1,1,1,1] padding='EXPLICIT' explicit_paddings=[0,0,1,0,1,1,0,0]",
     "[[[[\"-inf\"],[\"-inf\"],[1],[1]]]]", "[[[[2],[0],[2]]]]"},
    {"MaxPool", "[[[[\"-inf\"]]]]", PADDED_3X2("2,2,1,1"),
     "[[[[\"-inf\"],[\"-inf\"]],[[\"-inf\"],[\"-inf\"]],[[\"-inf\"],[\"-inf\"]]]]", "[[[[6]]]]"},
    /* Three of the four paths spell the label, and the padding after it counts for nothing. */
    {"CTCLoss", EVEN_ODDS TWO_LABELS "int32=[0,1] int32=[2]", NULL, "[0.28768207]",
     "[[[-0.16666667,0.16666667]],[[-0.16666667,0.16666667]]]"},
    /* A repeated label needs a blank between, for which there is no time. */
    {"CTCLoss", EVEN_ODDS TWO_LABELS "int32=[0,0] int32=[2]", NULL, "[\"inf\"]", "[[[0,0]],[[0,0]]]"},
    {"CTCLoss", "[[[0,\"-inf\"]],[[\"nan\",0]]] int64=[[0,0]] int32=[0] int32=[1]", NULL, "[0]", "[[[0,0]],[[0,0]]]"},
    {"FakeQuantWithMinMaxVars", "[-1,0.4,2.5,\"inf\"] 0 3", "num_bits=2", "[0,0,3,3]", "[0,1,1,0]"},
    {"FakeQuantWithMinMaxVars", "[-1,2] 0 0", NULL, "[0,0]", "[1,1]"},
    {"QuantizeAndDequantizeV2", "[0,0] 0 0", NULL, "[0,0]", "[1,1]"},
    {"RGBToHSV", "[[0,0,0],[0,2,0]]", NULL, "[[0,0,0],[0.33333333,1,2]]", "[[1,0,0],[-0.08333333,1,-0.41666667]]"},
    {"FractionalMaxPool", "[[[[1],[5],[5],[2]]]]", "pooling_ratio=[1,1,2,1] overlapping=true", "[[[[5],[5]]]]",
     "[[[[0],[1],[1],[0]]]]"},
    {"FractionalAvgPool", "[[[[1],[5],[6],[2]]]]", "pooling_ratio=[1,1,2,1] overlapping=true pseudo_random=true",
     "[[[[4],[4]]]]"},
    {"FractionalAvgPool", "[[[[1],[\"inf\"],[6],[\"inf\"],[\"inf\"]]]]", "pooling_ratio=[1,1,2,1] pseudo_random=true",
     "[[[[\"inf\"],[\"inf\"]]]]"},
    {"ResizeArea", "[[[[1],[2],[3],[4],[5],[\"inf\"],[7],[8]]]] int32=[1,2]", NULL, "[[[[2.5],[\"inf\"]]]]"},
    {"ResizeArea", "[[[[1],[2],[3],[4],[\"nan\"],[6],[7],[8]]]] int32=[1,2]", NULL, "[[[[2.5],[\"nan\"]]]]"},
    {"ScaleAndTranslate", "[[[[1],[2],[3],[\"inf\"]]]] int32=[1,2] [1,0.5] [0,0]", "kernel_type='box'",
     "[[[[1.5],[\"inf\"]]]]"},
    {"Bitcast", "int32=[1065353216,-1073741824]", "type=float32", "[1,-2]"},
    {"IsotonicRegression", "[5,1,3,0]", NULL, "[5,2,2,0]", "[1,1,1,1]"},
};

TEST(ops_give_known_answers) {
    const Call *call = &answers[round];
    Graph *g = graph_new(test_arena, test_catalog);
    const Node *n = node_for(g, call);
    assert_close(evaluate_one(g, n->y[0]), literal(TYPE_FLOAT32, call->expected), 1e-6, 1, call->op);
    if (call->slopes) {
        Value slopes = gradient_of(g, n->y[0], filled_like(g, n->y[0], 1), n->x[0]);
        assert_close(evaluate_one(g, slopes), literal(TYPE_FLOAT32, call->slopes), 1e-6, 1, call->op);
    }
}

static const Call refusals[] = {
    {"ResizeBilinear", ROW " int32=[0,4]", NULL, "must be positive"},
    {"ResizeBilinear", "[1,2] int32=[1,4]", NULL, "the images"},
    {"ResizeBicubic", ROW " int32=[1,4]", "align_corners=true half_pixel_centers=true", "cannot both be set"},
    {"ScaleAndTranslate", ROW " int32=[1,4] [1,1] [0,0]", "kernel_type='sinc'", "sinc"},
    {"ScaleAndTranslate", ROW " int32=[1,4] [1,-1] [0,0]", NULL, "the scale must be positive"},
    {"CropAndResize", ROW " [[0,0,1,1]] int32=[1] int32=[1,3]", NULL, "index"},
    {"CropAndResize", ROW " [[0,0,1,\"nan\"]] int32=[0] int32=[1,3]", NULL, "must be finite"},
    {"ExtractImagePatches", ROW, "ksizes=[1,1,9,1] " ONE_BY_TWO, "does not fit"},
    {"MaxPool", "[[[[1,1,2]]]]", "ksize=[1,1,1,2] strides=[1,1,1,2] padding='VALID'", "must divide"},
    /* TensorFlow too refuses padding that could fill a window. */
    {"MaxPool", ROW, PADDED_3X2("3,0,0,0"), "smaller than the window, and has 3 for a window of 3"},
    {"MaxPool", ROW, PADDED_3X2("0,4,0,0"), "smaller than the window, and has 4 for a window of 3"},
    {"MaxPool", ROW, PADDED_3X2("2,0,2,0"), "smaller than the window, and has 2 for a window of 2"},
    {"MaxPoolGrad", ROW " [[[[1],[1],[1]]]] [[[[1],[1],[1]]]]", PADDED_3X2("2,0,0,2"), "smaller than the window"},
    {"MaxPoolGradWithArgmax", ROW " [[[[1]]]] int64=[[[[2]]]]", "ksize=[1,1,2,1] strides=[1,1,1,1] padding='VALID'",
     "index"},
    {"CTCLoss", EVEN_ODDS TWO_LABELS "int32=[0,0] int32=[1]", NULL, "more labels than time steps"},
    {"CTCLoss", EVEN_ODDS TWO_LABELS "int32=[0,0] int32=[3]", NULL, "each length"},
    {"CTCLoss", EVEN_ODDS TWO_LABELS "int32=[1,0] int32=[2]", NULL, "follows one that is the blank"},
    {"CTCLoss", EVEN_ODDS "int64=[[0,1],[0,0]] int32=[0,0] int32=[2]", NULL, "in order"},
    {"BlockLSTM", "int64=2 [[[1]]] [[0]] [[0]] [[1,1,1,1],[1,1,1,1]] [0] [0] [0] [0,0,0,0]", NULL, "seq_len_max"},
    {"FakeQuantWithMinMaxArgs", "[1]", "num_bits=17", "num_bits"},
    {"FractionalMaxPool", ROW, "pooling_ratio=[1,1,3,1]", "pooling ratio"},
    {"FractionalAvgPoolGrad", "int64=[1,1,2,1] " ROW " int64=[0,1] int64=[0,2,3]", NULL, "pooling sequence"},
    {"Bitcast", "[1,2,3]", "type=int64", "must be 2"},
    {"RGBToHSV", "[1,2,3,4,5,6]", NULL, "3 channels"},
};

static void run_call(void *call) {
    Graph *g = graph_new(test_arena, test_catalog);
    evaluate_one(g, node_for(g, call)->y[0]);
}

TEST(unsound_nodes_are_refused) {
    assert_fails(run_call, (void *)&refusals[round], refusals[round].expected);
}

static Value random_constant(Graph *g, Shape shape) {
    return graph_constant(g, random_tensor(TYPE_FLOAT32, &shape, 0, 1, g->value_count));
}

TEST(resizings_agree_with_their_grad_ops) {
    const char *op = round % 2 ? "ResizeBicubic" : "ResizeBilinear";
    const Attrs attrs =
        ATTRS(BOOL_ATTR("align_corners", round / 2 == 1), BOOL_ATTR("half_pixel_centers", round / 2 == 2));
    Graph *g = graph_new(test_arena, test_catalog);
    Value x = random_constant(g, SHAPE(2, 3, 8, 2));
    Value dy = random_constant(g, SHAPE(2, 7, 5, 2));
    Value derived = gradient_of(g, APPLY_WITH(g, op, attrs, x, INTS(g, 7, 5)), dy, x);
    Value direct = APPLY_WITH(g, formatted(test_arena, "%sGrad", op), attrs, dy, x);
    assert_close(evaluate_one(g, direct), evaluate_one(g, derived), 1e-6, 1, op);
}

TEST(crops_agree_with_their_grad_ops) {
    Graph *g = graph_new(test_arena, test_catalog);
    Value x = random_constant(g, SHAPE(2, 5, 6, 2));
    Value boxes = random_constant(g, SHAPE(3, 4));
    Value numbers = INTS(g, 1, 0, 1);
    Value dy = random_constant(g, SHAPE(3, 1, 4, 2));
    Value y = APPLY(g, "CropAndResize", x, boxes, numbers, INTS(g, 1, 4));
    Value by_image = APPLY_WITH(g, "CropAndResizeGradImage", ATTRS(TYPE_ATTR("T", TYPE_FLOAT32)), dy, boxes, numbers,
                                shape_of(g, x));
    Value by_boxes = APPLY(g, "CropAndResizeGradBoxes", dy, x, boxes, numbers);
    assert_close(evaluate_one(g, by_image), evaluate_one(g, gradient_of(g, y, dy, x)), 1e-6, 1, "by the image");
    assert_close(evaluate_one(g, by_boxes), evaluate_one(g, gradient_of(g, y, dy, boxes)), 1e-5, 1, "by the boxes");
}

/* The gradient by a sequence [4, 2, 3] that is declared with `steps`, when the length too is fed. */
static const Tensor *gradient_over_time(bool is_ctc, int64_t steps) {
    Graph *g = graph_new(test_arena, test_catalog);
    const Tensor *values[] = {random_tensor(TYPE_FLOAT32, &SHAPE(4, 2, 3), -2, 2, 1),
                              is_ctc ? literal(TYPE_INT32, "[4,2]") : literal(TYPE_INT64, "3")};
    Value x[] = {graph_input(g, TYPE_FLOAT32, &SHAPE(steps, 2, 3)), graph_input(g, values[1]->type, &values[1]->shape)};
    Value state = random_constant(g, SHAPE(2, 2));
    Value peephole = random_constant(g, SHAPE(2));
    Value w = random_constant(g, SHAPE(5, 8));
    Value b = random_constant(g, SHAPE(8));
    Value places = graph_constant(g, literal(TYPE_INT64, "[[0,0],[0,1],[1,0]]"));
    const Attrs attrs = ATTRS(FLOAT_ATTR("cell_clip", 0.6), BOOL_ATTR("use_peephole", true));
    Value y = is_ctc ? APPLY(g, "CTCLoss", x[0], places, INTS(g, 1, 1, 0), x[1])
                     : graph_add_named(g, "BlockLSTMV2", attrs,
                                       VALUES(x[1], x[0], state, state, w, peephole, peephole, peephole, b))
                           ->y[6];
    ck_assert(y->node->is_composite == (steps != UNKNOWN));
    Value slopes = gradient_of(g, y, y, x[0]);
    return *evaluate(g, (Values){x, 2, 2}, values, (Values){&slopes, 1, 1});
}

TEST(recurrences_of_unknown_length_have_the_unrolled_gradient) {
    assert_close(gradient_over_time(round, UNKNOWN), gradient_over_time(round, 4), 1e-5, 0.01, "the gradient");
}

static char last_warning[MAX_MESSAGE];

static void keep_warning(const char *message) {
    snprintf(last_warning, sizeof last_warning, "%s", message);
}

TEST(channels_that_may_be_grouped_are_warned_of) {
    arena_context(test_arena)->on_warning = keep_warning;
    Graph *g = graph_new(test_arena, test_catalog);
    Value x = graph_input(g, TYPE_FLOAT32, &SHAPE(1, 3, 3, round ? UNKNOWN : 2));
    Value dy = graph_input(g, TYPE_FLOAT32, &SHAPE(1, 2, 2, 4));
    const Attrs attrs = attrs_parse(test_arena, "strides=[1,1,1,1] padding='VALID'");
    const Node *n = APPLY_WITH(g, "Conv2DBackpropFilter", attrs, x, INTS(g, 2, 2, 2, 4), dy)->node;
    last_warning[0] = '\0';
    n->op->legalize(g, n);
    ck_assert_int_eq(strstr(last_warning, "groups") != NULL, round);
}

void nn_tests(TCase *tests) {
    add_rounds(tests, ops_give_known_answers, 0, LENGTH(answers));
    add_rounds(tests, unsound_nodes_are_refused, 0, LENGTH(refusals));
    add_rounds(tests, resizings_agree_with_their_grad_ops, 0, 6);
    add_rounds(tests, channels_that_may_be_grouped_are_warned_of, 0, 2);
    add_test(tests, crops_agree_with_their_grad_ops);
    add_rounds(tests, recurrences_of_unknown_length_have_the_unrolled_gradient, 0, 2);
}
