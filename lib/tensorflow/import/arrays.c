/* A TensorArray becomes a list, which travels in the place of its flow. So does an Optional, in which TensorFlow's
 * gradient of a branch keeps a forward value: its list has one element or none. */
#include "tensorflow/import/importer.h"

#include "ops/formula.h"
#include "ops/list.h"

#define OF_TYPE(type) ATTRS(TYPE_ATTR("element_dtype", type))

static TensorArray *declared_array(const NodeImport *d) {
    static const Op attributes = {.attrs = "dtype element_shape=unknown dynamic_size=false"};
    const Node n = {&attributes, .attrs = imported_attrs(d)};
    const TensorArray array = {attr_type(d->arena, &n, "dtype"), attr_shape(d->arena, &n, "element_shape"),
                               attr_bool(d->arena, &n, "dynamic_size")};
    return CLONE(d->arena, TensorArray, &array);
}

static void build_array(const NodeImport *d) {
    const TensorArray *array = declared_array(d);
    give(d, (TensorBinding){.array = array});
    give(d, (TensorBinding){APPLY_WITH(d->graph, "TensorListReserve", OF_TYPE(array->type),
                                       shape_constant(d->graph, array->element_shape), input_value(d, 0))});
}

static void build_array_without_flow(const NodeImport *d) {
    TensorArray *array = declared_array(d);
    array->size = input_value(d, 0);
    give(d, (TensorBinding){.array = array});
}

static Value empty_list(Graph *g, DType type) {
    return APPLY_WITH(g, "EmptyTensorList", OF_TYPE(type), int_scalar(g, UNKNOWN), int_scalar(g, UNKNOWN));
}

Value list_before(Graph *g, Value list) {
    while (value_made_by(list, "Identity")) {
        list = list->node->x[0];
    }
    return empty_list(g, value_made_by(list, "TensorListSetItem") ? list->node->x[2]->type : TYPE_FLOAT32);
}

static const TensorArray *array_of(const NodeImport *d) {
    const TensorBinding handle = input_binding(d, 0);
    if (!handle.array) {
        fail(d->arena, "its first input is not a TensorArray");
    }
    return handle.array;
}

static Value list_of(const NodeImport *d) {
    Graph *g = d->graph;
    const TensorArray *array = array_of(d);
    Value flow = input_value(d, input_count(d) - 1);
    if (!array->size) {
        return flow;
    }
    Value list = is_list(flow) ? flow : empty_list(g, array->type);
    return APPLY(g, "TensorListResize", list, APPLY(g, "Maximum", list_length(g, list), array->size));
}

/* What the array and the reading node know of the elements' shape. */
static Value element_shape(const NodeImport *d) {
    const Attr *own = attrs_find(imported_attrs(d), "element_shape");
    const Shape *declared = array_of(d)->element_shape;
    const bool adds =
        own && own->kind == ATTR_SHAPE && own->count == 1 && shape_compatible(own->items->shape, declared);
    const Shape shape = adds ? shape_merged(own->items->shape, declared) : *declared;
    return shape_constant(d->graph, &shape);
}

static void build_read(const NodeImport *d) {
    give_node(d, list_get(d->graph, list_of(d), input_value(d, 1), array_of(d)->type, element_shape(d))->node);
}

static void build_write(const NodeImport *d) {
    const Attrs growth = ATTRS(BOOL_ATTR("resize_if_index_out_of_bounds", array_of(d)->grows));
    give_node(
        d, APPLY_WITH(d->graph, "TensorListSetItem", growth, list_of(d), input_value(d, 1), input_value(d, 2))->node);
}

static void build_gather(const NodeImport *d) {
    give_node(d, APPLY_WITH(d->graph, "TensorListGather", OF_TYPE(array_of(d)->type), list_of(d), input_value(d, 1),
                            element_shape(d))
                     ->node);
}

static void build_scatter(const NodeImport *d) {
    give_node(
        d,
        APPLY(d->graph, "TensorListScatterIntoExistingList", list_of(d), input_value(d, 2), input_value(d, 1))->node);
}

static void build_concat(const NodeImport *d) {
    give_node(d, APPLY_WITH(d->graph, "TensorListConcat", OF_TYPE(array_of(d)->type), list_of(d))->node);
}

static void build_split(const NodeImport *d) {
    give_node(
        d,
        APPLY(d->graph, "TensorListSplit", input_value(d, 1), int_scalar(d->graph, UNKNOWN), input_value(d, 2))->node);
}

static void build_size(const NodeImport *d) {
    give_node(d, list_length(d->graph, list_of(d))->node);
}

static void build_close(const NodeImport *d) {
    array_of(d);
}

static void build_none(const NodeImport *d) {
    give_node(d, empty_list(d->graph, TYPE_FLOAT32)->node);
}

static void build_some(const NodeImport *d) {
    if (input_count(d) != 1) {
        fail(d->arena, "gtape handles an Optional of one tensor, and this has %d", input_count(d));
    }
    Value x = input_value(d, 0);
    give_node(d, APPLY(d->graph, "TensorListPushBack", empty_list(d->graph, x->type), x)->node);
}

static void build_has_value(const NodeImport *d) {
    give_node(d, compared(d->graph, "Greater", list_length(d->graph, input_value(d, 0)), 0)->node);
}

static void build_get_value(const NodeImport *d) {
    const Attr *types = attrs_find(imported_attrs(d), "output_types");
    if (!types || types->kind != ATTR_TYPE || types->count != 1) {
        fail(d->arena, "gtape handles an Optional of one tensor, whose type the attribute 'output_types' must give");
    }
    Graph *g = d->graph;
    give_node(
        d,
        list_get(g, input_value(d, 0), int_scalar(g, 0), (DType)types->items->integer, int_scalar(g, UNKNOWN))->node);
}

#define OF_BOTH_VERSIONS(op, build, kind) \
    {op "V2", build, NULL, kind}, {       \
        op "V3", build, NULL, kind        \
    }

const Handler array_handlers[] = {
    {"TensorArrayV2", build_array_without_flow, NULL, OP_KIND_CONSTANT},
    {"TensorArrayV3", build_array, NULL, OP_KIND_CONSTANT},
    OF_BOTH_VERSIONS("TensorArrayRead", build_read, OP_KIND_DIFFERENTIABLE),
    OF_BOTH_VERSIONS("TensorArrayWrite", build_write, OP_KIND_DIFFERENTIABLE),
    OF_BOTH_VERSIONS("TensorArrayGather", build_gather, OP_KIND_DIFFERENTIABLE),
    OF_BOTH_VERSIONS("TensorArrayScatter", build_scatter, OP_KIND_DIFFERENTIABLE),
    OF_BOTH_VERSIONS("TensorArrayConcat", build_concat, OP_KIND_DIFFERENTIABLE),
    OF_BOTH_VERSIONS("TensorArraySplit", build_split, OP_KIND_DIFFERENTIABLE),
    OF_BOTH_VERSIONS("TensorArraySize", build_size, OP_KIND_CONSTANT),
    OF_BOTH_VERSIONS("TensorArrayClose", build_close, OP_KIND_CONSTANT),
    {"OptionalNone", build_none, NULL, OP_KIND_CONSTANT},
    {"OptionalFromValue", build_some},
    {"OptionalHasValue", build_has_value, NULL, OP_KIND_CONSTANT},
    {"OptionalGetValue", build_get_value},
    {0},
};
