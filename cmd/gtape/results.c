#include "cmd/gtape/results.h"

#include "io/display.h"
#include "io/json.h"
#include "io/npy.h"
#include "io/picture.h"
#include "io/table.h"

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

void write_results(const Job *job, const Parts *parts) {
    const Invocation *call = job->call;
    const Format format = requested_format(call);
    NamedTensors tensors = {0};
    for (int i = 0; i < parts->count; i++) {
        const LabelledValues *part = &parts->items[i].values;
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
    compute(job, parts, &tensors);
    if (format == FORMAT_JSON) {
        json_write(job->arena, call->sink, &tensors);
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
        if (call->options->output && !str_equal(call->options->output, "-")) {
            warn_of_abridged_text(job->arena, &tensors, call->options->output);
        }
    }
}

void write_graph(const Job *job, const Export *request) {
    const Invocation *call = job->call;
    const Format format = requested_format(call)         ? requested_format(call)
                          : sink_is_terminal(call->sink) ? FORMAT_PBTXT
                                                         : FORMAT_PB;
    if (format == FORMAT_PB) {
        require_binary_sink(call);
    }
    export_to_sink(request,
                   format == FORMAT_PBTXT ? GRAPH_AS_PBTXT
                   : format == FORMAT_DOT ? GRAPH_AS_DOT
                                          : GRAPH_AS_PB,
                   call->sink);
}
