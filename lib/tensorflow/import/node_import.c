/* The functions with which handlers ask for a node's inputs and set its outputs. */
#include "tensorflow/import/importer.h"

void need(const NodeImport *ni, Site site) {
    PUSH(ni->importer->path_arena, &ni->entry->needs, site);
}

void need_inputs(const NodeImport *ni, int first_count, bool with_control) {
    for (size_t i = 0; i < ni->def->n_input; i++) {
        if (*ni->def->input[i] == '^' ? with_control : (int64_t)i < first_count) {
            need(ni, site_named(ni->importer, ni->instance, ni->def->input[i]));
        }
    }
}

int input_count(const NodeImport *ni) {
    size_t count = ni->def->n_input;
    while (count > 0 && *ni->def->input[count - 1] == '^') {
        count--;
    }
    return (int)count;
}

TensorBinding input_binding(const NodeImport *ni, int input) {
    if ((size_t)input >= ni->def->n_input || *ni->def->input[input] == '^') {
        fail(ni->arena, "%s lacks its input %d", ni->def->op, input);
    }
    return resolve(ni->importer, site_named(ni->importer, ni->instance, ni->def->input[input]));
}

TensorBinding settled(TfImporter *im, const State *state, TensorBinding binding) {
    const Variable *variable = binding.is_reference ? binding.variable : binding.shared;
    if (!variable) {
        return binding;
    }
    Value now = variable_value(im, state, variable);
    if (now == binding.shared_value) {
        return (TensorBinding){binding.value};
    }
    return (TensorBinding){binding.reading ? reading_value(im, state, binding.reading) : now};
}

Value binding_value(TfImporter *im, FrameInstance *instance, TensorBinding binding) {
    Value value = settled(im, *state_of(instance), without_fault(im, binding)).value;
    if (!value) {
        fail(im->arena, "a handle stands where a tensor must");
    }
    return value;
}

Value input_value(const NodeImport *ni, int input) {
    return binding_value(ni->importer, ni->instance, input_binding(ni, input));
}

void give(const NodeImport *ni, TensorBinding binding) {
    PUSH(ni->arena, &ni->entry->outputs, binding);
}

void give_node(const NodeImport *ni, Node *n) {
    if (!ni->instance->target->is_anonymous && !ni->importer->is_loader) {
        const bool is_input = n->op->flags & OP_IS_INPUT;
        n->name = is_input ? tf_tensor_name(ni->importer->model, (Endpoint){ni->instance->scope, ni->index, 0})
                           : n->origin->name;
    }
    ni->entry->has_node = true;
    for (int i = 0; i < n->y_count; i++) {
        give(ni, (TensorBinding){n->y[i]});
    }
}

/* The Identity makes each of the user's tensors a value of its own, so that it has a gradient of its own. */
void give_identity(const NodeImport *ni, TensorBinding binding) {
    if (!binding.value && !binding.is_reference) {
        give(ni, binding);
        return;
    }
    give_node(ni, APPLY(ni->graph, "Identity", binding_value(ni->importer, ni->instance, binding))->node);
}
