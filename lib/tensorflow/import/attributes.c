/* A node's attributes, as the TensorFlow that wrote them meant them. */
#include "tensorflow/import/importer.h"

/* Up to this GraphDef version, a placeholder's empty shape meant any shape. */
enum { LAST_VERSION_WITHOUT_SCALAR_PLACEHOLDERS = 21 };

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

const Shape *noted_shape(Arena *arena, const Pb__Node *def, int output) {
    const Pb__Attr *noted = node_attr(def, "_output_shapes");
    const bool is_noted = noted && noted->value_case == PB__ATTR__VALUE_LIST && (size_t)output < noted->list->n_shape;
    return is_noted ? decode_shape(arena, noted->list->shape[output]) : CLONE(arena, Shape, &UNKNOWN_SHAPE);
}

/* Old files have a partly known shape only in `_output_shapes`, and so has any file after a `set_shape`. */
static Attrs with_placeholder_shape(const NodeImport *d, Attrs attrs) {
    const Attr *given = attrs_find(attrs, "shape");
    if (given && (given->kind != ATTR_SHAPE || given->is_list)) {
        return attrs; /* building reports it */
    }
    const bool is_old = d->importer->model->base.graphdef_version <= LAST_VERSION_WITHOUT_SCALAR_PLACEHOLDERS;
    Shape shape = !given || (is_old && given->items->shape->rank == 0) ? UNKNOWN_SHAPE : *given->items->shape;
    const Shape *noted = noted_shape(d->arena, d->def, 0);
    shape = shape_compatible(&shape, noted) ? shape_merged(&shape, noted) : shape;
    return attrs_changed(d->arena, attrs, ATTRS(SHAPE_ATTR("shape", CLONE(d->arena, Shape, &shape))));
}

static Attrs as_computed(const NodeImport *d, Attrs attrs) {
    return d->importer->options.widens && !draws_numbers(d->def) ? widened_attrs(d->arena, attrs) : attrs;
}

Attrs imported_attrs(const NodeImport *d) {
    const Attrs attrs = decode_attrs(d->arena, d->def);
    return as_computed(d, str_equal(d->def->op, "Placeholder") ? with_placeholder_shape(d, attrs) : attrs);
}

/* NULL unless the file's own list of ops gives the attribute a default. */
static const Pb__Attr *stated_default(const NodeImport *d, const char *name) {
    const Pb__MetaGraph *meta = d->importer->model->meta;
    const Pb__OpList *list = meta && meta->meta_info_def ? meta->meta_info_def->stripped_op_list : NULL;
    for (size_t i = 0; list && i < list->n_op; i++) {
        for (size_t j = 0; str_equal(list->op[i]->name, d->def->op) && j < list->op[i]->n_attr; j++) {
            if (str_equal(list->op[i]->attr[j]->name, name)) {
                return list->op[i]->attr[j]->default_value;
            }
        }
    }
    return NULL;
}

/* The messages are compared as they are written, which serves for every kind of attribute. */
static bool has_stated_default(const NodeImport *d, const char *name) {
    const Pb__Attr *usual = stated_default(d, name);
    const Pb__Attr *value = node_attr(d->def, name);
    if (!usual || !value) {
        return false;
    }
    const size_t size = pb__attr__get_packed_size(usual);
    if (size != pb__attr__get_packed_size(value)) {
        return false;
    }
    uint8_t *bytes = NEW_ARRAY(d->arena, uint8_t, 2 * size);
    pb__attr__pack(usual, bytes);
    pb__attr__pack(value, bytes + size);
    return memcmp(bytes, bytes + size, size) == 0;
}

static bool restates_input_type(const Attr *attr, const Value *x, int count) {
    bool restates = false;
    for (int i = 0; i < count && attr->kind == ATTR_TYPE && !attr->is_list; i++) {
        restates |= x[i] && x[i]->type == attr->items->integer;
    }
    return restates;
}

Attrs known_attrs(const NodeImport *d, const Node *n) {
    VECTOR(Attr) known = {0};
    for (const Attr *attr = n->attrs.items; attr < n->attrs.items + n->attrs.count; attr++) {
        if (op_knows_attr(n->op, attr->name) ||
            !(has_stated_default(d, attr->name) || restates_input_type(attr, n->x, n->x_count))) {
            PUSH(d->arena, &known, *attr);
        }
    }
    return (Attrs){known.items, known.count};
}

bool is_structural_attr(const char *name) {
    static const char *const names[] = {"T",
                                        "dtype",
                                        "shape",
                                        "container",
                                        "shared_name",
                                        "debug_name",
                                        "allowed_devices",
                                        "N",
                                        "U",
                                        "Index",
                                        "Tcond",
                                        "Tin",
                                        "Tout",
                                        "Tindices",
                                        "Toutput_types",
                                        "f",
                                        "config",
                                        "config_proto",
                                        "executor_type",
                                        "then_branch",
                                        "else_branch",
                                        "branches",
                                        "cond",
                                        "body",
                                        "output_shapes",
                                        "output_types",
                                        "frame_name",
                                        "is_constant",
                                        "parallel_iterations",
                                        "num_outs",
                                        "use_locking",
                                        "validate_shape",
                                        "validate_indices",
                                        "batch_dims",
                                        "bad_indices_policy",
                                        "out_type",
                                        "begin_mask",
                                        "end_mask",
                                        "ellipsis_mask",
                                        "new_axis_mask",
                                        "shrink_axis_mask",
                                        "clear_after_read",
                                        "dynamic_size",
                                        "element_shape",
                                        "element_shape_except0",
                                        "identical_element_shapes",
                                        "tensor_array_name",
                                        "source",
                                        "message",
                                        "first_n",
                                        "summarize",
                                        "end",
                                        "output_stream"};
    return *name == '_' || matches_any(names, LENGTH(names), name);
}

static bool restates_need(const NodeImport *d, Pb__AttrEntry *entry) {
    const Attrs attr = as_computed(d, decode_attrs(d->arena, &(Pb__Node){.n_attr = 1, .attr = &entry}));
    bool restates = false;
    for (int i = 0; i < d->entry->needs.count && attr.count > 0; i++) {
        Value input = built_binding(d->importer, d->entry->needs.items[i]).value;
        restates |= restates_input_type(attr.items, &input, 1);
    }
    return restates;
}

void check_structural_attrs(const NodeImport *d) {
    const Handler *handler = d->entry->handler;
    for (size_t i = 0; handler->op && !handler->is_in_catalog && i < d->def->n_attr; i++) {
        const char *name = d->def->attr[i]->key;
        if (!is_structural_attr(name) && !has_stated_default(d, name) && !restates_need(d, d->def->attr[i])) {
            fail(d->arena, "gtape does not know the attribute '%s'", name);
        }
    }
}
