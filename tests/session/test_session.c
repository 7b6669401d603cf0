/* Requests on a model that is in no file format: y = w x² + c x, with w = [3,-1] and c = [0.5,2].
 *
 * At x = [2,5], y is [13,-15]. Its derivative is 2 w x + c = [12.5,-8] by x, x² = [4,25] by w, and x by c. */
#include "session/build.h"
#include "session/check.h"
#include "session/compute.h"
#include "tests/model/table_format.h"
#include "tests/support/harness.h"
#include "tests/support/scratch.h"

#include <inttypes.h>
#include <math.h>

#define LIST(...)                                                                      \
    ((Strings){(const char *[]){__VA_ARGS__}, LENGTH(((const char *[]){__VA_ARGS__})), \
               LENGTH(((const char *[]){__VA_ARGS__}))})
#define AT_THE_POINT .feeds = LIST("x=[2,5]")

static NamedTensors computed(const Model *model, const Request *request) {
    return session_compute(session_build(test_arena, model, request), &(ComputeOptions){0}).tensors;
}

/* `expected` has a name and then a literal for each result. */
static void assert_results(NamedTensors results, Strings expected) {
    ck_assert_int_eq(results.count, expected.count / 2);
    for (int i = 0; i < expected.count; i += 2) {
        ck_assert_str_eq(results.items[i / 2].name, expected.items[i]);
        assert_equals(results.items[i / 2].tensor, expected.items[i + 1]);
    }
}

static void assert_gives(Request request, Strings expected) {
    assert_results(computed(parabola_model(), &request), expected);
}

TEST(a_request_without_a_derivative_gives_the_outputs) {
    assert_gives((Request){AT_THE_POINT}, LIST("y", "[13,-15]"));
    assert_gives((Request){AT_THE_POINT, .outputs = LIST("square", "y[-1]")}, LIST("square", "[4,25]", "y[-1]", "-15"));
    assert_gives((Request){.feeds = LIST("square=[1,1]", "linear=[10,20]")}, LIST("y", "[13,19]"));
}

TEST(gradients_are_by_what_the_sources_select) {
    Request request = {.derivative = DERIVATIVE_GRADIENT, AT_THE_POINT};
    assert_gives(request, LIST("w", "[4,25]"));
    request.sources = LIST("@inputs", "c", "*ratic");
    assert_gives(request, LIST("x", "[12.5,-8]", "c", "[2,5]", "quadratic", "[1,1]"));
    request.sources = LIST("*ar*", "!linear");
    request.with_outputs = true;
    assert_gives(request, LIST("square", "[3,-1]", "outputs/y", "[13,-15]"));
}

TEST(upstream_gradients_and_held_tensors_shape_a_gradient) {
    const Request plain = {.derivative = DERIVATIVE_GRADIENT, .sources = LIST("x"), AT_THE_POINT};
    Request weighted = plain;
    weighted.upstream = LIST("[2,-1]");
    assert_gives(weighted, LIST("x", "[25,8]"));
    Request held = plain;
    held.held = LIST("square");
    assert_gives(held, LIST("x", "[0.5,2]"));
}

TEST(each_kind_of_derivative_has_its_analytic_value) {
    static const struct {
        Derivative derivative;
        int order;
        const char *name;
        const char *value;
    } cases[] = {
        {DERIVATIVE_GRADIENT, 2, "x", "[6,-2]"},
        {DERIVATIVE_JVP, 1, "y", "[12.5,-80]"},
        {DERIVATIVE_HVP, 1, "x", "[6,-20]"},
        {DERIVATIVE_JACOBIAN, 1, "x", "[[12.5,0],[0,-8]]"},
        {DERIVATIVE_HESSIAN, 1, "x", "[[6,0],[0,-2]]"},
    };
    assert_gives((Request){.derivative = cases[round].derivative,
                           .order = cases[round].order,
                           .sources = LIST("x"),
                           .tangents = LIST("[1,10]"),
                           AT_THE_POINT},
                 LIST(cases[round].name, cases[round].value));
}

static void build_parabola(void *request) {
    session_build(test_arena, parabola_model(), request);
}

TEST(a_source_that_no_gradient_reaches_follows_the_policy) {
    Request request = {
        .derivative = DERIVATIVE_GRADIENT, .outputs = LIST("linear"), .sources = LIST("w", "c"), AT_THE_POINT};
    assert_fails(build_parabola, &request, "the outputs do not depend on 'w'");
    request.unconnected = UNCONNECTED_ZERO;
    assert_gives(request, LIST("w", "[0,0]", "c", "[2,5]"));
    request.unconnected = UNCONNECTED_NONE;
    assert_gives(request, LIST("c", "[2,5]"));
}

TEST(a_range_of_rows_is_stacked_or_reduced) {
    static const char *const expected[] = {
        [ROWS_STACKED] = "[[4,25],[16,1]]", [ROWS_SUMMED] = "[20,26]", [ROWS_AVERAGED] = "[10,13]"};
    const Request request = {.derivative = DERIVATIVE_GRADIENT, .rows = LIST("x=[[9,9],[2,5],[4,1]]")};
    const ComputeOptions options = {
        .first_row = 1, .end_row = 3, .destination = {(RowReduction)round, sink_open(test_arena, scratch_file())}};
    assert_results(session_compute(session_build(test_arena, parabola_model(), &request), &options).tensors,
                   LIST("w", expected[round]));
}

TEST(without_a_feed_the_backward_graph_is_written_and_computes_the_same) {
    const Request request = {GOAL_EITHER, DERIVATIVE_GRADIENT, .sources = LIST("x", "w")};
    const Session *session = session_build(test_arena, parabola_model(), &request);
    ck_assert_int_eq(session->goal, GOAL_GRAPH);
    const char *path = scratch_file();
    Sink *sink = sink_open(test_arena, path);
    session_write(session, GRAPH_AS_PB, sink);
    sink_commit(sink);
    const Model *backward = model_open(test_arena, test_catalog, path, &(ModelChoice){0});
    assert_results(computed(backward, &(Request){.feeds = LIST("x=[2,5]", "grad_ys/y=[1,2]")}),
                   LIST("gradients/x", "[12.5,-16]", "gradients/w", "[4,50]"));
}

TEST(a_matrix_of_derivatives_can_be_written) {
    const Request request = {GOAL_GRAPH, DERIVATIVE_HESSIAN, .sources = LIST("x")};
    const char *path = scratch_file();
    Sink *sink = sink_open(test_arena, path);
    session_write(session_build(test_arena, parabola_model(), &request), GRAPH_AS_PB, sink);
    sink_commit(sink);
    const Model *backward = model_open(test_arena, test_catalog, path, &(ModelChoice){0});
    assert_results(computed(backward, &(Request){.feeds = LIST("x=[2,5]")}), LIST("gradients/x", "[[6,0],[0,-2]]"));
}

static ReportLines checked(Request request, Strings claims) {
    const CheckCriteria criteria = {{1e-4, NAN}, NEEDS_FINITE | NEEDS_NUMERIC, claims};
    return session_check(test_arena, parabola_model(), &request, &criteria);
}

TEST(a_check_passes_the_inputs_and_the_variables) {
    const ReportLines lines = checked((Request){0}, (Strings){0});
    ck_assert_int_eq(lines.count, 2);
    for (int i = 0; i < lines.count; i++) {
        ck_assert_str_eq(lines.items[i].name, i == 0 ? "x" : "w");
        ck_assert_int_eq(lines.items[i].finding.status, STATUS_PASS);
    }
}

TEST(a_check_names_the_node_whose_rule_is_wrong) {
    RuleSetting wrong = {"square", "Identity", NULL, "line 1"};
    const ReportLines lines = checked((Request){AT_THE_POINT, .rules = {&wrong, 1, 1}}, (Strings){0});
    ck_assert_int_eq(lines.count, 2);
    ck_assert_int_eq(lines.items[0].finding.status, STATUS_FAIL);
    ck_assert_str_eq(lines.items[0].finding.culprit, "square");
    ck_assert_int_eq(lines.items[1].finding.status, STATUS_PASS);
}

TEST(a_check_judges_claimed_numbers) {
    const ReportLines lines = checked((Request){AT_THE_POINT}, LIST("x=[12.5,-8]", "w=[4,26]"));
    ck_assert_int_eq(lines.count, 2);
    ck_assert_int_eq(lines.items[0].finding.status, STATUS_PASS);
    ck_assert_int_eq(lines.items[1].finding.status, STATUS_FAIL);
    ck_assert_double_eq_tol(lines.items[1].finding.expected, 25, 1e-6);
    ck_assert_double_eq(lines.items[1].finding.got, 26);
}

static void log_note(void *log, const char *message) {
    text_print(log, "%s; ", message);
}

static void log_computing(void *log, Arena *meanwhile) {
    text_print(log, "computing; ");
}

static void log_progress(void *log, const char *unit, int64_t number, int64_t total) {
    text_print(log, "%s %" PRId64 "/%" PRId64 "; ", unit, number, total);
}

static void log_not_finite(void *log) {
    text_print(log, "not finite; ");
}

static Observer logging_to(Text *log) {
    return (Observer){log, log_note, log_computing, log_progress, log_not_finite};
}

TEST(the_observer_hears_of_each_stage_once) {
    Text log = {.arena = test_arena};
    const Request request = {
        .derivative = DERIVATIVE_GRADIENT, .with_outputs = true, AT_THE_POINT, .observer = logging_to(&log)};
    session_compute(session_build(test_arena, parabola_model(), &request), &(ComputeOptions){.runs = 3});
    ck_assert_str_eq(text_string(&log), "computing; run 2/3; run 3/3; ");

    log = (Text){.arena = test_arena};
    build_parabola(&(Request){GOAL_EITHER, DERIVATIVE_GRADIENT, .observer = logging_to(&log)});
    ck_assert_str_eq(text_string(&log), "nothing is fed, so this is the backward graph; for values, give --feed "
                                        "x=VALUE; ");
}

static void compute_checking_numerics(void *session) {
    session_compute(session, &(ComputeOptions){.checks_numerics = true});
}

TEST(a_result_that_is_not_finite_is_traced_to_its_node) {
    Text log = {.arena = test_arena};
    const Request request = {.feeds = LIST("x=[1,1e200]"), .observer = logging_to(&log)};
    assert_fails(compute_checking_numerics, session_build(test_arena, parabola_model(), &request), "'square'");
    ck_assert_ptr_nonnull(strstr(text_string(&log), "not finite"));
}

void session_tests(TCase *tests) {
    add_test(tests, a_request_without_a_derivative_gives_the_outputs);
    add_test(tests, gradients_are_by_what_the_sources_select);
    add_test(tests, upstream_gradients_and_held_tensors_shape_a_gradient);
    add_rounds(tests, each_kind_of_derivative_has_its_analytic_value, 0, 5);
    add_test(tests, a_source_that_no_gradient_reaches_follows_the_policy);
    add_rounds(tests, a_range_of_rows_is_stacked_or_reduced, ROWS_STACKED, ROWS_AVERAGED + 1);
    add_test(tests, without_a_feed_the_backward_graph_is_written_and_computes_the_same);
    add_test(tests, a_matrix_of_derivatives_can_be_written);
    add_test(tests, a_check_passes_the_inputs_and_the_variables);
    add_test(tests, a_check_names_the_node_whose_rule_is_wrong);
    add_test(tests, a_check_judges_claimed_numbers);
    add_test(tests, the_observer_hears_of_each_stage_once);
    add_test(tests, a_result_that_is_not_finite_is_traced_to_its_node);
}
