#include "cmd/gtape/results.h"
#include "io/json.h"
#include "session/formats.h"

#include <inttypes.h>

typedef struct Row {
    const char *name;
    const char *note; /* the op; of a variable, whether it is trainable */
    DType type;       /* TYPE_NONE if it is not known */
    Shape shape;
} Row;

typedef VECTOR(Row) Rows;

typedef struct Report {
    const Invocation *call;
    const Model *model;
    Importer *importer;
} Report;

static Row row_for(const Report *r, ModelPort port) {
    const char *name = port.name;
    const TensorId tensor = port.tensor;
    const ModelVariable *variable = model_variable(r->model, tensor);
    if (variable) {
        const Tensor declared = importer_declared(r->importer, tensor);
        return (Row){name, variable->is_trainable ? "trainable" : "not trainable", declared.type, declared.shape};
    }
    const char *op = model_op(r->model, tensor);
    const Shape *stated = type_in(port.type, ANY_TYPE) ? model_stated_shape(r->model, &port) : NULL;
    if (stated) {
        return (Row){name, op, port.type, *stated};
    }
    Value value = importer_try(r->importer, tensor);
    return value ? (Row){name, op, value->type, *value->shape} : (Row){name, op, TYPE_NONE, UNKNOWN_SHAPE};
}

static Rows describe(const Report *r, ModelPorts ports) {
    Rows rows = {0};
    for (const ModelPort *port = ports.items; port < ports.items + ports.count; port++) {
        PUSH(r->call->arena, &rows, row_for(r, *port));
    }
    return rows;
}

/* An export of Keras holds each variable twice; the copy that nothing serves is left out. */
static Rows variable_rows(const Report *r) {
    Rows rows = {0};
    for (const ModelVariable *v = r->model->variables.items; v < r->model->variables.items + r->model->variables.count;
         v++) {
        if (!v->is_spare) {
            PUSH(r->call->arena, &rows, row_for(r, (ModelPort){v->name, v->tensor}));
        }
    }
    return rows;
}

static Rows matching_rows(const Report *r, const char *glob) {
    const TensorIds nodes = model_nodes(r->model);
    Rows rows = {0};
    for (int i = 0; i < nodes.count; i++) {
        TensorId tensor = nodes.items[i];
        if (!model_glob_matches(r->model, glob, tensor, model_name(r->model, tensor))) {
            continue;
        }
        do {
            PUSH(r->call->arena, &rows, row_for(r, (ModelPort){model_name(r->model, tensor), tensor}));
            tensor.output++;
        } while (!model_variable(r->model, tensor) && importer_try(r->importer, tensor));
    }
    if (rows.count == 0) {
        fail(r->call->arena, "--nodes: no node matches '%s'", glob);
    }
    return rows;
}

static void print_rows(const Invocation *call, const char *title, Rows rows) {
    int width = 0;
    for (int i = 0; i < rows.count; i++) {
        width = (int)max_i64(width, (int64_t)strlen(rows.items[i].name));
    }
    sink_print(call->sink, "%s:%s\n", title, rows.count ? "" : " none");
    for (const Row *row = rows.items; row < rows.items + rows.count; row++) {
        sink_print(call->sink, "  %-*s  %s %s  %s\n", width, printable(call->arena, row->name),
                   row->type ? type_name(row->type) : "?", shape_text(call->arena, &row->shape),
                   printable(call->arena, row->note));
    }
}

static void print_names(const Invocation *call, const char *title, const Strings *names) {
    sink_print(call->sink, "%s: %s\n", title,
               names->count ? printable(call->arena, joined(call->arena, names, names->count)) : "none");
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
        if (str_equal(key, "variables")) {
            sink_print(sink, ", \"trainable\": %s", str_equal(row->note, "trainable") ? "true" : "false");
        } else {
            sink_puts(sink, ", \"op\": ");
            json_write_string(sink, row->note);
        }
        sink_print(sink, ", \"type\": %s%s%s, \"shape\": ", row->type ? "\"" : "",
                   row->type ? type_name(row->type) : "null", row->type ? "\"" : "");
        write_shape(sink, &row->shape);
        sink_puts(sink, "}");
    }
    sink_puts(sink, "]");
}

static void write_names(Sink *sink, const char *key, const Strings *names) {
    sink_print(sink, "\"%s\": [", key);
    for (int i = 0; i < names->count; i++) {
        sink_puts(sink, i ? ", " : "");
        json_write_string(sink, names->items[i]);
    }
    sink_puts(sink, "]");
}

static void report_rows(const Invocation *call, bool as_json, const char *key, Rows rows, const char *separator) {
    if (as_json) {
        write_rows(call->sink, key, rows);
        sink_puts(call->sink, separator);
    } else {
        print_rows(call, key, rows);
    }
}

static void report_overview(const Report *r, bool as_json) {
    const Invocation *call = r->call;
    const Model *model = r->model;
    const ModelPorts outputs = model_outputs(model);
    const Strings signatures = model->signatures;
    const Strings unsupported = model_unsupported_ops(model, &outputs);
    if (!as_json) {
        sink_print(call->sink, "%s: %s%s%s\n", model->source, model_summary(model),
                   model->signature ? ", signature " : "",
                   model->signature ? printable(call->arena, model->signature) : "");
    }
    report_rows(call, as_json, "inputs", describe(r, model_inputs(model, true)), ",\n ");
    report_rows(call, as_json, "outputs", describe(r, outputs), ",\n ");
    report_rows(call, as_json, "variables", variable_rows(r), ",\n ");
    if (as_json) {
        write_names(call->sink, "signatures", &signatures);
        sink_puts(call->sink, ",\n ");
        write_names(call->sink, "unsupported", &unsupported);
    } else {
        print_names(call, "signatures", &signatures);
        print_names(call, "unsupported ops", &unsupported);
    }
}

void command_info(const Invocation *call) {
    const Options *options = call->options;
    const bool as_json = requested_format(call) == FORMAT_JSON;
    if (requested_format(call) > FORMAT_JSON) {
        fail(call->arena, "gtape info writes text or json");
    }
    const Model *model = open_model(call, call->options->operands.items[0]);
    const Report r = {call, model,
                      importer_new(model, graph_new(call->arena, call->catalog),
                                   &(ImportOptions){.is_quiet = true, .draws_weights = true})};
    sink_puts(call->sink, as_json ? "{" : "");
    if (options->nodes) {
        report_rows(call, as_json, "nodes",
                    matching_rows(&r, options->operands.count > 1 ? options->operands.items[1] : "*"), "");
    } else {
        report_overview(&r, as_json);
    }
    sink_puts(call->sink, as_json ? "}\n" : "");
}
