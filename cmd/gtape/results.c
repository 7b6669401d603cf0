#include "cmd/gtape/results.h"

#include "base/system.h"
#include "cmd/gtape/progress.h"
#include "io/display.h"
#include "io/json.h"
#include "io/npy.h"
#include "io/picture.h"
#include "io/table.h"
#include "kernels/cpu/cpu.h"
#include "plan/program.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

Format requested_format(const Invocation *call) {
    const char *path = call->options->output;
    const char *dot = path ? strrchr(path, '.') : NULL;
    if (call->options->format || !dot) {
        return call->options->format;
    }
    return (Format)choice_number(FORMAT_WORDS, dot + 1);
}

static void require_binary_sink(const Invocation *call) {
    if (sink_is_terminal(call->sink)) {
        fail(call->arena, "the result is binary, and standard output is a terminal; redirect it, or use -o FILE");
    }
}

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
        fprintf(stderr, "%10.3f %5.1f%% %10s  %-8s  %s (%s)\n", 1e3 * costs[i]->seconds / (double)runs,
                100 * costs[i]->seconds / fmax(total, 1e-12), byte_size_text(arena, (double)costs[i]->bytes),
                origin->pass == PASS_FORWARD ? "forward" : "backward", printable(arena, origin->name), origin->type);
    }
    fprintf(stderr, "%10.3f ms a run, in %s of scratch memory and %s of results\n", 1e3 * total / (double)runs,
            byte_size_text(arena, (double)runtime->scratch_bytes),
            byte_size_text(arena, (double)(runtime->held_bytes - runtime->scratch_bytes)));
}

/* A program, with what it needs to fill in its part of the results. */
typedef struct Computation {
    Program *program;
    const Tensor **inputs;
    const LabelledValues *labels;
    Tensor *row_number; /* NULL unless it runs once for each row */
} Computation;

static Computation prepare(const Job *job, Runtime *runtime, const LabelledValues *results, const RowResults *stack) {
    const int count = job->inputs.count;
    Computation c = {.inputs = NEW_ARRAY(job->arena, const Tensor *, count + 1), .labels = results};
    Values inputs = {0};
    Values outputs = {0};
    for (int i = 0; i < count; i++) {
        PUSH(job->arena, &inputs, job->inputs.items[i]);
        c.inputs[i] = job->input_values.items[i];
    }
    for (int i = 0; i < results->count; i++) {
        PUSH(job->arena, &outputs, results->items[i].value);
    }
    if (stack) {
        PUSH(job->arena, &inputs, stack->row_number);
        PUSH(job->arena, &outputs, stack->row_shape);
        c.inputs[count] = c.row_number = tensor_new(job->arena, TYPE_INT64, &SCALAR_SHAPE);
    }
    c.program = program_new(job->arena, runtime, job->graph, &inputs, &outputs);
    return c;
}

static void run_rows(Arena *arena, Progress *progress, const Computation *c, NamedTensor *results) {
    const int count = c->labels->count;
    for (int64_t row = 0, rows = 1; row < rows; row++) {
        progress_set(progress, "row", row + 1, rows);
        tensor_set(c->row_number, 0, (Number){row, 0});
        const Tensor *const *values = program_run(c->program, c->inputs);
        Shape leading = SCALAR_SHAPE;
        for (int64_t axis = 0; axis < tensor_count(values[count]); axis++) {
            shape_append(arena, &leading, tensor_integer(values[count], axis));
        }
        rows = shape_count(&leading);
        for (int i = 0; i < count; i++) {
            if (!results[i].tensor) {
                Shape shape = leading;
                shape_extend(arena, &shape, &values[i]->shape, 0, values[i]->shape.rank);
                results[i].tensor = tensor_new(arena, values[i]->type, &shape);
            }
            const size_t bytes = rows ? tensor_bytes(values[i]) : 0;
            memcpy((char *)results[i].tensor->data + row * bytes, values[i]->data, bytes);
        }
    }
}

static void run_all(Arena *arena, Progress *progress, const Computation *computations, int count,
                    NamedTensor *results) {
    for (const Computation *c = computations; c < computations + count; results += c++->labels->count) {
        const Tensor *const *values =
            c->row_number || c->labels->count == 0 ? NULL : program_run(c->program, c->inputs);
        for (int i = 0; values && i < c->labels->count; i++) {
            results[i].tensor = values[i];
        }
        if (c->row_number) {
            run_rows(arena, progress, c, results);
        }
    }
}

static void compute(const Job *job, const RowResultsList *stacks, const LabelledValues *whole, NamedTensor *results) {
    const Options *options = job->call->options;
    const int64_t runs = most(options->repeat, 1);
    if (options->device == DEVICE_AUTO) {
        note("device: auto took the CPU");
    }
    Runtime *runtime = runtime_new(job->arena, cpu_device(job->arena, cpu_widest_isa()), PLAN_TUNED);
    runtime->is_profiling = options->profile;
    Arena *meanwhile = arena_child(job->arena);
    Progress *progress = progress_start(meanwhile);
    const double start = system_seconds();
    Computation *computations = NEW_ARRAY(job->arena, Computation, stacks->count + 1);
    for (int i = 0; i < stacks->count; i++) {
        computations[i] = prepare(job, runtime, &stacks->items[i].rows, &stacks->items[i]);
    }
    computations[stacks->count] = prepare(job, runtime, whole, NULL);
    run_all(job->arena, progress, computations, stacks->count + 1, results);
    const double warm = system_seconds();
    for (int64_t run = 1; run < runs; run++) {
        progress_set(progress, "run", run + 1, runs);
        run_all(job->arena, progress, computations, stacks->count + 1, results);
    }
    const double finish = system_seconds();
    arena_free(meanwhile);
    if (options->repeat > 1) {
        note("the first run took %.4g ms with its planning, and %" PRId64 " more took %.4g ms each",
             1e3 * (warm - start), runs - 1, 1e3 * (finish - warm) / (double)(runs - 1));
    } else if (options->repeat) {
        note("the run took %.4g ms with its planning", 1e3 * (warm - start));
    }
    if (options->profile) {
        print_profile(job->arena, runtime, runs);
    }
}

/* Someone who saves results will not see that the text is short of them. */
static void warn_of_abridged_text(Arena *arena, const NamedTensors *tensors, const char *path) {
    for (int i = 0; i < tensors->count; i++) {
        if (display_abridges(tensors->items[i].tensor)) {
            warn(arena, "%s is text, which only sums up a result as large as '%s'; json, npy and npz hold every number",
                 path, tensors->items[i].name);
            return;
        }
    }
}

void write_stacked_results(const Job *job, const RowResultsList *stacks, const LabelledValues *whole) {
    const Invocation *call = job->call;
    const Format format = requested_format(call);
    NamedTensors tensors = {0};
    for (int i = 0; i <= stacks->count; i++) {
        const LabelledValues *part = i < stacks->count ? &stacks->items[i].rows : whole;
        for (int j = 0; j < part->count; j++) {
            PUSH(job->arena, &tensors, (NamedTensor){part->items[j].label, NULL});
        }
    }
    if (is_graph_format(format)) {
        fail(job->arena, "that is a format for graphs; values are written as text, json, npy, npz, csv or png");
    }
    if (format == FORMAT_NPY && tensors.count != 1) {
        fail(job->arena, "npy holds one array, and there are %d results; use npz", tensors.count);
    }
    if (format == FORMAT_NPY || format == FORMAT_NPZ || format == FORMAT_PNG) {
        require_binary_sink(call);
    }
    compute(job, stacks, whole, tensors.items);
    if (format == FORMAT_JSON) {
        json_write(call->sink, &tensors);
    } else if (format == FORMAT_NPY) {
        npy_write(job->arena, call->sink, tensors.items);
    } else if (format == FORMAT_NPZ) {
        npz_write(job->arena, call->sink, &tensors);
    } else if (format == FORMAT_CSV) {
        table_write(job->arena, call->sink, &tensors);
    } else if (format == FORMAT_PNG) {
        picture_write(job->arena, call->sink, &tensors);
    } else {
        display_tensors(job->arena, call->sink, &tensors);
        if (call->options->output && !same(call->options->output, "-")) {
            warn_of_abridged_text(job->arena, &tensors, call->options->output);
        }
    }
}

void write_results(const Job *job, const LabelledValues *results) {
    write_stacked_results(job, &(RowResultsList){0}, results);
}

void write_graph(const Job *job, const Export *request) {
    const Invocation *call = job->call;
    const Format format = requested_format(call)         ? requested_format(call)
                          : sink_is_terminal(call->sink) ? FORMAT_PBTXT
                                                         : FORMAT_PB;
    if (format == FORMAT_PBTXT) {
        export_stream(request, call->sink, true);
    } else if (format == FORMAT_DOT) {
        export_write_dot(call->sink, export_graph(request));
    } else {
        require_binary_sink(call);
        export_stream(request, call->sink, false);
    }
}
