/* What a comparison with single rows cannot show: errors, draws, refusals and costs. */
#include "autodiff/derivatives.h"
#include "batching/batcher.h"
#include "ops/indexing.h"
#include "tests/support/evaluate.h"
#include "tests/support/repeat.h"

#include <math.h>

static Values only(Value y) {
    return (Values){CLONE(test_arena, Value, &y), 1, 1};
}

/* A graph with one constant stack. Its row has the first of those as a default, for the checks of a single row. */
typedef struct SmallBlock {
    Graph *g;
    Value stack;
    Value row;
} SmallBlock;

static SmallBlock block_of(const Tensor *stack) {
    Graph *g = graph_new(test_arena, test_catalog);
    Value rows = graph_constant(g, stack);
    Value first = entry(g, rows, 0);
    return (SmallBlock){g, rows,
                        APPLY_WITH(g, "PlaceholderWithDefault", ATTRS(SHAPE_ATTR("shape", first->shape)), first)};
}

static Batcher *batcher_for(const SmallBlock *b) {
    return batcher_new(b->g, only(b->row), &b->stack);
}

static const Tensor *stacked(const SmallBlock *b, Value value) {
    return evaluate_one(b->g, batcher_stacked(batcher_for(b), value));
}

static void overrun_a_table(void *ids) {
    const SmallBlock b = block_of(literal(TYPE_INT32, ids));
    stacked(&b, segment_sum(b.g, cast(b.g, b.row, TYPE_FLOAT32), b.row, int_scalar(b.g, 3)));
}

static void overrun_an_axis(void *indices) {
    const SmallBlock b = block_of(literal(TYPE_INT32, indices));
    Value table = graph_constant(b.g, literal(TYPE_FLOAT32, "[[1,2],[3,4]]"));
    const Attrs indexed = attrs_parse(test_arena, "shrink_axis_mask=3");
    stacked(&b, APPLY_WITH(b.g, "StridedSlice", indexed, table, b.row, b.row, INTS(b.g, 1, 1)));
}

static void assert_in_each_row(void *numbers) {
    const SmallBlock b = block_of(literal(TYPE_FLOAT32, numbers));
    require_all(b.g, compared(b.g, "Greater", b.row, 0), "it is not positive");
    stacked(&b, neg(b.g, b.row));
}

static void reduce_a_missing_axis(void *unused) {
    const SmallBlock b = block_of(literal(TYPE_FLOAT32, "[[1,2],[3,4]]"));
    Value axis =
        APPLY_WITH(b.g, "PlaceholderWithDefault", ATTRS(SHAPE_ATTR("shape", &SCALAR_SHAPE)), int_scalar(b.g, -2));
    stacked(&b, reduced(b.g, "Sum", b.row, axis));
}

TEST(an_error_in_a_row_never_reaches_into_the_next) {
    assert_fails(overrun_a_table, "[[0,3],[1,2]]", "out");
    assert_fails(overrun_an_axis, "[[0,0],[0,2]]", "out");
    assert_fails(overrun_an_axis, "[[0,0],[1,-3]]", "out");
    assert_fails(assert_in_each_row, "[[1,2],[3,-4]]", "it is not positive");
    assert_fails(reduce_a_missing_axis, NULL, "has no axis");
}

TEST(a_nan_stays_in_its_row) {
    const SmallBlock b = block_of(literal(TYPE_FLOAT32, "[[[1,2]],[[nan,0]],[[3,4]]]"));
    Value weights = graph_constant(b.g, literal(TYPE_FLOAT32, "[[1,0],[1,1]]"));
    const Tensor *got = stacked(&b, reduced(b.g, "Sum", APPLY(b.g, "MatMul", b.row, weights), INTS(b.g, 0, 1)));
    ck_assert(tensor_real(got, 0) == 5 && isnan(tensor_real(got, 1)) && tensor_real(got, 2) == 11);
}

static void add_noise(Graph *g, Value number, Value *carried, const Value *x) {
    carried[0] =
        add(g, carried[0], APPLY_WITH(g, "RandomUniform", ATTRS(TYPE_ATTR("dtype", TYPE_FLOAT32)), INTS(g, 2)));
}

static Value noise_after(Graph *g, Value trips, Value start) {
    return reshape(g, *repeat(g, trips, add_noise, NULL, VALUES(start)), INTS(g, 2));
}

static void draw_in_loops_of_their_own(void *unused) {
    const SmallBlock b = block_of(literal(TYPE_INT32, "[1,2]"));
    stacked(&b, noise_after(b.g, b.row, scalar_of(b.g, TYPE_FLOAT32, 0)));
}

TEST(rows_draw_what_they_would_alone_or_are_refused) {
    const SmallBlock b = block_of(literal(TYPE_FLOAT32, "[0,0]"));
    Value noise = noise_after(b.g, int_scalar(b.g, 3), b.row);
    const Tensor *alone = evaluate_one(b.g, noise);
    const Tensor *both = stacked(&b, noise);
    for (int i = 0; i < 4; i++) {
        ck_assert(tensor_real(both, i) == tensor_real(alone, i % 2));
    }
    assert_fails(draw_in_loops_of_their_own, NULL, "other random numbers");
}

static void stack_positions(void *unused) {
    const SmallBlock b = block_of(literal(TYPE_BOOL, "[[true,false],[true,true]]"));
    stacked(&b, true_positions(b.g, b.row));
}

static void differentiate_custom_rule(void *unused) {
    const SmallBlock b = block_of(literal(TYPE_FLOAT32, "[1,2]"));
    Value y = APPLY(b.g, "Sin", b.row);
    y->node->rule = &(Rule){"mine"};
    Value ys = batcher_stacked(batcher_for(&b), y);
    derive_gradients(&(Tape){b.g, only(ys), only(b.stack)}, &ys, 1);
}

TEST(what_a_block_cannot_give_is_refused) {
    assert_fails(stack_positions, NULL, "may differ from row to row");
    assert_fails(differentiate_custom_rule, NULL, "custom rule 'mine'");
}

TEST(a_block_can_be_batched_again) {
    const SmallBlock outer = block_of(literal(TYPE_INT32, "[[[1,1,2],[3,4,5]],[[7,7,7],[2,1,2]]]"));
    Graph *g = outer.g;
    Value row = APPLY_WITH(g, "PlaceholderWithDefault", ATTRS(SHAPE_ATTR("shape", &SHAPE(3))), entry(g, outer.row, 0));
    Value total = reduced(g, "Sum", APPLY(g, "Unique", row), INTS(g, 0));
    assert_equals(stacked(&outer, batcher_stacked(batcher_new(g, only(row), &outer.row), total)), "[[3,12],[7,3]]");
}

TEST(a_long_chain_needs_no_deep_recursion) {
    const SmallBlock b = block_of(literal(TYPE_FLOAT32, "[1,2]"));
    Value y = b.row;
    for (int i = 0; i < 100000; i++) {
        y = neg(b.g, y);
    }
    Batcher *batcher = batcher_for(&b);
    ck_assert(shape_equal(batcher_stacked(batcher, y)->shape, &SHAPE(2)));
    ck_assert_int_eq(rank_of(batcher_summed(batcher, y)), 0);
}

enum { MANY_ROWS = 400, WIDTH = 96 };

static Value weights_of(Graph *g, Shape shape) {
    return graph_constant(g, random_tensor(TYPE_FLOAT64, &shape, -0.1, 0.1, 1));
}

static Value dense_layer(Graph *g, Value row, Value *weights) {
    *weights = weights_of(g, SHAPE(WIDTH, WIDTH));
    return APPLY(g, "MatMul", row, *weights);
}

static Value narrow_layer(Graph *g, Value row, Value *weights) {
    *weights = cast(g, weights_of(g, SHAPE(WIDTH, WIDTH)), TYPE_FLOAT32);
    return in_float64(g, APPLY(g, "MatMul", cast(g, row, TYPE_FLOAT16), cast(g, *weights, TYPE_FLOAT16)));
}

static Value embedding(Graph *g, Value row, Value *weights) {
    *weights = weights_of(g, SHAPE(4000, 2));
    return gather(g, *weights, cast(g, scaled(g, row, 3999), TYPE_INT32), 0, 0);
}

static Value convolution(Graph *g, Value row, Value *weights) {
    *weights = weights_of(g, SHAPE(3, 3, 24, 40));
    Value image = reshape(g, row, INTS(g, 1, 2, 2, 24));
    return APPLY_WITH(g, "Conv2D", attrs_parse(test_arena, "strides=[1,1,1,1] padding='SAME'"), image, *weights);
}

/* The first iteration multiplies by the weights `x[1]`. The state has the shape of `x[0]`. */
static void multiply_once(Graph *g, Value number, Value *carried, const Value *x) {
    Value state = reshape_like(g, carried[0], x[0]);
    Function branches[] = {function_new(g), function_new(g)};
    function_add_result(&branches[0], APPLY(branches[0].graph, "MatMul", state, x[1]));
    function_add_result(&branches[1], APPLY(branches[1].graph, "Cos", state));
    carried[0] = flow_add_branch(g, compared(g, "Less", number, 1), branches, LENGTH(branches))->y[0];
}

static Value recurrence(Graph *g, Value row, Value *weights) {
    *weights = weights_of(g, SHAPE(WIDTH, WIDTH));
    return *repeat(g, int_scalar(g, 2), multiply_once, (Value[]){row, *weights}, VALUES(row));
}

static Value recurrence_of_its_own(Graph *g, Value row, Value *weights) {
    *weights = weights_of(g, SHAPE(WIDTH, WIDTH));
    Value trips = cast(g, scaled(g, entry(g, as_vector(g, row), 0), 3), TYPE_INT32);
    return *repeat(g, trips, multiply_once, (Value[]){row, *weights}, VALUES(row));
}

static const struct {
    Value (*build)(Graph *g, Value row, Value *weights);
    double tolerance;
} layers[] = {{dense_layer, 1e-12}, {narrow_layer, 0x1p-10}, {embedding, 1e-12},
              {convolution, 1e-12}, {recurrence, 1e-12},     {recurrence_of_its_own, 1e-12}};

TEST(a_sum_of_gradients_never_holds_one_for_each_row) {
    const SmallBlock b = block_of(random_tensor(TYPE_FLOAT64, &SHAPE(MANY_ROWS, 1, WIDTH), 0, 1, 0));
    Value weights = NULL;
    Value y = APPLY(b.g, "Sin", layers[round].build(b.g, b.row, &weights));
    Value gradient = *derive_gradients(&(Tape){b.g, only(y), only(weights)}, &y, 1);
    Batcher *batcher = batcher_for(&b);
    const Tensor *expected = evaluate_one(b.g, reduced(b.g, "Sum", batcher_stacked(batcher, gradient), INTS(b.g, 0)));
    Value sum = batcher_summed(batcher, gradient);
    arena_context(test_arena)->settings.memory_limit = MANY_ROWS * (int64_t)tensor_bytes(expected) / 4;
    assert_close(evaluate_one(b.g, sum), expected, layers[round].tolerance, 1, "the sum");
}

static bool needs_matmul(Value value) {
    const Node *n = value_resolved(value)->node;
    bool needs = is_backward(n) && strstr(n->op->name, "MatMul");
    for (int i = 0; i < n->x_count && !needs; i++) {
        needs = needs_matmul(n->x[i]);
    }
    return needs;
}

/* The round's bits choose the source, the transpositions, and whether the output is one line. */
TEST(the_first_matmul_of_one_hot_rows_is_a_lookup) {
    const int source = round & 1;
    const bool transposes[] = {round & 2, round & 4};
    const int64_t lines = round & 8 ? 1 : 3;
    const int64_t sizes[] = {source ? 17 : lines, source ? lines : 17};
    const SmallBlock b = block_of(literal(TYPE_INT64, "[5,0,16,50,-1,51,33]"));
    const Value factors[] = {weights_of(b.g, transposes[0] ? SHAPE(4, sizes[0]) : SHAPE(sizes[0], 4)),
                             weights_of(b.g, transposes[1] ? SHAPE(sizes[1], 4) : SHAPE(4, sizes[1]))};
    const Attrs attrs = ATTRS(BOOL_ATTR("transpose_a", transposes[0]), BOOL_ATTR("transpose_b", transposes[1]));
    set_origin(test_arena, &(Origin){"layer", "MatMul", PASS_FORWARD});
    Value y = APPLY(b.g, "Relu", APPLY(b.g, "Tanh", APPLY_WITH(b.g, "MatMul", attrs, factors[0], factors[1])));
    Value upstream = unit_like(b.g, y, b.row);
    Value gradient = *derive_gradients(&(Tape){b.g, only(y), only(factors[source])}, &upstream, 1);
    Value looked_up = batcher_stacked(batcher_for(&b), gradient);
    b.g->is_ieee = true;
    Value multiplied = batcher_stacked(batcher_for(&b), gradient);
    ck_assert(!needs_matmul(looked_up) && needs_matmul(multiplied));
    assert_close(evaluate_one(b.g, looked_up), evaluate_one(b.g, multiplied), 1e-14, 0, "the rows");
}

void batcher_tests(TCase *tests) {
    add_test(tests, an_error_in_a_row_never_reaches_into_the_next);
    add_test(tests, a_nan_stays_in_its_row);
    add_test(tests, rows_draw_what_they_would_alone_or_are_refused);
    add_test(tests, what_a_block_cannot_give_is_refused);
    add_test(tests, a_block_can_be_batched_again);
    add_test(tests, a_long_chain_needs_no_deep_recursion);
    add_rounds(tests, a_sum_of_gradients_never_holds_one_for_each_row, 0, LENGTH(layers));
    add_rounds(tests, the_first_matmul_of_one_hot_rows_is_a_lookup, 0, 16);
}
