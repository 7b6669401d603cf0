#include "session/compute.h"

#include "base/system.h"
#include "check/numerics.h"
#include "session/device.h"
#include "session/rows.h"
#include "singular/safeguard.h"

#include <inttypes.h>

/* A group of results with the program that computes it. */
typedef struct GroupProgram {
    const ResultGroup *group;
    Evaluator evaluator;
    Safeguard *safeguard;
    Program *program;
    Tensor *row_number; /* These two are for a group that is computed a row at a time. */
    Tensor **stacks;
} GroupProgram;

typedef struct SessionRun {
    const Session *session;
    const ComputeOptions *options;
    const Observer *observer;
    VECTOR(GroupProgram) programs;
    NamedTensors results;
    RowAccumulator *accumulator; /* It is NULL unless tensors are fed by rows. */
    int64_t fed_row;             /* The row of those files that is being computed. */
} SessionRun;

static void report_progress(const SessionRun *run, const char *unit, int64_t number, int64_t total) {
    if (run->observer->progress) {
        run->observer->progress(run->observer->context, unit, number, total);
    }
}

/* A group that has rows computes the shape of its stack too, as one more output after its values. */
static void add_program(SessionRun *run, const Evaluator *evaluator, const ResultGroup *group) {
    Arena *arena = run->session->arena;
    GroupProgram p = {group, evaluator_copy(evaluator, arena),
                      .stacks = NEW_ARRAY(arena, Tensor *, group->values.count)};
    Values outputs = {0};
    for (int i = 0; i < group->values.count; i++) {
        PUSH(arena, &outputs, group->values.items[i].value);
        PUSH(arena, &run->results, (NamedTensor){group->values.items[i].label, NULL});
    }
    if (group->row_number) {
        p.row_number = tensor_new(arena, TYPE_INT64, &SCALAR_SHAPE);
        PUSH(arena, &p.evaluator.inputs, group->row_number);
        PUSH(arena, &p.evaluator.values, p.row_number);
        PUSH(arena, &outputs, group->row_shape);
    }
    p.safeguard = safeguard_new(arena, evaluator->runtime, group->singularities, &p.evaluator.inputs, &outputs);
    p.program = program_new(arena, evaluator->runtime, evaluator->graph, &p.evaluator.inputs, &outputs);
    PUSH(arena, &run->programs, p);
}

static void require_finite(const SessionRun *run, const GroupProgram *p, const Labelled *result, const Tensor *tensor) {
    Arena *arena = run->session->arena;
    const int64_t element = first_unsound(tensor, INFINITIES_TOO);
    if (element == NO_ELEMENT) {
        return;
    }
    const char *story = trace_unsound(&p->evaluator, arena, result->value, element, INFINITIES_TOO).story;
    if (run->observer->not_finite) {
        run->observer->not_finite(run->observer->context);
    }
    fail(arena, "'%s' is not finite%s: %s", result->label,
         run->session->row_feeds.count ? formatted(arena, " for row %" PRId64, run->fed_row) : "", story);
}

static const Tensor *const *run_program(const SessionRun *run, GroupProgram *p) {
    const Tensor *const *inputs = p->evaluator.values.items;
    const Tensor *const *values = safeguard_review(p->safeguard, inputs, program_run(p->program, inputs));
    for (int i = 0; run->options->checks_numerics && i < p->group->values.count; i++) {
        require_finite(run, p, &p->group->values.items[i], values[i]);
    }
    return values;
}

/* The number of rows may depend on the data, so it is known only once the first row has been computed. */
static const Tensor *const *run_matrix_rows(const SessionRun *run, GroupProgram *p) {
    Arena *arena = run->session->arena;
    const int count = p->group->values.count;
    for (int64_t row = 0, rows = 1; row < rows; row++) {
        if (!run->session->row_feeds.count) {
            report_progress(run, "row", row + 1, rows);
        }
        tensor_set(p->row_number, 0, (Number){row, 0});
        const Tensor *const *values = run_program(run, p);
        Shape leading = SCALAR_SHAPE;
        for (int64_t axis = 0; axis < tensor_count(values[count]); axis++) {
            shape_append(arena, &leading, tensor_integer(values[count], axis));
        }
        rows = shape_count(&leading);
        for (int i = 0; i < count; i++) {
            Shape shape = leading;
            shape_extend(arena, &shape, &values[i]->shape, 0, values[i]->shape.rank);
            if (!p->stacks[i] || !shape_equal(&p->stacks[i]->shape, &shape)) {
                p->stacks[i] = tensor_new(arena, values[i]->type, &shape);
            }
            const size_t bytes = rows ? tensor_bytes(values[i]) : 0;
            memcpy((char *)p->stacks[i]->data + row * bytes, values[i]->data, bytes);
        }
    }
    return (const Tensor *const *)p->stacks;
}

static void run_groups(const SessionRun *run) {
    int result = 0;
    for (GroupProgram *p = run->programs.items; p < run->programs.items + run->programs.count; p++) {
        const Tensor *const *values = p->row_number ? run_matrix_rows(run, p) : run_program(run, p);
        for (int i = 0; i < p->group->values.count; i++) {
            run->results.items[result++].tensor = values[i];
        }
    }
}

/* Even an empty range of rows takes one run, to learn the shapes of the results. */
static void run_fed_rows(SessionRun *run) {
    const ComputeOptions *options = run->options;
    const int64_t rows = options->end_row - options->first_row;
    for (int64_t done = 0; done < max_i64(rows, 1); done++) {
        run->fed_row = rows ? options->first_row + done : 0;
        report_progress(run, "row", done + 1, rows);
        session_load_row(run->session, run->fed_row);
        run_groups(run);
        if (!run->accumulator) {
            run->accumulator =
                accumulator_new(run->session->arena, &run->results, rows, options->reduction, options->sink);
        }
        if (rows) {
            accumulator_add(run->accumulator, &run->results, done);
        }
    }
}

static void run_everything(SessionRun *run) {
    if (run->session->row_feeds.count) {
        run_fed_rows(run);
    } else {
        run_groups(run);
    }
}

ComputeResults session_compute(const Session *session, const ComputeOptions *options) {
    SessionRun run = {session, options, &session->request->observer};
    const Evaluator evaluator = session_evaluator(session);
    Runtime *runtime = evaluator.runtime;
    runtime->is_profiling = options->profiles;
    Arena *meanwhile = arena_child(session->arena);
    if (run.observer->computing) {
        run.observer->computing(run.observer->context, meanwhile);
    }
    const double start = system_seconds();
    for (int i = 0; i < session->results.count; i++) {
        add_program(&run, &evaluator, &session->results.items[i]);
    }
    run_everything(&run);
    const double warm = system_seconds();
    for (int64_t number = 2; number <= options->runs; number++) {
        report_progress(&run, "run", number, options->runs);
        run_everything(&run);
    }
    const double finish = system_seconds();
    arena_free(meanwhile);
    if (run.accumulator) {
        accumulator_finish(run.accumulator, &run.results);
    }
    const ComputeResults results = {.tensors = run.results,
                                    .first_run_seconds = warm - start,
                                    .later_run_seconds = finish - warm,
                                    .costs = runtime->costs,
                                    .scratch_bytes = runtime->scratch_bytes,
                                    .result_bytes = runtime->held_bytes - runtime->scratch_bytes};
    runtime_release_scratch(runtime); /* The file that is written next can then reuse its pages. */
    return results;
}
