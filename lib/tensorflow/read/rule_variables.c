/* Finds the variables that a SavedModel's stored gradient rules capture. */
#include "tensorflow/read/rule_variables.h"

static bool is_stored_rule(const Pb__Library *library, const char *function) {
    for (size_t i = 0; library && i < library->n_registered_gradients; i++) {
        if (str_equal(library->registered_gradients[i]->gradient_func, function)) {
            return true;
        }
    }
    return false;
}

static void add_bound_variables(Arena *arena, const TfModel *model, const Pb__ObjectGraph__FunctionEntry *entry,
                                Endpoints *variables) {
    for (size_t i = 0; i < entry->value->n_bound_inputs; i++) {
        for (const Variable *v = model->variables.items; v < model->variables.items + model->variables.count; v++) {
            if (v->object == entry->value->bound_inputs[i]) {
                PUSH(arena, variables, (Endpoint){model->top, v->node, 0});
            }
        }
    }
}

Endpoints variables_of_stored_rules(Arena *arena, const TfModel *model) {
    const Pb__ObjectGraph *objects = model->meta ? model->meta->object_graph_def : NULL;
    Endpoints variables = {0};
    for (size_t i = 0; objects && i < objects->n_concrete_functions; i++) {
        const Pb__ObjectGraph__FunctionEntry *entry = objects->concrete_functions[i];
        if (entry->value && is_stored_rule(model->graph->library, entry->key)) {
            add_bound_variables(arena, model, entry, &variables);
        }
    }
    return variables;
}
