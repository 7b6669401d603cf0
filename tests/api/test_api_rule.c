/* A caller's gradient rules. */
#include "tests/support/api.h"

/* Makes a rule for an op of one input, which gives `factor` times x times the upstream gradient. */
static gtape_function *rule_with(DType type, gtape_tensor *factor) {
    MUST(gtape_trace_begin(api));
    gtape_tensor *x = placeholder("x", type, UNKNOWN_SHAPE);
    placeholder("y", type, UNKNOWN_SHAPE);
    return traced(NULL, TENSORS(OP("Mul", OP("Mul", factor, x), placeholder("dy", type, UNKNOWN_SHAPE))));
}

static gtape_tensor *slope_of_round(gtape_tensor *x) {
    gtape_tape *tape = watching(x, 0);
    return slope(tape, OP("Round", x), x);
}

TEST(a_registered_rule_serves_until_it_is_removed) {
    gtape_tensor *x = doubles("[1.25,2]");
    MUST(gtape_register_gradient(api, "Round", rule_with(TYPE_FLOAT64, number(4))));
    expect(slope_of_round(x), "[5,8]");
    gtape_tape *earlier = watching(x, 0);
    gtape_tensor *y = OP("Round", x);
    expect(y, "[1,2]");
    MUST(gtape_register_gradient(api, "Round", rule_with(TYPE_FLOAT64, number(8))));
    expect(slope_of_round(x), "[10,16]");
    MUST(gtape_register_gradient(api, "Round", NULL));
    ck_assert_ptr_null(slope_of_round(x));
    expect(slope(earlier, y, x), "[5,8]");
}

TEST(an_op_has_a_rule_for_each_type) {
    MUST(gtape_register_gradient(api, "Round", rule_with(TYPE_FLOAT64, number(4))));
    gtape_tensor *x = typed(TYPE_FLOAT32, "2");
    gtape_tape *tape = watching(x, 0);
    gtape_tensor *y = OP("Round", x);
    refused(gtape_tape_gradient(api, tape, &y, 1, &x, 1, NULL, &y), GTAPE_FAILED, "fits the inputs (float32 [])");
    MUST(gtape_register_gradient(api, "Round", rule_with(TYPE_FLOAT32, typed(TYPE_FLOAT32, "3"))));
    expect(slope_of_round(x), "6");
    expect(slope_of_round(number(2)), "8");
    refused(gtape_register_gradient(api, "Rund", NULL), GTAPE_FAILED, "'Round'");
}

TEST(a_rule_reads_its_variables_when_the_op_is_applied) {
    gtape_tensor *factor = trainable(number(1));
    MUST(gtape_register_gradient(api, "Round", rule_with(TYPE_FLOAT64, factor)));
    expect(slope_of_round(number(2)), "2");
    MUST(gtape_assign(api, factor, number(5)));
    expect(slope_of_round(number(2)), "10");
}

TEST(a_rule_is_differentiated_for_higher_orders) {
    MUST(gtape_register_gradient(api, "Round", rule_with(TYPE_FLOAT64, number(4))));
    if (round > 0) {
        MUST(gtape_trace_begin(api));
    }
    gtape_tensor *x = number(3);
    gtape_tape *outer = watching(x, 0);
    gtape_tensor *second = slope(outer, slope_of_round(x), x);
    expect(round > 0 ? *called(traced(NULL, &second, 1), NULL, 0) : second, "4");
}

/* The loop multiplies y by x. The rule gives y nothing and x 7 times the upstream gradient, so only the last iteration
 * counts. */
TEST(a_registered_rule_reaches_into_a_models_loop) {
    gtape_model *model = loaded("power_v2.pb", NULL);
    gtape_function *forward = prepared(model, "x,n", NULL, NULL);
    gtape_function *backward = prepared(model, "x,n", NULL, "x");
    MUST(gtape_trace_begin(api));
    for (int i = 0; i < 3; i++) {
        placeholder(NULL, TYPE_FLOAT64, SCALAR_SHAPE);
    }
    gtape_tensor *dy = placeholder("dy", TYPE_FLOAT64, SCALAR_SHAPE);
    MUST(gtape_register_gradient(api, "Mul", traced(NULL, TENSORS(NULL, OP("Mul", number(7), dy)))));
    gtape_tensor *x = number(2);
    gtape_tensor *n = typed(TYPE_INT32, "5");
    gtape_tape *tape = watching(x, 0);
    expect(slope(tape, *CALL(forward, x, n), x), "7");
    expect(CALL(backward, x, n)[1], "7");
    expect(*CALL(prepared(written_and_loaded(backward, "pb"), "x,n", NULL, NULL), x, n), "7");
}

static gtape_tensor *with_rule(gtape_function *rule, gtape_tensor *x, gtape_tensor *y) {
    gtape_tensor *result = NULL;
    MUST(gtape_custom_gradient(api, rule, &x, 1, &y, 1, &result));
    return owned(result);
}

TEST(a_custom_gradient_serves_one_operation) {
    if (round > 0) {
        MUST(gtape_trace_begin(api));
    }
    gtape_tensor *x = number(3);
    gtape_tape *tape = watching(x, 0);
    gtape_tensor *steep = with_rule(rule_with(TYPE_FLOAT64, number(100)), x, OP("Square", x));
    gtape_tensor *results[] = {steep, slope(tape, OP("AddV2", steep, OP("Square", x)), x)};
    gtape_tensor **y = round > 0 ? called(traced(NULL, results, 2), NULL, 0) : results;
    expect(y[0], "9");
    expect(y[1], "306");
}

/* The caller computed e^x itself, and says that its slope is its value. */
TEST(a_custom_gradient_joins_values_from_elsewhere) {
    MUST(gtape_trace_begin(api));
    placeholder("x", TYPE_FLOAT64, SCALAR_SHAPE);
    gtape_tensor *y = placeholder("y", TYPE_FLOAT64, SCALAR_SHAPE);
    gtape_function *rule = traced(NULL, TENSORS(OP("Mul", y, placeholder("dy", TYPE_FLOAT64, SCALAR_SHAPE))));
    gtape_tensor *x = number(1);
    gtape_tape *tape = watching(x, GTAPE_PERSISTENT);
    gtape_tensor *first = slope(tape, with_rule(rule, x, number(2.718)), x);
    expect(first, "2.718");
    expect(slope(tape, first, x), "2.718");
}

TEST(an_output_without_a_gradient_gives_the_rule_zeros) {
    MUST(gtape_trace_begin(api));
    gtape_tensor *taken[5];
    for (int i = 0; i < LENGTH(taken); i++) {
        taken[i] = placeholder(NULL, TYPE_FLOAT64, SCALAR_SHAPE);
    }
    gtape_function *rule = traced(NULL, TENSORS(OP("Sub", taken[3], taken[4])));
    gtape_tensor *x = number(1);
    gtape_tape *tape = watching(x, 0);
    gtape_tensor *y[2];
    MUST(gtape_custom_gradient(api, rule, &x, 1, TENSORS(x, x), y));
    owned(y[0]);
    expect(slope(tape, owned(y[1]), x), "-1");
}

TEST(a_rule_that_does_not_fit_is_refused) {
    gtape_tensor *x = number(1);
    gtape_tensor *y = NULL;
    gtape_function *rule = rule_with(TYPE_FLOAT64, doubles("[1,2]"));
    refused(gtape_custom_gradient(api, rule, TENSORS(x, x), &x, 1, &y), GTAPE_FAILED, "the rule must take");
    gtape_tape *tape = watching(x, 0);
    refused(gtape_tape_gradient(api, tape, TENSORS(with_rule(rule, x, x)), &x, 1, NULL, &y), GTAPE_FAILED,
            "gives float64 [2] for input 0");
}

void api_rule_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, api_open, api_close);
    add_test(tests, a_registered_rule_serves_until_it_is_removed);
    add_test(tests, an_op_has_a_rule_for_each_type);
    add_test(tests, a_rule_reads_its_variables_when_the_op_is_applied);
    add_rounds(tests, a_rule_is_differentiated_for_higher_orders, 0, 2);
    add_test(tests, a_registered_rule_reaches_into_a_models_loop);
    add_rounds(tests, a_custom_gradient_serves_one_operation, 0, 2);
    add_test(tests, a_custom_gradient_joins_values_from_elsewhere);
    add_test(tests, an_output_without_a_gradient_gives_the_rule_zeros);
    add_test(tests, a_rule_that_does_not_fit_is_refused);
}
