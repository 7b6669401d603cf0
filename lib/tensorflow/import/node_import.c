/* What handlers build with: a node's needs, inputs and outputs. */
#include "tensorflow/import/importer.h"

void need(const NodeImport *d, Site site) {
    PUSH(d->importer->path_arena, &d->entry->needs, site);
}

void need_inputs(const NodeImport *d, int first_count, bool with_control) {
    for (size_t i = 0; i < d->def->n_input; i++) {
        if (*d->def->input[i] == '^' ? with_control : (int64_t)i < first_count) {
            need(d, site_named(d->importer, d->instance, d->def->input[i]));
        }
    }
}

int input_count(const NodeImport *d) {
    size_t count = d->def->n_input;
    while (count > 0 && *d->def->input[count - 1] == '^') {
        count--;
    }
    return (int)count;
}

TensorBinding input_binding(const NodeImport *d, int input) {
    if ((size_t)input >= d->def->n_input || *d->def->input[input] == '^') {
        fail(d->arena, "%s lacks its input %d", d->def->op, input);
    }
    return resolve(d->importer, site_named(d->importer, d->instance, d->def->input[input]));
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

Value input_value(const NodeImport *d, int input) {
    return binding_value(d->importer, d->instance, input_binding(d, input));
}

void give(const NodeImport *d, TensorBinding binding) {
    PUSH(d->arena, &d->entry->outputs, binding);
}

void give_node(const NodeImport *d, Node *n) {
    if (!d->instance->target->is_anonymous && !d->importer->is_loader) {
        const bool is_input = n->op->flags & OP_IS_INPUT;
        n->name = is_input ? tf_tensor_name(d->importer->model, (Endpoint){d->instance->scope, d->index, 0})
                           : n->origin->name;
    }
    d->entry->has_node = true;
    for (int i = 0; i < n->y_count; i++) {
        give(d, (TensorBinding){n->y[i]});
    }
}

/* Each of the user's tensors is a value of its own, so that it has a gradient of its own. */
void give_identity(const NodeImport *d, TensorBinding binding) {
    if (!binding.value && !binding.is_reference) {
        give(d, binding);
        return;
    }
    give_node(d, APPLY(d->graph, "Identity", binding_value(d->importer, d->instance, binding))->node);
}
