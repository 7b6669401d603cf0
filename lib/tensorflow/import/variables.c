/* Variables become values: a read gives whatever was last assigned, in the order in which nodes are built. */
#include "tensorflow/import/importer.h"

#include "ops/formula.h"
#include "ops/statics.h"

const State **state_of(FrameInstance *instance) {
    for (FrameInstance *at = instance; at && at->target == instance->target; at = at->outer) {
        if (at->has_returned) {
            return &at->state;
        }
    }
    return &instance->target->state;
}

void assign_variable(const TfImporter *im, const State **state, const Variable *variable, Value value) {
    *state = CLONE(im->arena, State, (&(State){variable, value, *state}));
}

bool tf_importer_has_assigned(const TfImporter *im) {
    return im->root->target->state != NULL;
}

Value variable_value(TfImporter *im, const State *state, const Variable *variable) {
    for (; state; state = state->earlier) {
        if (state->variable == variable) {
            return without_fault(im, (TensorBinding){state->value, .fault = state->fault}).value;
        }
    }
    Value *initial = &im->initial_values[variable - im->model->variables.items];
    *initial = *initial ? *initial : initial_value(im, variable);
    return *initial;
}

static void build_variable(const NodeImport *d) {
    const Variable *variable = endpoint_variable(d->importer->model, (Endpoint){d->instance->scope, d->index, 0});
    if (!variable) {
        fail(d->arena, "gtape does not handle a variable that is made inside a function");
    }
    give(d, (TensorBinding){.variable = variable, .is_reference = !str_equal(d->def->op, "VarHandleOp")});
}

static const Variable *variable_input(const NodeImport *d) {
    const TensorBinding handle = input_binding(d, 0);
    if (!handle.variable) {
        fail(d->arena, "its first input is not one of the model's variables");
    }
    return handle.variable;
}

static Value current(const NodeImport *d) {
    return variable_value(d->importer, *state_of(d->instance), variable_input(d));
}

static void build_read(const NodeImport *d) {
    give_identity(d, (TensorBinding){current(d)});
}

static void build_shape(const NodeImport *d) {
    give_node(d, APPLY_WITH(d->graph, "Shape", imported_attrs(d), current(d))->node);
}

static void build_gather(const NodeImport *d) {
    const Attr *batch = attrs_find(imported_attrs(d), "batch_dims");
    const int batch_dims = batch && batch->count == 1 && batch->kind == ATTR_INT ? (int)batch->items->integer : 0;
    give_node(d, gather(d->graph, current(d), input_value(d, 1), 0, batch_dims)->node);
}

static Attrs index_policy(const NodeImport *d) {
    const Attr *policy = attrs_find(imported_attrs(d), "bad_indices_policy");
    return policy ? (Attrs){policy, 1} : NO_ATTRS;
}

static void build_gather_nd(const NodeImport *d) {
    give_node(d, APPLY_WITH(d->graph, "GatherNd", index_policy(d), current(d), input_value(d, 1))->node);
}

/* Only the init op can meet a variable that has no value yet. */
static void build_is_initialized(const NodeImport *d) {
    const Variable *variable = d->importer->is_loader ? variable_input(d) : NULL;
    bool has_value = !variable || variable->restoration.key;
    for (const State *state = *state_of(d->instance); state && !has_value; state = state->earlier) {
        has_value = state->variable == variable;
    }
    give_identity(d, (TensorBinding){scalar_of(d->graph, TYPE_BOOL, has_value)});
}

static void build_nothing(const NodeImport *d) {
}

/* `value`, with the derivative of `old`. */
static Value in_the_place_of(Graph *g, Value value, Value old) {
    Value zero = where_or_zero(g, APPLY(g, "IsFinite", old), sub(g, APPLY(g, "StopGradient", old), old));
    return sub(g, APPLY_WITH(g, "EnsureShape", ATTRS(SHAPE_ATTR("shape", old->shape)), value), zero);
}

/* As in TensorFlow, the gradient of a later read goes to the variable, and none to what was assigned.
 * `old` is NULL if the variable's earlier value is not to be read. */
static void store(const NodeImport *d, Value value, Value old) {
    const TensorBinding handle = input_binding(d, 0);
    const DType type =
        tf_importer_declared(d->importer, (Endpoint){d->importer->model->top, variable_input(d)->node, 0}).type;
    if (value->type != type) {
        fail(d->arena, "it assigns %s to a variable of %s", type_name(value->type), type_name(type));
    }
    value = APPLY(d->graph, "_Assigned", value);
    if (old && type_in(type, FLOATS) && shape_is_known(old->shape) && shape_compatible(value->shape, old->shape)) {
        value = in_the_place_of(d->graph, value, old);
    }
    assign_variable(d->importer, state_of(d->instance), handle.variable, value);
    if (handle.is_reference) {
        give(d, handle);
    }
}

static void build_assign(const NodeImport *d) {
    const Variable *variable = variable_input(d);
    const TfModel *model = d->importer->model;
    const bool is_initializer = d->instance->scope == model->top && d->index == variable->initializer;
    const bool has_start = (model->checkpoint && variable->restoration.key) ||
                           (variable->initializer != NO_NODE && !is_initializer) ||
                           cut_at(d->importer, (Endpoint){model->top, variable->node, 0});
    store(d, input_value(d, 1), variable->is_trainable && has_start && !d->importer->is_loader ? current(d) : NULL);
}

static void build_update(const NodeImport *d) {
    Value change = input_value(d, 1);
    require_shape(d->arena, change->shape, current(d)->shape, "the change");
    store(d, APPLY(d->graph, strstr(d->def->op, "Add") ? "AddV2" : "Sub", current(d), change), current(d));
}

static void build_slice_assign(const NodeImport *d) {
    Value updated = APPLY_WITH(d->graph, "TensorStridedSliceUpdate", imported_attrs(d), current(d), input_value(d, 1),
                               input_value(d, 2), input_value(d, 3), input_value(d, 4));
    store(d, updated, current(d));
}

/* The end of a scatter's name says how it combines the old and the new: "Add", "Update" and so on. */
static void build_scatter_nd(const NodeImport *d) {
    const char *op = formatted(d->arena, "TensorScatter%s", strstr(d->def->op, "Nd") + strlen("Nd"));
    store(d, APPLY_WITH(d->graph, op, index_policy(d), current(d), input_value(d, 1), input_value(d, 2)), current(d));
}

static void build_scatter(const NodeImport *d) {
    const char *how = strstr(d->def->op, "Scatter") + strlen("Scatter");
    Graph *g = d->graph;
    Value old = current(d);
    Value indices = input_value(d, 1);
    Value rows = APPLY(g, "BroadcastTo", input_value(d, 2), JOIN(g, shape_of(g, indices), dims_of(g, old, 1, END)));
    if (str_equal(how, "Mul") || str_equal(how, "Div")) {
        Value factors = APPLY(g, "UnsortedSegmentProd", rows, indices, size_along(g, old, int_scalar(g, 0)));
        store(d, APPLY(g, how, old, factors), old);
    } else {
        const char *op = formatted(d->arena, "TensorScatter%s", how);
        store(d, APPLY(g, op, old, expand_dims(g, indices, LAST_AXIS), rows), old);
    }
}

#define UPDATE(op, build) \
    { op, build, NULL, OP_KIND_CONSTANT }
#define OF_BOTH_KINDS(op, build) UPDATE(op, build), UPDATE("Resource" op, build)

const Handler variable_handlers[] = {
    UPDATE("Variable", build_variable),
    UPDATE("VariableV2", build_variable),
    UPDATE("VarHandleOp", build_variable),
    {"ReadVariableOp", build_read},
    {"ResourceGather", build_gather},
    {"ResourceGatherNd", build_gather_nd},
    UPDATE("VariableShape", build_shape),
    UPDATE("IsVariableInitialized", build_is_initialized),
    UPDATE("VarIsInitializedOp", build_is_initialized),
    UPDATE("DisableCopyOnRead", build_nothing),
    UPDATE("Assign", build_assign),
    UPDATE("AssignVariableOp", build_assign),
    UPDATE("AssignAdd", build_update),
    UPDATE("AssignSub", build_update),
    UPDATE("AssignAddVariableOp", build_update),
    UPDATE("AssignSubVariableOp", build_update),
    OF_BOTH_KINDS("StridedSliceAssign", build_slice_assign),
    OF_BOTH_KINDS("ScatterUpdate", build_scatter),
    OF_BOTH_KINDS("ScatterAdd", build_scatter),
    OF_BOTH_KINDS("ScatterSub", build_scatter),
    OF_BOTH_KINDS("ScatterMul", build_scatter),
    OF_BOTH_KINDS("ScatterDiv", build_scatter),
    OF_BOTH_KINDS("ScatterMin", build_scatter),
    OF_BOTH_KINDS("ScatterMax", build_scatter),
    OF_BOTH_KINDS("ScatterNdUpdate", build_scatter_nd),
    OF_BOTH_KINDS("ScatterNdAdd", build_scatter_nd),
    OF_BOTH_KINDS("ScatterNdSub", build_scatter_nd),
    OF_BOTH_KINDS("ScatterNdMin", build_scatter_nd),
    OF_BOTH_KINDS("ScatterNdMax", build_scatter_nd),
    {0},
};
