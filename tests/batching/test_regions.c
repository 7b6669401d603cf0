/* Puts regions of ragged values, and loops and branches whose conditions differ, through the batching trial. */
#include "ops/indexing.h"
#include "ops/list.h"
#include "tests/support/repeat.h"
#include "tests/support/trial.h"

static Values only(Value y) {
    return (Values){CLONE(test_arena, Value, &y), 1, 1};
}

/* The subjects' inputs are steps [5,3], weights [3,3] and indices [4] below 5. */
enum { STEPS, WEIGHTS, PICKS };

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

static Value subscript(Graph *g, Value x, Value begins, const char *masks) {
    Value ones = filled_like(g, begins, 1);
    return APPLY_WITH(g, "StridedSlice", attrs_parse(test_arena, masks), x, begins, add(g, begins, ones), ones);
}

static Values own_subscripts(Graph *g, const Value *x, const void *recipe) {
    Value first = entry(g, x[PICKS], 0);
    Value from_end = plus(g, APPLY(g, "FloorMod", first, int_scalar(g, 3)), -3);
    Value cube = mul(g, expand_dims(g, x[STEPS], 2), x[WEIGHTS]);
    Value step = subscript(g, x[STEPS], PACK(g, first), "shrink_axis_mask=1");
    Value plane = subscript(g, cube, PACK(g, first, first, from_end), "begin_mask=3 end_mask=3 shrink_axis_mask=4");
    Value line = subscript(g, cube, PACK(g, first, first, from_end), "begin_mask=2 end_mask=2 shrink_axis_mask=5");
    return only(APPLY(g, "Sin", mul(g, add(g, step, plane), line)));
}

static Values own_slice(Graph *g, const Value *x, const void *recipe) {
    Value step = subscript(g, x[STEPS], PACK(g, entry(g, x[PICKS], 1)), "begin_mask=0");
    return only(reshape_like(g, APPLY(g, "Sin", mul(g, step, x[WEIGHTS])), x[WEIGHTS]));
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
    {"subscripts for each row", own_subscripts, true},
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

void region_tests(TCase *tests) {
    add_rounds(tests, flows_and_regions_give_what_single_rows_do, 0, LENGTH(subjects));
}
