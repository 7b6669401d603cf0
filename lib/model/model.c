#include "model/model.h"

#include "model/decode.h"
#include "ops/catalog.h"

#include <ctype.h>

Endpoint model_lookup(const Model *model, const char *name) {
    const bool is_control = *name == '^';
    name += is_control;
    const char *colon = strrchr(name, ':');
    int64_t output = 0;
    const bool has_index =
        colon && isdigit((uint8_t)colon[1]) && parse_integer(colon + 1, &output) && output < INT32_MAX;
    Pb__Node **found = table_find(&model->by_name, name, has_index ? (size_t)(colon - name) : strlen(name));
    return (Endpoint){found ? (int)(found - model->nodes) : NO_NODE, is_control  ? CONTROL
                                                                     : has_index ? (int)output
                                                                                 : 0};
}

Endpoint model_find(const Model *model, const char *name, const char *option) {
    const Endpoint found = model_lookup(model, name);
    if (found.node != NO_NODE && found.output != CONTROL) {
        return found;
    }
    Strings names = {0};
    for (int i = 0; i < model->node_count; i++) {
        PUSH(model->arena, &names, model->nodes[i]->name);
    }
    const char *near = suggestion(model->arena, name, &names);
    fail(model->arena, "%s: %s has no tensor '%s'%s", option, model->source, name,
         *near ? near : "; `gtape info --nodes` lists them");
}

const char *model_name(const Model *model, Endpoint tensor) {
    const char *name = model->nodes[tensor.node]->name;
    return tensor.output > 0 ? formatted(model->arena, "%s:%d", name, tensor.output) : name;
}

Endpoints model_inputs(const Model *model, bool with_defaults) {
    Endpoints inputs = {0};
    for (int i = 0; i < model->node_count; i++) {
        const char *op = model->nodes[i]->op;
        if (same(op, "Placeholder") || (with_defaults && same(op, "PlaceholderWithDefault"))) {
            PUSH(model->arena, &inputs, (Endpoint){i, 0});
        }
    }
    return inputs;
}

static bool keeps_house(const Pb__Node *node) {
    static const char *const ops[] = {"NoOp",    "Assert",          "*Summary*",
                                      "Save*",   "Restore*",        "Assign*",
                                      "*Apply*", "*IsInitialized*", "IsVariableInitialized"};
    bool found = glob_matches("save/*", node->name) || glob_matches("save_?/*", node->name);
    for (int i = 0; i < LENGTH(ops); i++) {
        found |= glob_matches(ops[i], node->op);
    }
    return found;
}

Endpoints model_outputs(const Model *model) {
    Arena *arena = model->arena;
    bool *is_read = NEW_ARRAY(arena, bool, model->node_count);
    for (int i = 0; i < model->node_count; i++) {
        for (size_t j = 0; j < model->nodes[i]->n_input; j++) {
            const Endpoint input = model_lookup(model, model->nodes[i]->input[j]);
            if (input.node != NO_NODE && input.output != CONTROL) {
                is_read[input.node] = true;
            }
        }
    }
    Endpoints marked = {0};
    Endpoints computed = {0};
    Endpoints bare = {0}; /* constants and placeholders, which are outputs only if nothing else is */
    for (int i = 0; i < model->node_count; i++) {
        const Pb__Node *node = model->nodes[i];
        const bool is_bare = same(node->op, "Const") || starts_with(node->op, "Placeholder");
        if (node_attr(node, RESULT_MARK)) {
            PUSH(arena, &marked, (Endpoint){i, 0});
        } else if (!is_read[i] && !keeps_house(node)) {
            PUSH(arena, is_bare ? &bare : &computed, (Endpoint){i, 0});
        }
    }
    return marked.count ? marked : computed.count ? computed : bare;
}

Strings model_unsupported_ops(const Model *model) {
    Strings ops = {0};
    Table seen = {0};
    for (int i = 0; i < model->node_count; i++) {
        const char *op = model->nodes[i]->op;
        if (!catalog_find(model->catalog, op) && !table_get(&seen, op)) {
            table_put(model->arena, &seen, op, op);
            PUSH(model->arena, &ops, op);
        }
    }
    return ops;
}
