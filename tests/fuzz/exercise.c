#include "tests/fuzz/exercise.h"

#include "autodiff/derivatives.h"
#include "io/values.h"
#include "kernels/cpu/cpu.h"
#include "runtime/program.h"
#include "session/formats.h"
#include "tensorflow/export/export.h"
#include "tests/fuzz/guards.h"

enum { DRAWN_SIZE = 2, MOST_NODES_TO_DERIVE = 1500 };

typedef struct Exercise {
    Arena *arena;
    const Model *model;
    ImportOptions options;
    Importer *importer;
    Tape tape;
    Values inputs;
    Tensors input_values;
    Values outputs;
    Values gradients;
} Exercise;

const Catalog *guarded_catalog(Arena *arena) {
    return catalog_new(arena, guarded_device(cpu_plain_device(arena)));
}

static const Tensor *value_for(const Exercise *e, Value input) {
    if (input->node->x_count == 1 && input->node->x[0]->known) {
        return input->node->x[0]->known;
    }
    Recipient recipient = {"an input", input->type, *input->shape, e->inputs.count};
    for (int axis = 0; axis < recipient.shape.rank; axis++) {
        recipient.shape.dims[axis] = recipient.shape.dims[axis] == UNKNOWN ? DRAWN_SIZE : recipient.shape.dims[axis];
    }
    recipient.shape.rank = (int)max_i64(recipient.shape.rank, 0);
    const char *spelling = type_in(input->type, TRAINABLE | BOOLEANS) ? "random" : "random:0..3";
    return value_fitted(e->arena, values_read(e->arena, spelling, &recipient).items->tensor, &recipient);
}

/* A computed graph is cut at its feeds, and an emitted one keeps its placeholders. */
static void feed_inputs(Exercise *e) {
    const ModelPorts ports = model_inputs(e->model, true);
    const ImportOptions as_declared = {e->options.widens};
    Importer *probe = !e->options.is_computed
                          ? e->importer
                          : importer_new(e->model, graph_new(e->arena, e->model->catalog), &as_declared);
    for (const ModelPort *port = ports.items; port != ports.items + ports.count; port++) {
        Value declared = importer_try(probe, port->tensor);
        if (declared && type_in(declared->type, PLAIN_DATA) && declared->node->op->flags & OP_IS_INPUT) {
            const Tensor *value = value_for(e, declared);
            PUSH(e->arena, &e->input_values, value);
            PUSH(e->arena, &e->inputs,
                 probe == e->importer ? declared : importer_cut(e->importer, port->tensor, value->type, &value->shape));
        }
    }
}

static void import_outputs(Exercise *e) {
    const ModelPorts ports = model_outputs(e->model);
    for (int i = 0; i < ports.count; i++) {
        Value first = (i == 0 ? importer_value : importer_try)(e->importer, ports.items[i].tensor);
        for (int j = 0; first && j < min_i64(first->node->y_count, 8); j++) {
            Value y = first->node->y[j];
            if (type_in(y->type, PLAIN_DATA)) {
                PUSH(e->arena, &e->outputs, y);
            }
            if (type_in(y->type, TRAINABLE)) {
                PUSH(e->arena, &e->tape.targets, y);
            }
        }
    }
}

static void choose_sources(Exercise *e) {
    const ImportedTensors tensors = e->importer->tensors;
    for (int i = 0; i < tensors.count; i++) {
        Value value = tensors.items[i].value;
        const bool is_leaf = value->node->x_count == 0 || value->node->op->flags & OP_IS_INPUT;
        if (type_in(value->type, TRAINABLE) && (is_leaf || model_variable(e->model, tensors.items[i].tensor))) {
            PUSH(e->arena, &e->tape.sources, value);
        }
    }
}

static void build(void *exercise) {
    Exercise *e = exercise;
    e->tape.graph = graph_new(e->arena, e->model->catalog);
    e->importer = importer_new(e->model, e->tape.graph, &e->options);
    feed_inputs(e);
    import_outputs(e);
    choose_sources(e);
}

static void compute(const Exercise *e, const Values *results, Eagerness eagerness) {
    Arena *arena = arena_child(e->arena);
    Runtime *runtime = runtime_new(arena, cpu_device(arena, cpu_widest_isa()), PLAN_TUNED);
    runtime->eagerness = eagerness;
    const Tensor *const *values =
        program_run(program_new(arena, runtime, e->tape.graph, &e->inputs, results), e->input_values.items);
    for (int i = 0; i < results->count; i++) {
        if (values[i]->type != results->items[i]->type || !shape_is_known(&values[i]->shape)) {
            report_fault("result %d is %s %s, and should be %s", i, type_name(values[i]->type),
                         shape_text(arena, &values[i]->shape), type_name(results->items[i]->type));
        }
    }
    arena_free(arena);
}

static void compute_outputs(void *exercise) {
    compute(exercise, &((Exercise *)exercise)->outputs, FOR_GAIN);
}

static void derive(Exercise *e, int order) {
    if (e->tape.graph->nodes.count > MOST_NODES_TO_DERIVE || !e->tape.sources.count || !e->tape.targets.count) {
        fail(e->arena, "there is nothing, or too much, to differentiate");
    }
    const Value *gradients = derive_gradients(&e->tape, e->tape.targets.items, order);
    e->gradients = (Values){(Value *)gradients, e->tape.sources.count, e->tape.sources.count};
}

static void compute_gradients(void *exercise) {
    derive(exercise, 1);
    compute(exercise, &((Exercise *)exercise)->gradients, EAGERLY);
}

static void compute_second_gradients(void *exercise) {
    derive(exercise, 2);
    compute(exercise, &((Exercise *)exercise)->gradients, FOR_GAIN);
}

static void emit(void *exercise) {
    const Exercise *e = exercise;
    Export request = {.graph = e->tape.graph, .graphdef_version = e->model->graphdef_version};
    for (int i = 0; i < e->outputs.count; i++) {
        PUSH(e->arena, &request.outputs, (Labelled){formatted(e->arena, "output%d", i), e->outputs.items[i]});
    }
    for (int i = 0; i < e->gradients.count; i++) {
        PUSH(e->arena, &request.results, (Labelled){formatted(e->arena, "%d", i), e->gradients.items[i]});
    }
    pb__graph__get_packed_size(export_graph(&request));
}

void exercise_model(Arena *arena, const Model *model, bool widens) {
    Context *context = arena_context(arena);
    const ModelPorts outputs = model_outputs(model);
    model_unsupported_ops(model, &outputs);
    Exercise declared = {arena, model};
    if (attempt(context, build, &declared)) {
        attempt(context, compute_gradients, &declared);
        attempt(context, emit, &declared);
    }
    Exercise fed = {arena, model, {.widens = widens, .is_computed = true}};
    build(&fed);
    const bool has_run = attempt(context, compute_outputs, &fed);
    const char *refusal = formatted(arena, "%s", context->message);
    /* A gradient need not compute the outputs, and so may meet what they refuse. */
    if (attempt(context, compute_gradients, &fed)) {
        attempt(context, compute_second_gradients, &fed);
    }
    if (!has_run) {
        fail(arena, "%s", refusal);
    }
}
