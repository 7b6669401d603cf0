/* Finds what a part of a model needs, and makes a function of it. */
#include "api/attributes.h"
#include "api/function.h"
#include "api/model.h"
#include "api/part.h"

/* The model, built once to find out what the function needs. */
typedef struct Survey {
    ModelRoutine *routine;
    Arena *arena; /* the routine's */
    Graph *graph;
    Importer *importer;
    Tape tape;
    Handles inputs;
    Values fed; /* what stands for each input in the graph */
} Survey;

static void start_afresh(Survey *s) {
    const gtape_context *context = s->routine->routine.object.context;
    s->graph = graph_new(context->scratch, context->stock_catalog);
    s->importer = importer_new(s->routine->model, s->graph,
                               &(ImportOptions){.is_computed = true, .is_quiet = true, .draws_weights = true});
}

static ModelPorts named_ports(const Survey *s, const char *text, const char *what) {
    const Model *model = s->routine->model;
    const Strings names = names_read(s->arena, text, what);
    ModelPorts ports = {0};
    for (int i = 0; i < names.count; i++) {
        const TensorId tensor =
            (str_equal(what, "outputs") ? model_find_output : model_find)(model, names.items[i], what);
        PUSH(s->arena, &ports, (ModelPort){names.items[i], tensor});
    }
    return ports;
}

static bool is_among(const TensorIds *tensors, TensorId tensor) {
    for (int i = 0; i < tensors->count; i++) {
        if (same_tensor(tensors->items[i], tensor)) {
            return true;
        }
    }
    return false;
}

static ModelPorts usual_outputs(const Survey *s) {
    const Model *model = s->routine->model;
    const Strings signatures = model->signatures;
    if (!model->signature && signatures.count > 0) {
        fail(s->arena, "%s has no default signature; name the outputs, or load it with one of %s", model->source,
             joined(s->arena, &signatures, signatures.count));
    }
    const ModelPorts all = model_outputs(model);
    ModelPorts numeric = {0};
    for (const ModelPort *port = all.items; port < all.items + all.count; port++) {
        if (!port->type || type_in(port->type, PLAIN_DATA)) {
            PUSH(s->arena, &numeric, *port);
        }
    }
    return numeric;
}

/* Without a signature, the placeholders that the outputs need. */
static ModelPorts usual_inputs(Survey *s) {
    const ModelPorts all = model_inputs(s->routine->model, false);
    if (s->routine->model->signature) {
        return all;
    }
    ports_imported(s->importer, s->graph->arena, &s->routine->outputs);
    const ImportedTensors reached = s->importer->tensors;
    ModelPorts needed = {0};
    for (const ModelPort *port = all.items; port < all.items + all.count; port++) {
        for (int i = 0; i < reached.count; i++) {
            if (same_tensor(reached.items[i].tensor, port->tensor)) {
                PUSH(s->arena, &needed, *port);
                break;
            }
        }
    }
    return needed;
}

static void require_numbers(const Survey *s, const char *name, DType type) {
    if (!type_in(type, PLAIN_DATA)) {
        fail(s->arena, "the type of '%s' is %s, which the library has no tensors of", name, type_name(type));
    }
}

static void cut_at_inputs(Survey *s, const ModelPorts *inputs) {
    ModelRoutine *self = s->routine;
    for (const ModelPort *port = inputs->items; port < inputs->items + inputs->count; port++) {
        Value value = model_variable(self->model, port->tensor) ? NULL : importer_try(s->importer, port->tensor);
        const Tensor form =
            value ? (Tensor){value->type, *value->shape, NULL} : importer_declared(s->importer, port->tensor);
        require_numbers(s, port->name, form.type);
        if (is_among(&self->cuts, port->tensor)) {
            fail(s->arena, "inputs: '%s' is another name for an earlier input", port->name);
        }
        PUSH(s->arena, &self->cuts, port->tensor);
        PUSH(s->arena, &self->forms, form);
        PUSH(s->graph->arena, &s->inputs, handle_new(self->routine.object.context, &form, port->name));
    }
    start_afresh(s);
    for (int i = 0; i < self->cuts.count; i++) {
        const Tensor *form = &self->forms.items[i];
        PUSH(s->graph->arena, &s->fed, importer_cut(s->importer, self->cuts.items[i], form->type, &form->shape));
    }
}

/* By value, since a node that only hands an input on, as Switch does, is another tensor with the same value. */
static bool is_unfed_placeholder(const Survey *s, Value value) {
    for (int i = 0; i < s->fed.count; i++) {
        if (s->fed.items[i] == value) {
            return false;
        }
    }
    return str_equal(value->node->op->name, "Placeholder");
}

/* The variables that have been read so far and are no inputs. Fails on a placeholder that is none either. */
static TensorIds variables_read(const Survey *s) {
    const ImportedTensors all = s->importer->tensors;
    Tape tape = {s->graph, s->tape.targets};
    for (int i = 0; i < all.count; i++) {
        PUSH(s->graph->arena, &tape.sources, all.items[i].value);
    }
    const bool *is_needed = tape_dependences(&tape);
    TensorIds variables = {0};
    for (int i = 0; i < all.count; i++) {
        const TensorId tensor = all.items[i].tensor;
        const bool is_variable = model_variable(s->routine->model, tensor);
        const bool is_open = is_variable || (is_needed[i] && is_unfed_placeholder(s, all.items[i].value));
        if (!is_open || is_among(&s->routine->cuts, tensor)) {
            continue;
        }
        if (!is_variable) {
            fail(s->arena, "the outputs need '%s', which is not among the inputs",
                 model_name(s->routine->model, tensor));
        }
        PUSH(s->graph->arena, &variables, tensor);
    }
    return variables;
}

static ModelPorts trainable_variables(const Survey *s) {
    const TensorIds read = variables_read(s);
    ModelPorts ports = {0};
    for (const TensorId *tensor = read.items; tensor < read.items + read.count; tensor++) {
        const ModelVariable *variable = model_variable(s->routine->model, *tensor);
        if (variable->is_trainable && type_in(importer_value(s->importer, *tensor)->type, TRAINABLE)) {
            PUSH(s->arena, &ports, (ModelPort){variable->name, *tensor});
        }
    }
    if (ports.count == 0) {
        fail(s->arena, "wrt: the outputs read no trainable variable");
    }
    return ports;
}

static void choose_sources(Survey *s, const char *wrt) {
    const bool are_named = !wrt || !str_equal(wrt, "@trainable");
    const ModelPorts *sources = &s->routine->sources;
    s->routine->sources = are_named ? named_ports(s, wrt, "wrt") : trainable_variables(s);
    s->tape.sources = ports_imported(s->importer, s->graph->arena, sources);
    const bool *is_connected = tape_connections(&s->tape);
    for (int i = 0; are_named && i < sources->count; i++) {
        const DType type = s->tape.sources.items[i]->type;
        if (!type_in(type, TRAINABLE)) {
            fail(s->arena, "wrt: '%s' is %s, and only floats have gradients", sources->items[i].name, type_name(type));
        }
        if (!is_connected[i]) {
            fail(s->arena, "wrt: no gradient leads from the outputs to '%s'", sources->items[i].name);
        }
    }
}

static Handles cut_at_variables(const Survey *s, gtape_model *model) {
    ModelRoutine *self = s->routine;
    TensorIds variables = variables_read(s);
    const TensorIds of_rules = model_rule_variables(s->graph->arena, self->model);
    for (const TensorId *tensor = of_rules.items; tensor < of_rules.items + of_rules.count; tensor++) {
        if (!is_among(&variables, *tensor) && !is_among(&self->cuts, *tensor)) {
            PUSH(s->graph->arena, &variables, *tensor);
        }
    }
    const Handles handles = model_variable_handles(model, variables);
    for (int i = 0; i < variables.count; i++) {
        PUSH(s->arena, &self->cuts, variables.items[i]);
        PUSH(s->arena, &self->forms, (Tensor){handles.items[i]->value.type, handles.items[i]->value.shape, NULL});
    }
    return handles;
}

static const char **result_names(const Survey *s) {
    const ModelRoutine *self = s->routine;
    Strings names = {0};
    for (int i = 0; i < self->outputs.count; i++) {
        require_numbers(s, self->outputs.items[i].name, s->tape.targets.items[i]->type);
        PUSH(s->graph->arena, &names, self->outputs.items[i].name);
    }
    for (int i = 0; i < self->sources.count; i++) {
        PUSH(s->graph->arena, &names, formatted(s->graph->arena, GRADIENT_PREFIX "%s", self->sources.items[i].name));
    }
    return names.items;
}

static void prepare(gtape_context *context, gtape_model *model, const char *inputs, const char *outputs,
                    const char *wrt, gtape_function **place) {
    require_handle(context, model, OBJECT_MODEL, "the model");
    require_pointer(context, place, "the place for the function");
    ModelRoutine *self = NEW_ROUTINE(context, ModelRoutine, build_model_part, 0);
    object_keep(self, model);
    self->model = model->model;
    Survey s = {self, self->routine.object.arena};
    self->outputs = outputs ? named_ports(&s, outputs, "outputs") : usual_outputs(&s);
    if (self->outputs.count == 0) {
        fail(s.arena, "there is no output to compute; name one");
    }
    start_afresh(&s);
    const ModelPorts fed = inputs ? named_ports(&s, inputs, "inputs") : usual_inputs(&s);
    cut_at_inputs(&s, &fed);
    s.tape = (Tape){s.graph, ports_imported(s.importer, context->scratch, &self->outputs)};
    choose_sources(&s, wrt);
    self->routine.output_count = self->outputs.count + self->sources.count;
    const char *const *names = result_names(&s);
    gtape_function *function = function_handle_new(&self->routine, s.inputs, cut_at_variables(&s, model), names);
    function->is_model = function->object.pins_model = true;
    function->graphdef_version = self->model->graphdef_version;
    function->gradient_count = self->sources.count;
    if (importer_has_assigned(s.importer)) {
        warn(s.arena, "%s assigns to its variables, and that lasts only to the end of each call", self->model->source);
    }
    *place = object_hold(function);
}

int gtape_prepare(gtape_context *context, gtape_model *model, const char *inputs, const char *outputs, const char *wrt,
                  gtape_function **function) {
    RETURN_STATUS_OF(context, prepare(context, model, inputs, outputs, wrt, function));
}
