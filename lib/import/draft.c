/* What handlers build with: a node's needs, inputs, attributes and outputs. */
#include "import/importer.h"

/* Up to this GraphDef version, a placeholder's empty shape meant any shape. */
enum { LAST_VERSION_WITHOUT_SCALAR_PLACEHOLDERS = 21 };

void need(const Draft *d, Site site) {
    PUSH(d->importer->path_arena, &d->entry->needs, site);
}

void need_inputs(const Draft *d, int first_count, bool with_control) {
    for (size_t i = 0; i < d->def->n_input; i++) {
        if (*d->def->input[i] == '^' ? with_control : (int64_t)i < first_count) {
            need(d, site_named(d->importer, d->instance, d->def->input[i]));
        }
    }
}

int input_count(const Draft *d) {
    size_t count = d->def->n_input;
    while (count > 0 && *d->def->input[count - 1] == '^') {
        count--;
    }
    return (int)count;
}

Binding input_binding(const Draft *d, int input) {
    if ((size_t)input >= d->def->n_input || *d->def->input[input] == '^') {
        fail(d->arena, "%s lacks its input %d", d->def->op, input);
    }
    return resolve(d->importer, site_named(d->importer, d->instance, d->def->input[input]));
}

Binding settled(Importer *im, const State *state, Binding binding) {
    const Variable *variable = binding.is_reference ? binding.variable : binding.shared;
    if (!variable) {
        return binding;
    }
    Value now = variable_value(im, state, variable);
    if (now == binding.shared_value) {
        return (Binding){binding.value};
    }
    return (Binding){binding.reading ? reading_value(im, state, binding.reading) : now};
}

Value binding_value(Importer *im, Instance *instance, Binding binding) {
    Value value = settled(im, *state_of(instance), binding).value;
    if (!value) {
        fail(im->arena, "a handle stands where a tensor must");
    }
    return value;
}

Value input_value(const Draft *d, int input) {
    return binding_value(d->importer, d->instance, input_binding(d, input));
}

DType fully_widened(DType type) {
    return type_in(type, FLOATS) ? TYPE_FLOAT64 : type_in(type, COMPLEXES) ? TYPE_COMPLEX128 : type;
}

Attrs widened_attrs(Arena *arena, Attrs attrs) {
    attrs = attrs_copy(arena, attrs);
    for (const Attr *attr = attrs.items; attr < attrs.items + attrs.count; attr++) {
        for (AttrItem *item = (AttrItem *)attr->items; item < attr->items + attr->count; item++) {
            const DType type = attr->kind == ATTR_TYPE     ? (DType)item->integer
                               : attr->kind == ATTR_TENSOR ? item->tensor->type
                                                           : TYPE_NONE;
            const DType wide = fully_widened(type);
            if (attr->kind == ATTR_TYPE) {
                item->integer = wide;
            } else if (attr->kind == ATTR_TENSOR) {
                item->tensor = tensor_converted(arena, item->tensor, wide, "the constant");
            }
        }
    }
    return attrs;
}

bool draws_numbers(const Pb__Node *def) {
    const bool is_plain = !strstr(def->op, "Parameterized");
    return is_plain && (glob_matches("*RandomUniform", def->op) || glob_matches("*RandomUniformV2", def->op) ||
                        glob_matches("*Normal", def->op) || glob_matches("*NormalV2", def->op));
}

Attrs draft_attrs(const Draft *d) {
    Attrs attrs = decode_attrs(d->arena, d->def);
    const Attr *shape = same(d->def->op, "Placeholder") ? attrs_find(attrs, "shape") : NULL;
    if (shape && d->importer->model->producer <= LAST_VERSION_WITHOUT_SCALAR_PLACEHOLDERS &&
        attr_equal(shape, &SHAPE_ATTR("", &SCALAR_SHAPE))) {
        attrs = attrs_changed(d->arena, attrs, ATTRS(SHAPE_ATTR("shape", CLONE(d->arena, Shape, &UNKNOWN_SHAPE))));
    }
    return d->importer->options.widens && !draws_numbers(d->def) ? widened_attrs(d->arena, attrs) : attrs;
}

void give(const Draft *d, Binding binding) {
    PUSH(d->arena, &d->entry->outputs, binding);
}

void give_node(const Draft *d, Node *n) {
    if (!d->instance->target->is_anonymous) {
        const bool is_input = n->op->flags & OP_IS_INPUT;
        n->name =
            is_input ? model_name(d->importer->model, (Endpoint){d->instance->scope, d->index, 0}) : n->origin->name;
    }
    d->entry->has_node = true;
    for (int i = 0; i < n->y_count; i++) {
        give(d, (Binding){n->y[i]});
    }
}

/* Each of the user's tensors is a value of its own, so that it has a gradient of its own. */
void give_identity(const Draft *d, Binding binding) {
    if (!binding.value && !binding.is_reference) {
        give(d, binding);
        return;
    }
    give_node(d, APPLY(d->graph, "Identity", binding_value(d->importer, d->instance, binding))->node);
}
