#include "session/subgraph.h"

#include "autodiff/derivatives.h"
#include "session/outputs.h"
#include "session/select.h"

/* The model, built once to find out what a subgraph needs. */
typedef struct SubgraphSearch {
    Subgraph *subgraph;
    Arena *arena; /* The subgraph's arena. All else lives in the session's. */
    Session *session;
    TensorIds cuts; /* These two have an entry for each input. */
    Values arguments;
} SubgraphSearch;

static void build_outputs(Session *session, const ChosenTensors *outputs) {
    for (int i = 0; i < outputs->count; i++) {
        PUSH(session->arena, &session->outputs, output_built(session, outputs->items[i]));
    }
}

static ChosenTensors find_outputs(Arena *arena, const Model *model, const Strings *keys) {
    ChosenTensors outputs = {0};
    for (int i = 0; keys && i < keys->count; i++) {
        PUSH(arena, &outputs, output_named(arena, model, keys->items[i], "outputs"));
    }
    const ModelPorts own = keys ? (ModelPorts){0} : default_outputs(model, "name the outputs, or load it with one of");
    for (int i = 0; i < own.count; i++) {
        if (port_may_be(&own.items[i], PLAIN_DATA)) {
            PUSH(arena, &outputs, (ChosenTensor){own.items[i].name, own.items[i].tensor});
        }
    }
    if (outputs.count == 0) {
        fail(arena, "there is no output to compute; name one");
    }
    return outputs;
}

static ModelPorts named_inputs(Arena *arena, const Model *model, const Strings *names) {
    ModelPorts ports = {0};
    for (int i = 0; i < names->count; i++) {
        PUSH(arena, &ports, (ModelPort){names->items[i], model_find(model, names->items[i], "inputs")});
    }
    return ports;
}

static bool was_imported(const Importer *importer, TensorId tensor) {
    for (int i = 0; i < importer->tensors.count; i++) {
        if (same_tensor(importer->tensors.items[i].tensor, tensor)) {
            return true;
        }
    }
    return false;
}

/* Without a signature, the inputs are the placeholders that building the outputs reaches. */
static ModelPorts default_inputs(Arena *arena, Importer *probe, const ChosenTensors *outputs) {
    const ModelPorts all = model_inputs(probe->model, false);
    if (probe->model->signature) {
        return all;
    }
    for (int i = 0; i < outputs->count; i++) {
        importer_value(probe, outputs->items[i].tensor);
    }
    ModelPorts needed = {0};
    for (int i = 0; i < all.count; i++) {
        if (was_imported(probe, all.items[i].tensor)) {
            PUSH(arena, &needed, all.items[i]);
        }
    }
    return needed;
}

static void require_numbers(Arena *arena, const char *name, DType type) {
    if (!type_in(type, PLAIN_DATA)) {
        fail(arena, "the type of '%s' is %s, which the library has no tensors of", name, type_name(type));
    }
}

/* The types and shapes come from a graph in which nothing is cut, since one input may lie before another. */
static void find_inputs(SubgraphSearch *s, Arena *scratch, const Strings *names) {
    const Model *model = s->subgraph->model;
    Importer *probe = importer_probe(scratch, model, (ImportOptions){.is_computed = true});
    const ModelPorts ports =
        names ? named_inputs(scratch, model, names) : default_inputs(scratch, probe, &s->subgraph->outputs);
    for (const ModelPort *port = ports.items; port < ports.items + ports.count; port++) {
        Value value = model_variable(model, port->tensor) ? NULL : importer_try(probe, port->tensor);
        const Tensor declared =
            value ? (Tensor){value->type, *value->shape, NULL} : importer_declared(probe, port->tensor);
        require_numbers(scratch, port->name, declared.type);
        if (tensors_contain(&s->cuts, port->tensor)) {
            fail(scratch, "inputs: '%s' is another name for an earlier input", port->name);
        }
        PUSH(scratch, &s->cuts, port->tensor);
        PUSH(s->arena, &s->subgraph->inputs, (SubgraphInput){port->name, port->tensor, declared});
    }
}

/* Values are compared, because a node that only passes an input on is another tensor with the same value. */
static bool is_unfed_placeholder(const SubgraphSearch *s, Value value) {
    for (int i = 0; i < s->arguments.count; i++) {
        if (s->arguments.items[i] == value) {
            return false;
        }
    }
    return str_equal(value->node->op->name, "Placeholder");
}

static void require_enough_inputs(const SubgraphSearch *s) {
    const Session *session = s->session;
    const ImportedTensors all = session->importer->tensors;
    Values values = {0};
    for (int i = 0; i < all.count; i++) {
        PUSH(session->arena, &values, all.items[i].value);
    }
    const bool *is_read = session_reads(session, values);
    for (int i = 0; i < all.count; i++) {
        const TensorId tensor = all.items[i].tensor;
        if (is_read[i] && is_unfed_placeholder(s, values.items[i]) && !model_variable(session->model, tensor) &&
            !tensors_contain(&s->cuts, tensor)) {
            fail(session->arena, "the outputs need '%s', which is not among the inputs",
                 model_name(session->model, tensor));
        }
    }
}

/* Lists the variables that have been read so far and are not inputs. */
static TensorIds variables_read(const SubgraphSearch *s, Arena *arena) {
    const ImportedTensors all = s->session->importer->tensors;
    TensorIds variables = {0};
    for (int i = 0; i < all.count; i++) {
        const TensorId tensor = all.items[i].tensor;
        if (model_variable(s->session->model, tensor) && !tensors_contain(&s->cuts, tensor)) {
            PUSH(arena, &variables, tensor);
        }
    }
    return variables;
}

/* A caller pairs the gradients by @trainable with the function's own trainable variables. So a variable that was made
 * an input is left out, and one that is read for an effect alone is not. */
static const ChosenTensors *trainable_variables(const SubgraphSearch *s) {
    const Session *session = s->session;
    const TensorIds read = variables_read(s, session->arena);
    ChosenTensors *trainable = NEW(session->arena, ChosenTensors);
    for (int i = 0; i < read.count; i++) {
        const ModelVariable *variable = model_variable(session->model, read.items[i]);
        Value value = importer_value(session->importer, read.items[i]);
        if (variable->is_trainable && type_in(value->type, TRAINABLE)) {
            PUSH(session->arena, trainable, (ChosenTensor){variable->name, read.items[i], value});
        }
    }
    return trainable;
}

static void find_sources(const SubgraphSearch *s) {
    Session *session = s->session;
    Arena *scratch = session->arena;
    session->trainable = trainable_variables(s);
    if (session->trainable->count == 0 && strings_contain(&session->request->sources, "@trainable")) {
        fail(scratch, "wrt: the outputs read no trainable variable");
    }
    const ChosenTensors sources = select_sources(session, "wrt");
    const bool *is_connected =
        tape_connections(&(Tape){session->graph, values_of(scratch, &session->outputs), values_of(scratch, &sources)});
    for (int i = 0; i < sources.count; i++) {
        const ChosenTensor *source = &sources.items[i];
        if (source->is_named && !is_connected[i]) {
            fail(scratch, "wrt: no gradient leads from the outputs to '%s'", source->key);
        }
        PUSH(s->arena, &s->subgraph->sources, (ChosenTensor){source->key, source->tensor, NULL, source->is_named});
    }
}

/* A caller may differentiate the function later, so the variables that only the model's rules read count too. */
static TensorIds all_variables(const SubgraphSearch *s) {
    TensorIds variables = variables_read(s, s->arena);
    const TensorIds of_rules = model_rule_variables(s->session->arena, s->session->model);
    for (int i = 0; i < of_rules.count; i++) {
        if (!tensors_contain(&variables, of_rules.items[i]) && !tensors_contain(&s->cuts, of_rules.items[i])) {
            PUSH(s->arena, &variables, of_rules.items[i]);
        }
    }
    return variables;
}

Subgraph subgraph_find(Arena *arena, Arena *scratch, const Model *model, const SubgraphRequest *request) {
    Subgraph subgraph = {model, .outputs = find_outputs(arena, model, request->outputs)};
    SubgraphSearch s = {&subgraph, arena};
    find_inputs(&s, scratch, request->inputs);
    const Request sources_only = {.sources = request->sources};
    s.session = session_new(graph_new(scratch, model->catalog), model, &sources_only,
                            &(ImportOptions){.is_computed = true, .is_quiet = true, .allows_random_weights = true});
    for (int i = 0; i < subgraph.inputs.count; i++) {
        const SubgraphInput *input = &subgraph.inputs.items[i];
        PUSH(scratch, &s.arguments,
             importer_cut(s.session->importer, input->tensor, input->declared.type, &input->declared.shape));
    }
    build_outputs(s.session, &subgraph.outputs);
    if (request->sources.count > 0) {
        find_sources(&s);
    }
    for (int i = 0; i < subgraph.outputs.count; i++) {
        require_numbers(scratch, subgraph.outputs.items[i].key, s.session->outputs.items[i].value->type);
    }
    require_enough_inputs(&s);
    subgraph.variables = all_variables(&s);
    subgraph.assigns = importer_has_assigned(s.session->importer);
    return subgraph;
}

/* Outputs that are not floats are allowed beside the gradients, and take no part in the sum. */
static const Value *build_gradients(const Subgraph *subgraph, const Session *session, const SubgraphCall *call) {
    Tape tape = {session->graph, values_of(session->arena, &session->outputs), .options = call->tape_options};
    for (int i = 0; i < subgraph->sources.count; i++) {
        PUSH(session->arena, &tape.sources, importer_value(session->importer, subgraph->sources.items[i].tensor));
    }
    Value *upstream = NEW_ARRAY(session->arena, Value, session->outputs.count);
    for (int i = 0; i < session->outputs.count; i++) {
        const ChosenTensor *output = &session->outputs.items[i];
        if (type_in(output->value->type, TRAINABLE)) {
            upstream[i] = output_upstream(session, output, NULL, call->upstream);
        }
    }
    return derive_gradients(&tape, upstream, 1);
}

Values subgraph_build(const Subgraph *subgraph, const SubgraphCall *call) {
    const Request request = {call->is_emitted ? GOAL_GRAPH : GOAL_VALUES};
    Session *session = session_new(call->graph, subgraph->model, &request,
                                   &(ImportOptions){.is_computed = !call->is_emitted, .rules = call->rules});
    const Value *argument = call->arguments;
    for (int i = 0; i < subgraph->inputs.count; i++) {
        importer_cut_to_value(session->importer, subgraph->inputs.items[i].tensor, *argument++);
    }
    for (int i = 0; i < subgraph->variables.count; i++) {
        importer_cut_to_value(session->importer, subgraph->variables.items[i], *argument++);
    }
    for (int i = 0; i < subgraph->sources.count; i++) {
        importer_isolate(session->importer, subgraph->sources.items[i].tensor);
    }
    build_outputs(session, &subgraph->outputs);
    Values results = values_of(session->arena, &session->outputs);
    const Value *gradients = subgraph->sources.count ? build_gradients(subgraph, session, call) : NULL;
    for (int i = 0; i < subgraph->sources.count; i++) {
        PUSH(session->arena, &results, gradients[i]);
    }
    return results;
}
