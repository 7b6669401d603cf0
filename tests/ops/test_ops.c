/* Puts every case of tests/cases through the trials. With OP=GLOB set, only the cases of those ops run. */
#include "tests/support/library_trial.h"
#include "tests/support/op_subject.h"

#include <stdlib.h>

#define LIST_TABLE(table) table,

/* NULL past the last. */
static const OpCase *case_at(int index, const char *glob) {
    static const OpCase *const tables[] = {CASE_TABLES(LIST_TABLE) NULL};
    for (const OpCase *const *table = tables; *table; table++) {
        for (const OpCase *c = *table; c->op; c++) {
            if (glob_matches(glob ? glob : "*", c->op) && index-- == 0) {
                return c;
            }
        }
    }
    return NULL;
}

static Subject subject_for(int index, DType real) {
    return op_subject(case_at(index, getenv("OP")), real);
}

TEST(tuned_plans_match_plain_ones) {
    const Subject floats = subject_for(round, TYPE_FLOAT32);
    const Subject doubles = subject_for(round, TYPE_FLOAT64);
    check_tuned_against_plain(&floats, 2e-5);
    check_tuned_against_plain(&doubles, 1e-12);
}

TEST(derivatives_match_differences_and_survive_emission) {
    const Subject subject = subject_for(round, TYPE_FLOAT64);
    const CaseFlags flags = case_at(round, getenv("OP"))->flags;
    if (!(flags & IS_NOT_SMOOTH)) {
        check_against_differences(&subject);
    }
    if (flags & IS_STATEFUL) {
        return;
    }
    if (!(flags & NEEDS_SIZES)) {
        check_emitted_graph(&subject, HIDE_SIZES, 1e-11);
    }
    if (!(flags & (NEEDS_SIZES | NEEDS_RANKS))) {
        check_emitted_graph(&subject, HIDE_RANKS, 1e-11);
    }
    const Subject floats = subject_for(round, TYPE_FLOAT32);
    check_emitted_graph(&floats, HIDE_NOTHING, 2e-5);
}

TEST(the_library_gives_the_same_values_and_gradients) {
    const Subject subject = subject_for(round, TYPE_FLOAT64);
    const Recipe *recipe = subject.recipe;
    check_through_library(&subject, recipe->op, recipe->attrs, &recipe->constants);
}

TEST(widened_ops_compute_in_float64) {
    const Subject subject = narrow_op_subject(case_at(round, getenv("OP")));
    check_widened(&subject, 1e-4);
}

TEST(shapes_that_do_not_fit_are_refused_however_late) {
    const Subject subject = subject_for(round, TYPE_FLOAT32);
    check_late_refusals(&subject);
}

TEST(every_op_has_a_case) {
    /* These cannot be one node over numbers, and have tests of their own. */
    const char *const elsewhere =
        " Const Placeholder NoOp PreventGradient _Loop _Branch _Hold _CheckShapes TensorListElementShape ";
    Strings missing = {0};
    for (int i = 0; i < test_catalog->ops.count; i++) {
        const char *name = test_catalog->ops.items[i]->name;
        if (!case_at(0, name) && !strstr(elsewhere, formatted(test_arena, " %s ", name))) {
            PUSH(test_arena, &missing, name);
        }
    }
    ck_assert_msg(missing.count == 0, "no case for %s", joined(test_arena, &missing, 40));
}

void op_tests(TCase *tests) {
    int count = 0;
    while (case_at(count, getenv("OP"))) {
        count++;
    }
    add_test(tests, every_op_has_a_case);
    add_rounds(tests, tuned_plans_match_plain_ones, 0, count);
    if (tests_use_gpu()) { /* the rest is about rules, which no device changes */
        return;
    }
    add_rounds(tests, derivatives_match_differences_and_survive_emission, 0, count);
    add_rounds(tests, the_library_gives_the_same_values_and_gradients, 0, count);
    add_rounds(tests, widened_ops_compute_in_float64, 0, count);
    add_rounds(tests, shapes_that_do_not_fit_are_refused_however_late, 0, count);
}
