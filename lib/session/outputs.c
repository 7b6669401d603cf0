#include "session/outputs.h"

#include "ops/formula.h"
#include "session/index.h"

ChosenTensor output_named(Arena *arena, const Model *model, const char *key, const char *option) {
    /* A tensor's own name may end in a bracket, and then the brackets are not an index. */
    const char *bracket = glob_matches("*]", key) && model_lookup(model, key).count == 0 ? strchr(key, '[') : NULL;
    const char *name = bracket ? substring(arena, key, bracket - key) : key;
    const char *index = bracket ? substring(arena, bracket + 1, strlen(bracket) - 2) : NULL;
    return (ChosenTensor){key, model_find_output(model, name, option), .is_named = true, .index = index};
}

ModelPorts default_outputs(const Model *model, const char *advice) {
    const ModelPorts outputs = model_outputs(model);
    if (!model->signature && model->signatures.count > 0) {
        fail(model->arena, "%s has no default signature; %s %s", model->source, advice,
             joined(model->arena, &model->signatures, model->signatures.count));
    }
    return outputs;
}

bool port_may_be(const ModelPort *port, TypeSet types) {
    return port->type == TYPE_NONE || type_in(port->type, types);
}

ChosenTensor output_built(const Session *session, ChosenTensor output) {
    Arena *arena = session->arena;
    output.value = importer_value(session->importer, output.tensor);
    if (output.index) {
        const Origin *outer =
            set_origin(arena, CLONE(arena, Origin, (&(Origin){output.key, "an index", PASS_FORWARD})));
        output.value = value_indexed(session->graph, output.value, output.index);
        set_origin(arena, outer);
    }
    return output;
}

static void choose_default_outputs(Session *session, bool floats_only) {
    const ModelPorts candidates = default_outputs(session->model, "give --of, or --signature with one of");
    const TypeSet wanted = floats_only ? TRAINABLE : PLAIN_DATA;
    Strings names = {0};
    for (const ModelPort *port = candidates.items; port < candidates.items + candidates.count; port++) {
        Value value = port_may_be(port, wanted) ? importer_value(session->importer, port->tensor) : NULL;
        if (value && type_in(value->type, wanted)) {
            PUSH(session->arena, &names, port->name);
            PUSH(session->arena, &session->outputs, (ChosenTensor){port->name, port->tensor, value});
        }
    }
    if (names.count == 0) {
        fail(session->arena, "%s has no %s output to choose; name a tensor with --of", session->model->source,
             floats_only ? "float" : "numeric");
    }
    if (candidates.count > 1) {
        observer_note(&session->request->observer, "chose --of %s", joined(session->arena, &names, NAMES_SHOWN));
    }
}

static void choose_named_outputs(Session *session, bool floats_only) {
    Arena *arena = session->arena;
    const Strings *keys = &session->request->outputs;
    HashMap seen = {0};
    for (int i = 0; i < keys->count; i++) {
        const ChosenTensor output = output_built(session, output_named(arena, session->model, keys->items[i], "--of"));
        if (!type_in(output.value->type, floats_only ? TRAINABLE : PLAIN_DATA)) {
            fail(arena, "--of: '%s' is %s, %s", output.key, type_name(output.value->type),
                 floats_only ? "and only floats have gradients" : "which gtape does not write");
        }
        if (hash_map_get(&seen, output.key)) {
            fail(arena, "--of: '%s' is given twice", output.key);
        }
        hash_map_put(arena, &seen, output.key, output.key);
        PUSH(arena, &session->outputs, output);
    }
}

void session_choose_outputs(Session *session) {
    const bool floats_only = session->request->derivative != DERIVATIVE_NONE || session->goal == GOAL_CHECK;
    if (session->request->outputs.count > 0) {
        choose_named_outputs(session, floats_only);
    } else {
        choose_default_outputs(session, floats_only);
    }
}

Value output_upstream(const Session *session, const ChosenTensor *output, Value given, LabelledValues *placeholders) {
    Graph *g = session->graph;
    Value upstream = given ? given : filled_like(g, output->value, 1);
    if (placeholders) {
        upstream = APPLY_WITH(g, "PlaceholderWithDefault", ATTRS(SHAPE_ATTR("shape", output->value->shape)), upstream);
        PUSH(session->arena, placeholders, (Labelled){output->key, upstream});
    }
    return upstream;
}
