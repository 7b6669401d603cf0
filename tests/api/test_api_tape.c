/* Tapes. A test with two rounds computes at once in the first, and traces in the second. */
#include "tests/support/api.h"

static gtape_tensor *cube(gtape_tensor *x) {
    return OP("Mul", OP("Mul", x, x), x);
}

static void begin_round(int round) {
    if (round > 0) {
        MUST(gtape_trace_begin(api));
    }
}

/* An entry of `expected` is NULL where the gradient must be NULL. */
static void end_round(int round, gtape_tensor *const *results, int count, const char *const *expected) {
    gtape_tensor *const *values = round > 0 ? called(traced(NULL, results, count), NULL, 0) : results;
    for (int i = 0; i < count; i++) {
        if (expected[i]) {
            expect(values[i], expected[i]);
        } else {
            ck_assert_msg(!results[i] && !values[i], "result %d is not NULL", i);
        }
    }
}

#define TEXTS(...) ((const char *[]){__VA_ARGS__})

TEST(only_what_is_watched_has_a_gradient) {
    begin_round(round);
    gtape_tensor *x = doubles("[1,2]");
    gtape_tensor *unwatched = doubles("[3,4]");
    gtape_tensor *unread = number(5);
    gtape_tape *tape = watching(x, 0);
    MUST(gtape_tape_watch(api, tape, unread));
    gtape_tensor *product = OP("Mul", x, unwatched);
    gtape_tensor *y = OP("Square", product);
    gtape_tensor *g[5];
    MUST(gtape_tape_gradient(api, tape, &y, 1, TENSORS(x, unwatched, unread, product, y), NULL, g));
    end_round(round, TENSORS(owned(g[0]), g[1], g[2], owned(g[3]), owned(g[4])),
              TEXTS("[18,64]", NULL, NULL, "[6,16]", "[1,1]"));
}

TEST(upstream_gradients_weigh_the_targets) {
    begin_round(round);
    gtape_tensor *x = doubles("[1,2]");
    gtape_tape *tape = watching(x, 0);
    gtape_tensor *y = cube(x);
    gtape_tensor *upstream[] = {doubles("[10,100]"), NULL, trainable(doubles("[1000,0]"))};
    gtape_tensor *g = NULL;
    refused(gtape_tape_gradient(api, tape, &y, 1, &x, 1, (gtape_tensor *[]){number(1)}, &g), GTAPE_FAILED,
            "its upstream gradient is float64 []");
    MUST(gtape_tape_gradient(api, tape, TENSORS(y, y, x), &x, 1, upstream, &g));
    end_round(round, TENSORS(owned(g)), TEXTS("[1033,1212]"));
}

TEST(trainable_variables_are_watched_as_they_are_read) {
    gtape_tensor *older = trainable(number(2));
    gtape_tensor *newer = trainable(number(3));
    gtape_tensor *frozen = NULL;
    MUST(gtape_variable(api, NULL, number(5), 0, &frozen));
    owned(frozen);
    trainable(number(7));
    begin_round(round);
    gtape_tape *automatic = watching(NULL, GTAPE_WATCH_VARIABLES | GTAPE_PERSISTENT);
    gtape_tape *manual = watching(frozen, GTAPE_PERSISTENT);
    gtape_tensor *y = OP("Mul", OP("Mul", newer, frozen), older);
    gtape_tensor *const expected[2][3] = {{older, newer, NULL}, {frozen, NULL, NULL}};
    for (int i = 0; i < 6; i++) {
        gtape_tensor *variable = y;
        MUST(gtape_tape_variable(api, i < 3 ? automatic : manual, i % 3, &variable));
        ck_assert_ptr_eq(owned(variable), expected[i / 3][i % 3]);
    }
    end_round(round,
              TENSORS(slope(automatic, y, older), slope(automatic, y, frozen), slope(manual, y, older),
                      slope(manual, y, frozen)),
              TEXTS("15", NULL, NULL, "6"));
}

TEST(each_read_of_a_variable_keeps_its_value) {
    gtape_tensor *w = trainable(number(2));
    gtape_tape *outer = watching(w, 0);
    gtape_tape *tape = watching(w, 0);
    gtape_tensor *first = cube(w);
    MUST(gtape_assign(api, w, first));
    gtape_tensor *y = OP("AddV2", first, OP("Square", w));
    MUST(gtape_assign(api, w, number(100)));
    gtape_tensor *g = slope(tape, y, w);
    expect(g, "28");
    expect(slope(outer, g, w), "14");
}

TEST(a_stopped_tape_records_nothing) {
    begin_round(round);
    gtape_tensor *x = number(3);
    gtape_tape *tape = watching(x, 0);
    refused(gtape_tape_start(api, tape), GTAPE_MISUSE, "already recording");
    MUST(gtape_tape_stop(api, tape));
    refused(gtape_tape_stop(api, tape), GTAPE_MISUSE, "not recording");
    gtape_tensor *unseen = cube(x);
    MUST(gtape_tape_start(api, tape));
    end_round(round, TENSORS(slope(tape, OP("Mul", unseen, x), x)), TEXTS("27"));
}

TEST(a_reset_forgets_what_was_watched_and_recorded) {
    gtape_tensor *w = trainable(number(3));
    gtape_tape *tape = watching(w, GTAPE_PERSISTENT);
    gtape_tensor *before = cube(w);
    MUST(gtape_tape_reset(api, tape));
    gtape_tensor *variable = w;
    MUST(gtape_tape_variable(api, tape, 0, &variable));
    ck_assert_ptr_null(variable);
    ck_assert_ptr_null(slope(tape, cube(w), w));
    MUST(gtape_tape_watch(api, tape, w));
    expect(slope(tape, OP("Mul", before, w), w), "27");
}

TEST(a_tape_serves_once_unless_it_is_persistent) {
    gtape_tensor *w = trainable(number(3));
    gtape_tape *once = watching(w, 0);
    gtape_tape *persistent = watching(w, GTAPE_PERSISTENT);
    gtape_tensor *y = cube(w);
    gtape_tensor *g = NULL;
    expect(slope(once, y, w), "27");
    refused(gtape_tape_gradient(api, once, &y, 1, &w, 1, NULL, &g), GTAPE_MISUSE, "GTAPE_PERSISTENT");
    refused(gtape_tape_stop(api, once), GTAPE_MISUSE, "not recording");
    MUST(gtape_tape_variable(api, once, 0, &g));
    ck_assert_ptr_eq(owned(g), w);
    expect(slope(persistent, y, w), "27");
    expect(slope(persistent, y, w), "27");
    MUST(gtape_tape_start(api, once));
    MUST(gtape_tape_watch(api, once, w));
    expect(slope(once, OP("Mul", y, w), w), "27");
}

TEST(nested_tapes_give_every_order) {
    begin_round(round);
    gtape_tensor *x = number(2);
    gtape_tape *tapes[4];
    gtape_tensor *orders[5];
    for (int i = 0; i < 4; i++) {
        tapes[i] = watching(x, 0);
    }
    orders[0] = cube(x);
    for (int i = 0; i < 4; i++) {
        orders[i + 1] = slope(tapes[3 - i], orders[i], x);
    }
    end_round(round, orders, 5, TEXTS("8", "12", "12", "6", NULL));
}

TEST(a_persistent_tape_records_its_own_gradients) {
    begin_round(round);
    gtape_tensor *x = number(0);
    gtape_tape *tape = watching(x, GTAPE_PERSISTENT);
    gtape_tensor *first = slope(tape, OP("Tanh", x), x);
    gtape_tensor *second = slope(tape, first, x);
    end_round(round, TENSORS(first, second, slope(tape, second, x)), TEXTS("1", "0", "-2"));
}

/* The inner tape takes h = x² for a constant, so its gradient of h x is h. The outer one knows better. */
TEST(an_outer_tape_sees_what_the_inner_one_missed) {
    begin_round(round);
    gtape_tensor *x = number(3);
    gtape_tape *outer = watching(x, GTAPE_PERSISTENT);
    gtape_tensor *h = OP("Square", x);
    gtape_tape *inner = watching(x, 0);
    gtape_tensor *g = slope(inner, OP("Mul", h, x), x);
    end_round(round, TENSORS(g, slope(outer, g, x), slope(outer, g, h)), TEXTS("9", "6", "1"));
}

/* The gradient of y² by x is 2 y y, where the last y is read by the rule of Exp. */
TEST(an_outer_tape_sees_an_output_that_a_rule_reads) {
    begin_round(round);
    gtape_tensor *x = number(0);
    gtape_tape *outer = watching(x, GTAPE_PERSISTENT);
    gtape_tape *inner = watching(x, GTAPE_PERSISTENT);
    gtape_tensor *y = OP("Exp", x);
    gtape_tape *late = watching(x, 0);
    gtape_tensor *plain = slope(inner, y, x);
    gtape_tensor *g = slope(inner, OP("Square", y), x);
    end_round(round, TENSORS(slope(outer, plain, y), slope(outer, g, y), slope(outer, g, x), slope(late, plain, x)),
              TEXTS("1", "4", "4", NULL));
}

TEST(a_source_may_be_given_twice) {
    begin_round(round);
    gtape_tensor *x = number(2);
    gtape_tape *tape = watching(x, 0);
    gtape_tensor *g[2];
    MUST(gtape_tape_gradient(api, tape, TENSORS(cube(x)), TENSORS(x, x), NULL, g));
    end_round(round, TENSORS(owned(g[0]), owned(g[1])), TEXTS("12", "12"));
}

TEST(a_gradient_can_be_differentiated_by_its_upstream_gradient) {
    begin_round(round);
    gtape_tensor *x = number(2);
    gtape_tensor *upstream = number(0);
    gtape_tape *inner = watching(x, 0);
    gtape_tensor *y = cube(x);
    gtape_tape *outer = watching(upstream, 0);
    gtape_tensor *g = NULL;
    MUST(gtape_tape_gradient(api, inner, &y, 1, &x, 1, &upstream, &g));
    end_round(round, TENSORS(slope(outer, owned(g), upstream)), TEXTS("12"));
}

TEST(stop_gradient_cuts_a_path) {
    begin_round(round);
    gtape_tensor *x = number(3);
    gtape_tape *tape = watching(x, GTAPE_PERSISTENT);
    gtape_tensor *held = OP("StopGradient", cube(x));
    end_round(round, TENSORS(slope(tape, OP("Mul", held, x), x), slope(tape, held, x)), TEXTS("27", NULL));
}

TEST(only_trainable_types_are_recorded) {
    begin_round(round);
    gtape_tensor *x = number(3);
    gtape_tensor *n = typed(TYPE_INT32, "2");
    gtape_tape *tape = watching(x, GTAPE_PERSISTENT);
    MUST(gtape_tape_watch(api, tape, n));
    ck_assert_ptr_nonnull(strstr(gtape_warnings(api), "a watched tensor is int32"));
    ck_assert_str_eq(gtape_warnings(api), "");
    gtape_tensor *whole = OP_WITH("Cast", "DstT=int32", x);
    gtape_tensor *y = OP("Mul", x, OP_WITH("Cast", "DstT=float64", OP("Mul", whole, n)));
    end_round(round, TENSORS(slope(tape, y, x), slope(tape, y, n), slope(tape, whole, x)), TEXTS("6", NULL, NULL));
}

TEST(complex_gradients_are_conjugated_as_in_tensorflow) {
    begin_round(round);
    gtape_tensor *z = typed(TYPE_COMPLEX128, "{\"re\":1,\"im\":2}");
    gtape_tape *tape = watching(z, 0);
    gtape_tensor *g = slope(tape, OP("Mul", z, z), z);
    end_round(round, TENSORS(OP_WITH("Real", "Tout=float64", g), OP_WITH("Imag", "Tout=float64", g)), TEXTS("2", "-4"));
}

static gtape_tensor *jacobian(gtape_tape *tape, gtape_tensor *target, gtape_tensor *source) {
    gtape_tensor *matrix = NULL;
    MUST(gtape_tape_jacobian(api, tape, target, &source, 1, &matrix));
    return owned(matrix);
}

static gtape_tensor *hessian(gtape_tape *tape, gtape_tensor *target, gtape_tensor *source) {
    gtape_tensor *matrix = NULL;
    MUST(gtape_tape_hessian(api, tape, target, &source, 1, &matrix));
    return owned(matrix);
}

/* The scalar alone has fewer elements than the target, and so takes forward mode. */
TEST(a_jacobian_has_the_axes_of_the_target_and_then_the_source) {
    begin_round(round);
    gtape_tensor *a = doubles("[[1,2,3]]");
    gtape_tensor *b = number(5);
    gtape_tensor *unread = number(7);
    gtape_tape *tape = watching(a, GTAPE_PERSISTENT);
    MUST(gtape_tape_watch(api, tape, b));
    MUST(gtape_tape_watch(api, tape, unread));
    gtape_tensor *y = OP("Mul", OP("Square", a), b);
    gtape_tensor *j[4];
    MUST(gtape_tape_jacobian(api, tape, y, TENSORS(unread, a, number(1), b), j));
    end_round(round, TENSORS(j[0], owned(j[1]), j[2], owned(j[3]), jacobian(tape, y, b), jacobian(tape, number(1), b)),
              TEXTS(NULL, "[[[[10,0,0]],[[0,20,0]],[[0,0,30]]]]", NULL, "[[1,4,9]]", "[[1,4,9]]", NULL));
}

TEST(a_hessian_is_of_the_summed_target_by_each_source_alone) {
    begin_round(round);
    gtape_tensor *a = doubles("[1,2]");
    gtape_tensor *b = number(5);
    gtape_tape *tape = watching(a, 0);
    MUST(gtape_tape_watch(api, tape, b));
    gtape_tensor *h[2];
    MUST(gtape_tape_hessian(api, tape, OP("Mul", cube(a), b), TENSORS(a, b), h));
    refused(gtape_tape_hessian(api, tape, a, &a, 1, h), GTAPE_MISUSE, "has given its gradient");
    end_round(round, TENSORS(owned(h[0]), owned(h[1])), TEXTS("[[30,0],[0,60]]", "0"));
}

/* The rule of Exp reads the output, and that of Mul reads the stopped factor. */
TEST(an_outer_tape_records_a_jacobian) {
    begin_round(round);
    gtape_tensor *x = doubles("[0,2]");
    gtape_tape *outer = watching(x, GTAPE_PERSISTENT);
    gtape_tape *inner = watching(x, GTAPE_PERSISTENT);
    gtape_tensor *squares = OP("Mul", OP("Square", x), OP("StopGradient", x));
    gtape_tensor *of_exp = jacobian(inner, OP("Exp", x), x);
    end_round(round,
              TENSORS(jacobian(outer, jacobian(inner, cube(x), x), x), slope(outer, jacobian(inner, squares, x), x),
                      slope(outer, of_exp, x), slope(outer, hessian(inner, cube(x), x), x)),
              TEXTS("[[[0,0],[0,0]],[[0,0],[0,12]]]", "[0,4]", "[1,7.38905609893065]", "[6,6]"));
}

/* A limit is promised to six digits, so the results are rounded to those once they have been computed. */
static void end_round_of_limits(int round, gtape_tensor *const *results, int count, const char *const *expected) {
    gtape_tensor *const *values = round > 0 ? called(traced(NULL, results, count), NULL, 0) : results;
    for (int i = 0; i < count; i++) {
        expect(OP("RealDiv", OP("Round", OP("Mul", values[i], number(1e6))), number(1e6)), expected[i]);
    }
}

/* sin(x) / x is 1 - x²/6 + ..., and cos(sqrt(x)) is 1 - x/2 + ... */
TEST(matrices_are_true_at_a_singular_point) {
    begin_round(round);
    gtape_tensor *x = doubles("[0,0]");
    gtape_tensor *t = number(0);
    gtape_tape *tape = watching(x, GTAPE_PERSISTENT);
    MUST(gtape_tape_watch(api, tape, t));
    gtape_tensor *sinc = OP("SelectV2", OP("Equal", x, number(0)), number(1), OP("RealDiv", OP("Sin", x), x));
    gtape_tensor *wide = OP("Cos", OP("Sqrt", x));
    gtape_tensor *tall = OP("Cos", OP("Sqrt", OP("Mul", t, doubles("[2,4,6]"))));
    end_round_of_limits(
        round, TENSORS(hessian(tape, OP("Mul", sinc, number(3)), x), jacobian(tape, wide, x), jacobian(tape, tall, t)),
        TEXTS("[[-1,0],[0,-1]]", "[[-0.5,0],[0,-0.5]]", "[-1,-2,-3]"));
}

/* x² / x is x, and only the second row meets the guard. */
TEST(a_guard_is_noticed_in_any_row_of_a_jacobian) {
    begin_round(round);
    gtape_tensor *x = doubles("[2,0]");
    gtape_tape *tape = watching(x, 0);
    gtape_tensor *y = OP("Mul", OP("Square", x), OP("DivNoNan", number(1), x));
    end_round_of_limits(round, TENSORS(jacobian(tape, y, x)), TEXTS("[[1,0],[0,1]]"));
}

TEST(a_traced_jacobian_serves_every_size) {
    MUST(gtape_trace_begin(api));
    gtape_tensor *x = placeholder("x", TYPE_FLOAT64, SHAPE(UNKNOWN));
    gtape_tape *tape = watching(x, GTAPE_PERSISTENT);
    gtape_tensor *y = cube(x);
    gtape_function *function = traced("j,h", TENSORS(jacobian(tape, y, x), hessian(tape, y, x)));
    gtape_function *read_back = prepared(written_and_loaded(function, "pb"), "x", "j,h", NULL);
    expect(CALL(function, doubles("[2]"))[0], "[[12]]");
    expect(CALL(function, doubles("[1,2]"))[1], "[[6,0],[0,12]]");
    expect(CALL(read_back, doubles("[1,2,3]"))[0], "[[3,0,0],[0,12,0],[0,0,27]]");
}

TEST(a_gradient_that_fails_leaves_the_tape_whole) {
    gtape_tensor *x = number(3);
    gtape_tape *tape = watching(x, 0);
    gtape_tensor *y = cube(x);
    gtape_tensor *g = NULL;
    refused(gtape_tape_gradient(api, tape, TENSORS(OP("PreventGradient", y)), &x, 1, NULL, &g), GTAPE_FAILED,
            "forbids a gradient");
    expect(slope(tape, y, x), "27");
}

TEST(a_tape_may_be_released_while_it_records) {
    gtape_tensor *x = number(3);
    gtape_tape *tape = watching(x, 0);
    const int mark = owned_count();
    watching(x, 0);
    cube(x);
    release_since(mark);
    expect(slope(tape, cube(x), x), "27");
}

TEST(a_tape_serves_only_where_it_was_started) {
    gtape_tensor *x = number(3);
    gtape_tensor *g = NULL;
    gtape_tape *outside = watching(x, 0);
    MUST(gtape_trace_begin(api));
    gtape_tape *inside = watching(x, 0);
    gtape_tensor *y = cube(x);
    refused(gtape_tape_gradient(api, outside, &y, 1, &x, 1, NULL, &g), GTAPE_MISUSE, "outside this trace");
    gtape_function *f = traced(NULL, &y, 1);
    refused(gtape_tape_gradient(api, inside, &x, 1, &x, 1, NULL, &g), GTAPE_MISUSE, "started in a trace");
    refused(gtape_tape_start(api, inside), GTAPE_MISUSE, "started in a trace");
    expect(slope(outside, *called(f, NULL, 0), x), "27");
}

void api_tape_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, api_open, api_close);
    add_rounds(tests, only_what_is_watched_has_a_gradient, 0, 2);
    add_rounds(tests, upstream_gradients_weigh_the_targets, 0, 2);
    add_rounds(tests, trainable_variables_are_watched_as_they_are_read, 0, 2);
    add_test(tests, each_read_of_a_variable_keeps_its_value);
    add_rounds(tests, a_stopped_tape_records_nothing, 0, 2);
    add_test(tests, a_reset_forgets_what_was_watched_and_recorded);
    add_test(tests, a_tape_serves_once_unless_it_is_persistent);
    add_rounds(tests, nested_tapes_give_every_order, 0, 2);
    add_rounds(tests, a_persistent_tape_records_its_own_gradients, 0, 2);
    add_rounds(tests, an_outer_tape_sees_what_the_inner_one_missed, 0, 2);
    add_rounds(tests, an_outer_tape_sees_an_output_that_a_rule_reads, 0, 2);
    add_rounds(tests, a_source_may_be_given_twice, 0, 2);
    add_rounds(tests, a_gradient_can_be_differentiated_by_its_upstream_gradient, 0, 2);
    add_rounds(tests, stop_gradient_cuts_a_path, 0, 2);
    add_rounds(tests, only_trainable_types_are_recorded, 0, 2);
    add_rounds(tests, complex_gradients_are_conjugated_as_in_tensorflow, 0, 2);
    add_rounds(tests, a_jacobian_has_the_axes_of_the_target_and_then_the_source, 0, 2);
    add_rounds(tests, a_hessian_is_of_the_summed_target_by_each_source_alone, 0, 2);
    add_rounds(tests, an_outer_tape_records_a_jacobian, 0, 2);
    add_rounds(tests, matrices_are_true_at_a_singular_point, 0, 2);
    add_rounds(tests, a_guard_is_noticed_in_any_row_of_a_jacobian, 0, 2);
    add_test(tests, a_traced_jacobian_serves_every_size);
    add_test(tests, a_gradient_that_fails_leaves_the_tape_whole);
    add_test(tests, a_tape_may_be_released_while_it_records);
    add_test(tests, a_tape_serves_only_where_it_was_started);
}
