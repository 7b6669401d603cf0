/* Loops that add products to a total. */
#include "ops/formula.h"
#include "ops/list.h"
#include "runtime/loop_matmuls.h"
#include "tests/support/trial.h"

/* Enough for the collected rows to fill twice, and then in part. */
enum { ITERATIONS = 300 };

enum { NUMBER, STATE, TOTAL, CARRIED };

typedef enum {
    ONE_PRODUCT,
    TWO_PRODUCTS,
    BROADCAST_PRODUCT,
    UNDECLARED_ROWS,
    MANY_ROWS,
    READ_BY_BODY,
    READ_BY_CONDITION,
    PART_READ,
    DOUBLED,
    REPLACED,
    OTHER_ADDEND,
    UNTURNED,
    VARIETIES
} Variety;

static const int terms_found[VARIETIES] = {
    [ONE_PRODUCT] = 1, [TWO_PRODUCTS] = 2, [BROADCAST_PRODUCT] = 1, [UNDECLARED_ROWS] = 1};

static Value transposed_matmul(Graph *g, Value a, Value b) {
    return APPLY_WITH(g, "MatMul", ATTRS(BOOL_ATTR("transpose_a", true)), a, b);
}

/* Declares the shape [2,3]. A known shape that conflicts with that is lost instead. */
static Value through_list(Graph *g, Value rows) {
    Value list =
        APPLY(g, "TensorListFromTensor", APPLY(g, "ExpandDims", rows, int_scalar(g, 0)), int_scalar(g, UNKNOWN));
    return list_get(g, list, int_scalar(g, 0), rows->type, INTS(g, 2, 3));
}

static Value next_total(Graph *g, Variety variety, Value total, Value *state) {
    Value a = *state;
    Value b = APPLY(g, "Cos", a);
    if (variety == BROADCAST_PRODUCT) {
        a = reduced_keeping_dims(g, "Mean", a, INTS(g, 1));
    } else if (variety == UNDECLARED_ROWS) {
        a = b = through_list(g, through_list(g, JOIN(g, a, b)));
    } else if (variety == MANY_ROWS) {
        a = b = APPLY(g, "Tile", a, INTS(g, 9, 1));
    }
    Value product = transposed_matmul(g, a, b);
    switch (variety) {
    case TWO_PRODUCTS:
        return add(g, add(g, product, transposed_matmul(g, b, b)), total);
    case READ_BY_BODY:
        *state = add(g, *state, APPLY(g, "Tanh", reduced_keeping_dims(g, "Mean", total, INTS(g, 0))));
        return add(g, total, product);
    case PART_READ:
        total = add(g, total, product);
        *state = add(g, *state, APPLY(g, "Tanh", reduced_keeping_dims(g, "Mean", total, INTS(g, 0))));
        return add(g, total, transposed_matmul(g, b, b));
    case DOUBLED:
        return add(g, add(g, total, total), product);
    case REPLACED:
        return add(g, product, transposed_matmul(g, b, b));
    case OTHER_ADDEND:
        return add(g, add(g, total, product), filled_like(g, product, 1));
    case UNTURNED:
        return add(g, total, APPLY(g, "MatMul", APPLY(g, "Transpose", a, INTS(g, 1, 0)), b));
    default:
        return add(g, total, product);
    }
}

/* The inputs are a state [2,3] and weights [3,3]. */
static Node *add_loop(Graph *g, const Value *x, Variety variety) {
    const Value starts[CARRIED] = {int_scalar(g, 0), x[0], x[1]};
    Function condition = function_new(g);
    Function body = function_new(g);
    for (int i = 0; i < CARRIED; i++) {
        function_add_parameter(&condition, starts[i]->type, starts[i]->shape);
        function_add_parameter(&body, starts[i]->type, starts[i]->shape);
    }
    const Value *tested = condition.parameters.items;
    Value measure = variety == READ_BY_CONDITION
                        ? APPLY(condition.graph, "Sum", APPLY(condition.graph, "Abs", tested[TOTAL]), INTS(g, 0, 1))
                        : tested[NUMBER];
    function_add_result(&condition, compared(condition.graph, "Less", measure, ITERATIONS));
    const Value *carried = body.parameters.items;
    Value state = carried[STATE];
    Value total = next_total(body.graph, variety, carried[TOTAL], &state);
    function_add_result(&body, plus(body.graph, carried[NUMBER], 1));
    function_add_result(&body, APPLY(body.graph, "Sin", plus(body.graph, APPLY(body.graph, "MatMul", state, x[1]), 1)));
    function_add_result(&body, total);
    return flow_add_loop(g, condition, body,
                         (Values){CLONE_ARRAY(test_arena, Value, starts, CARRIED), CARRIED, CARRIED});
}

static Values final_total(Graph *g, const Value *x, const void *recipe) {
    return (Values){add_loop(g, x, *(const Variety *)recipe)->y + TOTAL, 1, 1};
}

static int count_terms(Variety variety) {
    Graph *g = graph_new(test_arena, test_catalog);
    const Value x[] = {graph_input(g, TYPE_FLOAT64, &SHAPE(2, 3)), graph_input(g, TYPE_FLOAT64, &SHAPE(3, 3))};
    Runtime *runtime = runtime_new(test_arena, test_catalog->folder, PLAN_TUNED);
    bool live[CARRIED] = {true, true, true};
    const int count = loop_matmuls_find(test_arena, runtime, add_loop(g, x, variety), live).terms.count;
    ck_assert(live[NUMBER] && live[STATE] && live[TOTAL] == (count == 0));
    return count;
}

TEST(a_total_waits_only_if_nothing_reads_it) {
    ck_assert_int_eq(count_terms((Variety)round), terms_found[round]);
}

TEST(no_rows_are_collected_under_a_given_limit) {
    arena_context(test_arena)->settings.is_limit_given = true;
    ck_assert_int_eq(count_terms(ONE_PRODUCT), 0);
}

TEST(collected_products_give_the_plain_total) {
    const Variety variety = (Variety)round;
    Subject subject = {"a total of products", .build = final_total, .recipe = &variety};
    PUSH(test_arena, &subject.inputs, random_tensor(TYPE_FLOAT64, &SHAPE(2, 3), -1, 1, 0));
    PUSH(test_arena, &subject.inputs, random_tensor(TYPE_FLOAT64, &SHAPE(3, 3), -0.4, 0.4, 1));
    check_tuned_against_plain(&subject, 1e-12);
}

void loop_matmul_tests(TCase *tests) {
    add_rounds(tests, a_total_waits_only_if_nothing_reads_it, 0, VARIETIES);
    add_test(tests, no_rows_are_collected_under_a_given_limit);
    add_rounds(tests, collected_products_give_the_plain_total, 0, VARIETIES);
}
