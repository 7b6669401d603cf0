#include "cmd/gtape/compute.h"

#include "base/system.h"
#include "check/numerics.h"
#include "cmd/gtape/each.h"
#include "cmd/gtape/gathering.h"
#include "cmd/gtape/progress.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static int by_time(const void *a, const void *b) {
    const double difference = (*(Cost *const *)b)->seconds - (*(Cost *const *)a)->seconds;
    return (difference > 0) - (difference < 0);
}

static void print_profile(Arena *arena, const Runtime *runtime, int64_t runs) {
    const int count = runtime->costs.count;
    Cost **costs = CLONE_ARRAY(arena, Cost *, runtime->costs.items, count);
    qsort(costs, count, sizeof(Cost *), by_time);
    double total = 0;
    for (int i = 0; i < count; i++) {
        total += costs[i]->seconds;
    }
    fprintf(stderr, "%10s %6s %10s  %-8s  %s\n", "ms", "share", "written", "pass", "node");
    for (int i = 0; i < count; i++) {
        const Origin *origin = &costs[i]->origin;
        fprintf(stderr, "%10.3f %5.1f%% %10s  %-8s  %s (%s)%s\n", 1e3 * costs[i]->seconds / (double)runs,
                100 * costs[i]->seconds / fmax(total, 1e-12), byte_size_text(arena, (double)costs[i]->bytes),
                origin->pass == PASS_FORWARD ? "forward" : "backward", printable(arena, origin->name), origin->type,
                costs[i]->falls_back ? ", on the CPU" : "");
    }
    fprintf(stderr, "%10.3f ms a run, in %s of scratch memory and %s of results\n", 1e3 * total / (double)runs,
            byte_size_text(arena, (double)runtime->scratch_bytes),
            byte_size_text(arena, (double)(runtime->held_bytes - runtime->scratch_bytes)));
}

/* A part, ready to run. */
typedef struct Computation {
    const Part *part;
    Evaluator evaluator;
    Program *program;
    Tensor *row_number;
    Tensor **stacks; /* for each value of a part with rows */
} Computation;

typedef struct Work {
    const Job *job;
    Progress *progress;
    VECTOR(Computation) computations;
    NamedTensors *results;
    Gathering *gathering; /* under --each */
    int64_t row;          /* of its files */
} Work;

static Computation prepare(Arena *arena, const Evaluator *evaluator, const Part *part) {
    Computation c = {part, evaluator_copy(evaluator, arena), .stacks = NEW_ARRAY(arena, Tensor *, part->values.count)};
    Values outputs = {0};
    for (int i = 0; i < part->values.count; i++) {
        PUSH(arena, &outputs, part->values.items[i].value);
    }
    if (part->row_number) {
        c.row_number = tensor_new(arena, TYPE_INT64, &SCALAR_SHAPE);
        PUSH(arena, &c.evaluator.inputs, part->row_number);
        PUSH(arena, &c.evaluator.values, c.row_number);
        PUSH(arena, &outputs, part->row_shape);
    }
    c.program = program_new(arena, evaluator->runtime, evaluator->graph, &c.evaluator.inputs, &outputs);
    return c;
}

static void require_finite(const Work *w, const Computation *c, const Labelled *result, const Tensor *tensor) {
    Arena *arena = w->job->arena;
    const int64_t element = first_unsound(tensor, INFINITIES_TOO);
    if (element != NO_ELEMENT) {
        const char *story = trace_unsound(&c->evaluator, arena, result->value, element, INFINITIES_TOO).story;
        w->job->call->outcome->on_failure = EXIT_DIFFERENT;
        fail(arena, "'%s' is not finite%s: %s", result->label,
             w->job->each.count ? formatted(arena, " for row %" PRId64, w->row) : "", story);
    }
}

static const Tensor *const *run_once(const Work *w, const Computation *c) {
    const Tensor *const *values = program_run(c->program, c->evaluator.values.items);
    for (int i = 0; w->job->call->options->check_numerics && i < c->part->values.count; i++) {
        require_finite(w, c, &c->part->values.items[i], values[i]);
    }
    return values;
}

static const Tensor *const *run_rows(const Work *w, const Computation *c) {
    Arena *arena = w->job->arena;
    const int count = c->part->values.count;
    for (int64_t row = 0, rows = 1; row < rows; row++) {
        if (!w->job->each.count) {
            progress_set(w->progress, "row", row + 1, rows);
        }
        tensor_set(c->row_number, 0, (Number){row, 0});
        const Tensor *const *values = run_once(w, c);
        Shape leading = SCALAR_SHAPE;
        for (int64_t axis = 0; axis < tensor_count(values[count]); axis++) {
            shape_append(arena, &leading, tensor_integer(values[count], axis));
        }
        rows = shape_count(&leading);
        for (int i = 0; i < count; i++) {
            Shape shape = leading;
            shape_extend(arena, &shape, &values[i]->shape, 0, values[i]->shape.rank);
            if (!c->stacks[i] || !shape_equal(&c->stacks[i]->shape, &shape)) {
                c->stacks[i] = tensor_new(arena, values[i]->type, &shape);
            }
            const size_t bytes = rows ? tensor_bytes(values[i]) : 0;
            memcpy((char *)c->stacks[i]->data + row * bytes, values[i]->data, bytes);
        }
    }
    return (const Tensor *const *)c->stacks;
}

static void run_parts(const Work *w) {
    NamedTensor *result = w->results->items;
    for (const Computation *c = w->computations.items; c < w->computations.items + w->computations.count; c++) {
        const Tensor *const *values = c->row_number ? run_rows(w, c) : run_once(w, c);
        for (int i = 0; i < c->part->values.count; i++) {
            result++->tensor = values[i];
        }
    }
}

/* Even an empty share takes one run, to learn the results' shapes. */
static void run_each_row(Work *w) {
    const Share share = each_share(w->job);
    const int64_t rows = share.end - share.first;
    for (int64_t done = 0; done < max_i64(rows, 1); done++) {
        w->row = rows ? share.first + done : 0;
        progress_set(w->progress, "row", done + 1, rows);
        each_load(w->job, w->row);
        run_parts(w);
        w->gathering = w->gathering ? w->gathering : gathering_new(w->job->call, w->results, rows);
        if (rows) {
            gathering_add(w->gathering, w->results, done);
        }
    }
}

static void run_all(Work *w) {
    if (w->job->each.count) {
        run_each_row(w);
    } else {
        run_parts(w);
    }
}

void compute(const Job *job, const Parts *parts, NamedTensors *results) {
    const Options *options = job->call->options;
    const int64_t runs = max_i64(options->repeat, 1);
    const Evaluator evaluator = job_evaluator(job);
    Arena *meanwhile = arena_child(job->arena);
    Work work = {job, progress_start(meanwhile), .results = results};
    const double start = system_seconds();
    for (int i = 0; i < parts->count; i++) {
        PUSH(job->arena, &work.computations, prepare(job->arena, &evaluator, &parts->items[i]));
    }
    run_all(&work);
    const double warm = system_seconds();
    for (int64_t run = 1; run < runs; run++) {
        progress_set(work.progress, "run", run + 1, runs);
        run_all(&work);
    }
    const double finish = system_seconds();
    arena_free(meanwhile);
    if (work.gathering) {
        gathering_finish(work.gathering, results);
    }
    if (options->repeat > 1) {
        note("the first run took %.4g ms with its planning, and %" PRId64 " more took %.4g ms each",
             1e3 * (warm - start), runs - 1, 1e3 * (finish - warm) / (double)(runs - 1));
    } else if (options->repeat) {
        note("the run took %.4g ms with its planning", 1e3 * (warm - start));
    }
    if (options->profile) {
        print_profile(job->arena, evaluator.runtime, runs);
    }
    runtime_release_scratch(evaluator.runtime); /* the file that is written next can then have its pages */
}
