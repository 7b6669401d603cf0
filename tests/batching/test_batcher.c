/* What the batching trial of single ops cannot show: regions, conditions that differ, errors, draws and costs. */
#include "autodiff/derivatives.h"
#include "batching/batcher.h"
#include "ops/indexing.h"
#include "ops/list.h"
#include "tests/support/repeat.h"
#include "tests/support/trial.h"

#include <math.h>

static Values only(Value y) {
    return (Values){CLONE(test_arena, Value, &y), 1, 1};
}

/* The subjects' inputs are steps [5,3], weights [3,3] and indices [4] below 5. */
enum { STEPS, WEIGHTS, PICKS };

static Value total_of(Graph *g, Value x) {
    return reduced(g, "Sum", as_vector(g, x), INTS(g, 0));
}

static Value list_of(Graph *g, Value x) {
    return APPLY(g, "TensorListFromTensor", x, int_scalar(g, UNKNOWN));
}

static Value item_of(Graph *g, Value list, Value index) {
    return list_get(g, list, index, TYPE_FLOAT64, INTS(g, 3));
}

/* These loops know nothing of their shapes. A reshape before one makes that of its gradient known. */
static Value pinned(Graph *g, Value x) {
    return reshape(g, x, shape_of(g, x));
}

static Values masked_steps(Graph *g, const Value *x, const void *recipe) {
    Value kept = gather(g, x[STEPS], true_positions(g, compared(g, "Greater", column_of(g, x[STEPS], 0), 0.5)), 0, 0);
    return only(reduced(g, "Sum", APPLY(g, "Sin", APPLY(g, "MatMul", kept, x[WEIGHTS])), INTS(g, 0)));
}

static void swing(Graph *g, Value number, Value *carried, const Value *x) {
    carried[0] = APPLY(g, "Sin", APPLY(g, "MatMul", carried[0], x[WEIGHTS]));
}

static Values trips_of_its_own(Graph *g, const Value *x, const void *recipe) {
    return only(reshape_like(g, *repeat(g, entry(g, x[PICKS], 0), swing, x, VALUES(pinned(g, x[STEPS]))), x[STEPS]));
}

static Value one_of_two(Graph *g, Value selector, Value state, Value weights) {
    Function branches[] = {function_new(g), function_new(g)};
    function_add_result(&branches[0], APPLY(branches[0].graph, "MatMul", state, weights));
    function_add_result(&branches[1], APPLY(branches[1].graph, "Cos", state));
    return flow_add_branch(g, selector, branches, LENGTH(branches))->y[0];
}

static Values branch_of_its_own(Graph *g, const Value *x, const void *recipe) {
    return only(one_of_two(g, compared(g, "Less", entry(g, x[PICKS], 0), 2), x[STEPS], x[WEIGHTS]));
}

static void branch_by_pick(Graph *g, Value number, Value *carried, const Value *x) {
    Value is_low = compared(g, "Less", gather(g, x[PICKS], number, 0, 0), 2);
    carried[0] = one_of_two(g, is_low, reshape_like(g, carried[0], x[STEPS]), x[WEIGHTS]);
}

static Values own_branch_in_shared_loop(Graph *g, const Value *x, const void *recipe) {
    return only(
        reshape_like(g, *repeat(g, int_scalar(g, 4), branch_by_pick, x, VALUES(pinned(g, x[STEPS]))), x[STEPS]));
}

static void add_picked_item(Graph *g, Value number, Value *carried, const Value *x) {
    carried[0] = APPLY(g, "Tanh", add(g, carried[0], item_of(g, x[STEPS], gather(g, x[PICKS], number, 0, 0))));
}

static Values own_index_into_list(Graph *g, const Value *x, const void *recipe) {
    const Value read[] = {list_of(g, x[STEPS]), x[WEIGHTS], x[PICKS]};
    return only(reshape_like(g, *repeat(g, int_scalar(g, 4), add_picked_item, read, VALUES(pinned(g, x[WEIGHTS]))),
                             x[WEIGHTS]));
}

static void overwrite_item(Graph *g, Value number, Value *carried, const Value *x) {
    Value next = mul(g, item_of(g, carried[0], plus(g, number, 1)), entry(g, x[WEIGHTS], 0));
    carried[0] = APPLY(g, "TensorListSetItem", carried[0], number, APPLY(g, "Sin", next));
}

static Values shared_list_overwritten(Graph *g, const Value *x, const void *recipe) {
    Value list = *repeat(g, int_scalar(g, 3), overwrite_item, x, VALUES(list_of(g, x[STEPS])));
    return only(add(g, item_of(g, list, int_scalar(g, 1)), item_of(g, list, int_scalar(g, 4))));
}

static void swing_often(Graph *g, Value number, Value *carried, const Value *x) {
    carried[0] = *repeat(g, number, swing, x, carried, 1);
}

static Values loop_in_loop(Graph *g, const Value *x, const void *recipe) {
    return only(*repeat(g, int_scalar(g, 3), swing_often, x, VALUES(x[STEPS])));
}

static Values own_slice(Graph *g, const Value *x, const void *recipe) {
    Value at = dims_of(g, x[STEPS], 0, 0);
    at = JOIN(g, at, as_vector(g, entry(g, x[PICKS], 1)));
    Value step =
        APPLY_WITH(g, "StridedSlice", ATTRS(INT_ATTR("shrink_axis_mask", 1)), x[STEPS], at, plus(g, at, 1), INTS(g, 1));
    return only(APPLY(g, "Sin", mul(g, step, x[WEIGHTS])));
}

static Values stopped_factor(Graph *g, const Value *x, const void *recipe) {
    return only(mul(g, x[STEPS], APPLY(g, "StopGradient", APPLY(g, "MatMul", x[STEPS], x[WEIGHTS]))));
}

static const struct {
    const char *name;
    Values (*build)(Graph *g, const Value *x, const void *recipe);
    bool needs_no_loop;
} subjects[] = {
    {"a mask", masked_steps},
    {"a number of trips for each row", trips_of_its_own},
    {"a branch for each row", branch_of_its_own},
    {"a branch for each row, in a loop", own_branch_in_shared_loop},
    {"an index into a list for each row", own_index_into_list},
    {"a slice for each row", own_slice},
    {"a list that is overwritten", shared_list_overwritten, true},
    {"a loop in a loop", loop_in_loop, true},
    {"a stopped gradient", stopped_factor, true},
};

TEST(flows_and_regions_give_what_single_rows_do) {
    Subject subject = {subjects[round].name, .build = subjects[round].build};
    PUSH(test_arena, &subject.inputs, literal(TYPE_FLOAT64, "[[0.6,0.1,-1],[0.52,2,0],[0,1,2],[0.55,-1,1],[2,0,1]]"));
    PUSH(test_arena, &subject.inputs, random_tensor(TYPE_FLOAT64, &SHAPE(3, 3), -1, 1, WEIGHTS));
    PUSH(test_arena, &subject.inputs, literal(TYPE_INT32, "[3,0,4,1]"));
    check_batching(&subject, (BatchingDemands){1e-11, HIDE_SIZES, .is_emitted = true, .has_one_shape = true,
                                               .is_thorough = true, .needs_no_loop = subjects[round].needs_no_loop});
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
    assert_fails(assert_in_each_row, "[[1,2],[3,-4]]", "it is not positive");
    assert_fails(reduce_a_missing_axis, NULL, "has no axis");
}

TEST(a_nan_stays_in_its_row) {
    const SmallBlock b = block_of(literal(TYPE_FLOAT32, "[[[1,2]],[[nan,0]],[[3,4]]]"));
    Value weights = graph_constant(b.g, literal(TYPE_FLOAT32, "[[1,0],[1,1]]"));
    const Tensor *got = stacked(&b, total_of(b.g, APPLY(b.g, "MatMul", b.row, weights)));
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

static void swing_in_shape(Graph *g, Value number, Value *carried, const Value *x) {
    carried[0] = one_of_two(g, compared(g, "Less", number, 1), reshape_like(g, carried[0], x[STEPS]), x[WEIGHTS]);
}

static Value recurrence(Graph *g, Value row, Value *weights) {
    *weights = weights_of(g, SHAPE(WIDTH, WIDTH));
    return *repeat(g, int_scalar(g, 2), swing_in_shape, (Value[]){row, *weights}, VALUES(row));
}

static Value recurrence_of_its_own(Graph *g, Value row, Value *weights) {
    *weights = weights_of(g, SHAPE(WIDTH, WIDTH));
    Value trips = cast(g, scaled(g, entry(g, as_vector(g, row), 0), 3), TYPE_INT32);
    return *repeat(g, trips, swing_in_shape, (Value[]){row, *weights}, VALUES(row));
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
    add_rounds(tests, flows_and_regions_give_what_single_rows_do, 0, LENGTH(subjects));
    add_test(tests, an_error_in_a_row_never_reaches_into_the_next);
    add_test(tests, a_nan_stays_in_its_row);
    add_test(tests, rows_draw_what_they_would_alone_or_are_refused);
    add_test(tests, what_a_block_cannot_give_is_refused);
    add_test(tests, a_long_chain_needs_no_deep_recursion);
    add_rounds(tests, a_sum_of_gradients_never_holds_one_for_each_row, 0, LENGTH(layers));
    add_rounds(tests, the_first_matmul_of_one_hot_rows_is_a_lookup, 0, 16);
}
