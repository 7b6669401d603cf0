#include "cmd/gtape/results.h"

#include "base/system.h"
#include "io/display.h"
#include "io/json.h"
#include "io/npy.h"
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
    if (choice_number("csv|png|pbtxt|dot", dot + 1)) {
        fail(call->arena, "-o %s: gtape does not write %s files; its formats are " FORMAT_WORDS, path, dot);
    }
    return (Format)choice_number(FORMAT_WORDS, dot + 1);
}

void require_binary_sink(const Invocation *call) {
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

static const Tensor *const *compute(const Job *job, const Values *outputs) {
    const Options *options = job->call->options;
    const int64_t runs = most(options->repeat, 1);
    if (options->device == DEVICE_AUTO) {
        note("device: auto took the CPU");
    }
    Runtime *runtime = runtime_new(job->arena, cpu_device(job->arena, cpu_widest_isa()), PLAN_TUNED);
    runtime->is_profiling = options->profile;
    const double start = system_seconds();
    Program *program = program_new(job->arena, runtime, job->graph, &job->inputs, outputs);
    const Tensor *const *values = program_run(program, job->input_values.items);
    const double warm = system_seconds();
    for (int64_t run = 1; run < runs; run++) {
        values = program_run(program, job->input_values.items);
    }
    if (options->repeat > 1) {
        note("the first run took %.4g ms with its planning, and %" PRId64 " more took %.4g ms each",
             1e3 * (warm - start), runs - 1, 1e3 * (system_seconds() - warm) / (double)(runs - 1));
    } else if (options->repeat) {
        note("the run took %.4g ms with its planning", 1e3 * (warm - start));
    }
    if (options->profile) {
        print_profile(job->arena, runtime, runs);
    }
    return values;
}

void write_results(const Job *job, const LabelledValues *results) {
    const Invocation *call = job->call;
    const Format format = requested_format(call);
    if (format == FORMAT_PB) {
        fail(job->arena, "pb is a format for graphs; values are written as text, json, npy or npz");
    }
    if (format == FORMAT_NPY && results->count != 1) {
        fail(job->arena, "npy holds one array, and there are %d results; use npz", results->count);
    }
    if (format == FORMAT_NPY || format == FORMAT_NPZ) {
        require_binary_sink(call);
    }
    Values outputs = {0};
    for (int i = 0; i < results->count; i++) {
        PUSH(job->arena, &outputs, results->items[i].value);
    }
    const Tensor *const *values = compute(job, &outputs);
    NamedTensors tensors = {0};
    for (int i = 0; i < results->count; i++) {
        PUSH(job->arena, &tensors, (NamedTensor){results->items[i].label, values[i]});
    }
    if (format == FORMAT_JSON) {
        json_write(call->sink, &tensors);
    } else if (format == FORMAT_NPY) {
        npy_write(job->arena, call->sink, tensors.items);
    } else if (format == FORMAT_NPZ) {
        npz_write(job->arena, call->sink, &tensors);
    } else {
        display_tensors(job->arena, call->sink, &tensors);
    }
}
