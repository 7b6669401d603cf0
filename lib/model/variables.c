#include "model/variables.h"

#include "format/decode.h"
#include "format/wire.h"

#define VALUE_ENDING "/.ATTRIBUTES/VARIABLE_VALUE"

/* Where a tensor comes from, looking out of functions and through Identity. Its scope is NULL if that is not clear. */
static Endpoint origin_of(const Model *model, Scope *scope, const char *name) {
    for (int hops = 0; hops < MAX_CALL_DEPTH; hops++) {
        const Edge edge = body_edge(model, scope->body, name);
        const Pb__Node *node = edge.node == ARGUMENT ? scope->parent->body->nodes[scope->call]
                               : edge.node >= 0      ? scope->body->nodes[edge.node]
                                                     : NULL;
        const int input = edge.node == ARGUMENT ? edge.output : 0;
        if (!node || edge.output == CONTROL) {
            break;
        }
        if ((edge.node != ARGUMENT && !same(node->op, "Identity")) || (size_t)input >= node->n_input) {
            return edge.node == ARGUMENT ? (Endpoint){0} : (Endpoint){scope, edge.node, edge.output};
        }
        name = node->input[input];
        scope = edge.node == ARGUMENT ? scope->parent : scope;
    }
    return (Endpoint){0};
}

/* One element of a constant of strings, or NULL. */
static const char *constant_string(const Model *model, Endpoint reader, size_t input, size_t index) {
    const Pb__Node *node = endpoint_node(reader);
    const Endpoint source = input < node->n_input ? origin_of(model, reader.scope, node->input[input]) : (Endpoint){0};
    const Pb__Attr *value = source.scope ? node_attr(endpoint_node(source), "value") : NULL;
    if (!value || value->value_case != PB__ATTR__VALUE_TENSOR || value->tensor->n_string_val == 0) {
        return NULL;
    }
    const ProtobufCBinaryData string =
        value->tensor->string_val[least((int64_t)index, (int64_t)value->tensor->n_string_val - 1)];
    return substring(model->arena, (const char *)string.data, string.len);
}

static void read_assignment(const Model *model, Scope *scope, int index) {
    const Pb__Node *node = scope->body->nodes[index];
    const Endpoint target = origin_of(model, scope, node->input[0]);
    const Endpoint value = origin_of(model, scope, node->input[1]);
    Variable *variable = target.scope ? endpoint_variable(model, target) : NULL;
    if (!variable || !value.scope) {
        return;
    }
    if (starts_with(endpoint_node(value)->op, "Restore")) {
        const char *slice =
            same(endpoint_node(value)->op, "Restore") ? NULL : constant_string(model, value, 2, value.output);
        variable->key = variable->key ? variable->key : constant_string(model, value, 1, value.output);
        variable->slice = slice ? slice : "";
    } else if (scope == model->top &&
               same(node->name, formatted(model->arena, "%s/Assign", endpoint_node(target)->name))) {
        variable->initializer = index;
    }
}

/* The saver's graph says under which key each variable is kept. In TensorFlow 2 it is a function. */
static void read_assignments(const Model *model, Scope *scope) {
    for (int i = 0; i < scope->body->node_count; i++) {
        const Pb__Node *node = scope->body->nodes[i];
        Body *callee = scope == model->top ? called_function(model, node) : NULL;
        if (callee) {
            read_assignments(model, scope_enter(model, scope, i, callee));
        } else if ((same(node->op, "Assign") || same(node->op, "AssignVariableOp")) && node->n_input >= 2) {
            read_assignment(model, scope, i);
        }
    }
}

static Variable *variable_named(const Model *model, const char *tensor) {
    const Edge edge = body_edge(model, model->top->body, tensor);
    return edge.node >= 0 ? model->variables_by_node[edge.node] : NULL;
}

static void mark_trainable(const Model *model, const Pb__Collection *collection) {
    for (size_t i = 0; collection->bytes_list && i < collection->bytes_list->n_value; i++) {
        const ProtobufCBinaryData bytes = collection->bytes_list->value[i];
        const Pb__VariableInfo *info =
            wire_unpack(model->arena, &pb__variable_info__descriptor, (Bytes){bytes.data, bytes.len}, model->source);
        if (variable_named(model, info->variable_name)) {
            variable_named(model, info->variable_name)->is_trainable = true;
        }
    }
    for (size_t i = 0; collection->node_list && i < collection->node_list->n_value; i++) {
        if (variable_named(model, collection->node_list->value[i])) {
            variable_named(model, collection->node_list->value[i])->is_trainable = true;
        }
    }
}

/* Where nothing says which variables are trainable, all are. */
static void read_collections(const Model *model) {
    bool is_told = false;
    for (size_t i = 0; model->meta && i < model->meta->n_collection_def; i++) {
        const Pb__MetaGraph__CollectionEntry *entry = model->meta->collection_def[i];
        is_told |= same(entry->key, "variables") || same(entry->key, "trainable_variables");
        if (same(entry->key, "trainable_variables") && entry->value) {
            mark_trainable(model, entry->value);
        }
    }
    for (int i = 0; i < model->variables.count; i++) {
        model->variables.items[i].is_trainable |= !is_told;
    }
}

static void mark_served(const Model *model) {
    const Body *body = model->top->body;
    bool *is_seen = NEW_ARRAY(model->arena, bool, body->node_count);
    Strings pending = {0};
    for (size_t i = 0; i < model->signature->n_outputs; i++) {
        PUSH(model->arena, &pending,
             model->signature->outputs[i]->value ? model->signature->outputs[i]->value->name : "");
    }
    while (pending.count > 0) {
        const int node = body_edge(model, body, pending.items[--pending.count]).node;
        for (size_t i = 0; node >= 0 && !is_seen[node] && i < body->nodes[node]->n_input; i++) {
            PUSH(model->arena, &pending, body->nodes[node]->input[i]);
        }
        if (node >= 0) {
            is_seen[node] = true;
        }
    }
    for (int i = 0; i < model->variables.count; i++) {
        model->variables.items[i].is_served = is_seen[model->variables.items[i].node];
    }
}

void find_variables(Model *model) {
    const Body *body = model->top->body;
    for (int i = 0; i < body->node_count; i++) {
        const char *op = body->nodes[i]->op;
        if (same(op, "VarHandleOp") || same(op, "VariableV2") || same(op, "Variable")) {
            PUSH(model->arena, &model->variables,
                 (Variable){i, body->nodes[i]->name, .slice = "", .initializer = NO_NODE, .object = -1});
        }
    }
    model->variables_by_node = NEW_ARRAY(model->arena, Variable *, body->node_count);
    for (int i = 0; i < model->variables.count; i++) {
        model->variables_by_node[model->variables.items[i].node] = &model->variables.items[i];
    }
    if (model->variables.count > 0) {
        read_assignments(model, model->top);
        read_collections(model);
    }
    if (model->variables.count > 0 && model->signature) {
        mark_served(model);
    }
}

static void read_objects(const Model *model) {
    const Pb__ObjectGraph *objects = model->meta ? model->meta->object_graph_def : NULL;
    const Strings keys = objects && model->checkpoint ? checkpoint_object_keys(model->checkpoint) : (Strings){0};
    Table by_key = {0};
    for (int i = 0; i < model->variables.count; i++) {
        table_put(model->arena, &by_key, model->variables.items[i].key, &model->variables.items[i]);
    }
    for (int i = 0; i < keys.count && (size_t)i < objects->n_nodes; i++) {
        const Pb__ObjectGraph__Variable *saved = objects->nodes[i]->variable;
        Variable *variable = saved && keys.items[i] ? table_get(&by_key, keys.items[i]) : NULL;
        if (variable) {
            variable->object = i;
            variable->is_trainable = saved->trainable;
            variable->name = *saved->name ? saved->name : variable->name;
        }
    }
}

void name_variables(Model *model) {
    Variable *const end = model->variables.items + model->variables.count;
    for (Variable *v = model->variables.items; v < end; v++) {
        v->key = v->key ? v->key : v->name;
        v->path = *v->slice
                      ? v->name
                      : substring(model->arena, v->key,
                                  strlen(v->key) - (glob_matches("*" VALUE_ENDING, v->key) ? strlen(VALUE_ENDING) : 0));
    }
    read_objects(model);
    /* A name goes to the one variable that has it, or to the one of those that the signature takes. */
    Table counts = {0};
    for (const Variable *v = model->variables.items; v < end; v++) {
        if (!table_get(&counts, v->name)) {
            table_put(model->arena, &counts, v->name, NEW_ARRAY(model->arena, int, 2));
        }
        ((int *)table_get(&counts, v->name))[v->is_served]++;
    }
    for (Variable *v = model->variables.items; v < end; v++) {
        const int *namesakes = table_get(&counts, v->name);
        v->label = namesakes[true] + (v->is_served ? 0 : namesakes[false]) == 1 ? v->name : v->path;
    }
}
