#include "cmd/gtape/results.h"
#include "io/json.h"
#include "model/import.h"

#include <inttypes.h>

typedef struct Row {
    const char *name;
    const char *op;
    Value value; /* NULL if the tensor cannot be built */
} Row;

typedef VECTOR(Row) Rows;

typedef struct Report {
    const Invocation *call;
    const Model *model;
    Importer *importer;
} Report;

static Rows describe(const Report *r, Endpoints tensors) {
    Rows rows = {0};
    for (int i = 0; i < tensors.count; i++) {
        const Endpoint tensor = tensors.items[i];
        PUSH(r->call->arena, &rows,
             (Row){model_name(r->model, tensor), r->model->nodes[tensor.node]->op, importer_try(r->importer, tensor)});
    }
    return rows;
}

static Endpoints matching_tensors(const Report *r, const char *glob) {
    Endpoints tensors = {0};
    for (int node = 0; node < r->model->node_count; node++) {
        if (!glob_matches(glob, r->model->nodes[node]->name)) {
            continue;
        }
        Value first = importer_try(r->importer, (Endpoint){node, 0});
        for (int output = 0; output < (first ? first->node->y_count : 1); output++) {
            PUSH(r->call->arena, &tensors, (Endpoint){node, output});
        }
    }
    if (tensors.count == 0) {
        fail(r->call->arena, "--nodes: no node matches '%s'", glob);
    }
    return tensors;
}

static void print_rows(const Invocation *call, const char *title, Rows rows) {
    int width = 0;
    for (int i = 0; i < rows.count; i++) {
        width = (int)most(width, (int64_t)strlen(rows.items[i].name));
    }
    sink_print(call->sink, "%s:%s\n", title, rows.count ? "" : " none");
    for (const Row *row = rows.items; row < rows.items + rows.count; row++) {
        sink_print(call->sink, "  %-*s  %s %s  %s\n", width, printable(call->arena, row->name),
                   row->value ? type_name(row->value->type) : "?",
                   shape_text(call->arena, row->value ? row->value->shape : &UNKNOWN_SHAPE),
                   printable(call->arena, row->op));
    }
}

static void write_shape(Sink *sink, const Shape *shape) {
    sink_puts(sink, shape->rank == UNKNOWN ? "null" : "[");
    for (int axis = 0; axis < shape->rank; axis++) {
        sink_puts(sink, axis ? ", " : "");
        sink_print(sink, shape->dims[axis] == UNKNOWN ? "null" : "%" PRId64, shape->dims[axis]);
    }
    sink_puts(sink, shape->rank == UNKNOWN ? "" : "]");
}

static void write_rows(Sink *sink, const char *key, Rows rows) {
    sink_print(sink, "\"%s\": [", key);
    for (const Row *row = rows.items; row < rows.items + rows.count; row++) {
        sink_puts(sink, row > rows.items ? ",\n  {\"name\": " : "\n  {\"name\": ");
        json_write_string(sink, row->name);
        sink_puts(sink, ", \"op\": ");
        json_write_string(sink, row->op);
        sink_print(sink, row->value ? ", \"type\": \"%s\", \"shape\": " : ", \"type\": null, \"shape\": ",
                   row->value ? type_name(row->value->type) : "");
        write_shape(sink, row->value ? row->value->shape : &UNKNOWN_SHAPE);
        sink_puts(sink, "}");
    }
    sink_puts(sink, "]");
}

/* A frozen graph has neither variables nor signatures. */
static void write_overview(Sink *sink, Rows inputs, Rows outputs, const Strings *unsupported) {
    write_rows(sink, "inputs", inputs);
    sink_puts(sink, ",\n ");
    write_rows(sink, "outputs", outputs);
    sink_puts(sink, ",\n \"variables\": [],\n \"signatures\": [],\n \"unsupported\": [");
    for (int i = 0; i < unsupported->count; i++) {
        sink_puts(sink, i ? ", " : "");
        json_write_string(sink, unsupported->items[i]);
    }
    sink_puts(sink, "]");
}

static void report_overview(const Report *r, bool as_json) {
    const Invocation *call = r->call;
    const Rows inputs = describe(r, model_inputs(r->model, true));
    const Rows outputs = describe(r, model_outputs(r->model));
    const Strings unsupported = model_unsupported_ops(r->model);
    if (as_json) {
        write_overview(call->sink, inputs, outputs, &unsupported);
        return;
    }
    sink_print(call->sink, "%s: %d nodes, GraphDef version %d\n", r->model->source, r->model->node_count,
               r->model->producer);
    print_rows(call, "inputs", inputs);
    print_rows(call, "outputs", outputs);
    sink_print(call->sink, "unsupported ops: %s\n",
               unsupported.count ? printable(call->arena, joined(call->arena, &unsupported, unsupported.count))
                                 : "none");
}

void command_info(const Invocation *call) {
    const Options *options = call->options;
    const Format format = requested_format(call);
    if (format > FORMAT_JSON) {
        fail(call->arena, "gtape info writes text or json");
    }
    const Model *model = model_open(call->arena, call->catalog, options->operands.items[0]);
    const Report r = {call, model, importer_new(model, graph_new(call->arena, call->catalog), false)};
    sink_puts(call->sink, format == FORMAT_JSON ? "{" : "");
    if (options->nodes) {
        const Rows rows =
            describe(&r, matching_tensors(&r, options->operands.count > 1 ? options->operands.items[1] : "*"));
        if (format == FORMAT_JSON) {
            write_rows(call->sink, "nodes", rows);
        } else {
            print_rows(call, "nodes", rows);
        }
    } else {
        report_overview(&r, format == FORMAT_JSON);
    }
    sink_puts(call->sink, format == FORMAT_JSON ? "}\n" : "");
}
