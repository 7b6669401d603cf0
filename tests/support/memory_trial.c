/* Runs a subject under ever lower memory limits. */
#include "tests/support/trial_graph.h"

#include <math.h>
#include <stdlib.h>

typedef struct LimitedRun {
    const Subject *subject;
    const Trial *trial;
    Device *device;
    Runtime *runtime;
    const Tensor *const *results;
} LimitedRun;

static void run_twice(void *argument) {
    LimitedRun *run = argument;
    const Trial *t = run->trial;
    run->runtime = runtime_new(test_arena, run->device, PLAN_TUNED);
    Program *program = program_new(test_arena, run->runtime, t->tape.graph, &t->inputs, &t->results);
    program_run(program, run->subject->inputs.items);
    run->results = program_run(program, run->subject->inputs.items);
}

/* Returns false if the limit is refused. */
static bool check_under_limit(LimitedRun *run, int64_t limit, const Tensor *const *expected, double tolerance) {
    Context *context = arena_context(test_arena);
    const int64_t usual = context->settings.memory_limit;
    context->settings.memory_limit = limit;
    const bool has_run = attempt(context, run_twice, run);
    context->settings.memory_limit = usual;
    if (has_run) {
        ck_assert_int_le(run->runtime->held_bytes, limit);
        compare_results(run->subject, run->trial, run->results, expected, tolerance,
                        formatted(test_arena, "in %s", byte_size_text(test_arena, (double)limit)));
    }
    return has_run;
}

static int64_t stated_need(const char *message) {
    static const char opening[] = "the computation needs ";
    ck_assert_msg(glob_matches("the computation needs *B of memory, and memory_limit is *B", message), "%s", message);
    char *unit = NULL;
    const double number = strtod(message + strlen(opening), &unit);
    return (int64_t)ceil(number * (starts_with(unit, " MiB") ? 0x1p20 : starts_with(unit, " KiB") ? 0x1p10 : 1));
}

/* Lowers the limit until it is refused. Returns the need that the refusal states, as a fraction of the unlimited use.
 */
static double squeeze(const Subject *subject, const Trial *t, double tolerance, bool may_tile) {
    LimitedRun run = {subject, t, tuned_device(cpu_widest_isa(), 2)};
    if (!may_tile) {
        run.device->kernels[STEP_BATCH_TILES] = NULL;
    }
    run_twice(&run);
    const Tensor *const *expected = run.results;
    const int64_t unlimited = run.runtime->held_bytes;
    int64_t refused = unlimited - 1;
    while (check_under_limit(&run, refused, expected, tolerance)) {
        refused = run.runtime->held_bytes - 1;
    }
    const int64_t need = stated_need(arena_context(test_arena)->message);
    ck_assert_int_gt(need, refused);
    ck_assert_msg(check_under_limit(&run, need, expected, tolerance), "%s", arena_context(test_arena)->message);
    return (double)need / (double)unlimited;
}

double check_under_memory_limits(const Subject *subject, double tolerance) {
    Trial t = begin_trial(subject, NULL);
    set_origin(test_arena, NULL);
    squeeze(subject, &t, tolerance, true);
    t.results.count = t.second_derivatives;
    return squeeze(subject, &t, tolerance, false);
}
