#include "model/export.h"

#include "model/encode.h"
#include "model/model.h"

#include <ctype.h>

enum {
    /* The first GraphDef version in which everything that gtape writes has its present meaning. */
    OLDEST_PRODUCER = 27,
    /* Sizes and axes up to this many are written as constants, not as the nodes that they came from. */
    LITERAL_INTEGERS = 2 * MAX_RANK,
};

typedef struct Visit {
    Value substitute; /* written in the node's place */
    const char *name;
    int next_input;
    bool is_seen;
    bool is_result;
    bool is_guarded; /* waits for the assertions before it */
} Visit;

typedef struct Exporter {
    Graph *graph;
    Arena *arena;
    VECTOR(Visit) visits; /* by a node's id */
    Nodes order;
    Nodes checks;
    Table literals;
    Table names; /* each with the next number to try after it */
} Exporter;

static Visit *visit_of(Exporter *e, const Node *n) {
    while (e->visits.count < e->graph->nodes.count) {
        PUSH(e->arena, &e->visits, (Visit){0});
    }
    return &e->visits.items[n->id];
}

/* One node for each small constant of gtape's own making. */
static Value literal(Exporter *e, Value value) {
    const Tensor *tensor = value->known;
    Text key = {.arena = e->arena};
    text_print(&key, "%d%s", tensor->type, shape_text(e->arena, &tensor->shape));
    text_append(&key, tensor->data, tensor_bytes(tensor));
    Value found = table_find(&e->literals, key.data, key.size);
    if (!found) {
        blame(e->arena, value->node->origin);
        found = graph_constant(e->graph, tensor);
        table_store(e->arena, &e->literals, key.data, key.size, found);
    }
    return found;
}

static bool is_literal(Value value) {
    return !value->node->name && value->known && tensor_count(value->known) <= LITERAL_INTEGERS &&
           (type_in(value->type, INTEGERS | BOOLEANS) || (value->node->x_count == 0 && value->type != TYPE_STRING));
}

/* The value that is written for `value`. */
static Value written(Exporter *e, Value value) {
    for (;;) {
        Node *n = value->node;
        if (is_literal(value) && !visit_of(e, n)->is_result) {
            return literal(e, value);
        }
        if (!visit_of(e, n)->substitute && n->op->respell && !n->is_region) {
            blame(e->arena, n->origin);
            Value respelled = n->op->respell(e->graph, n);
            if (respelled && n->name) {
                respelled = APPLY(e->graph, "Identity", respelled);
                respelled->node->name = n->name;
            }
            visit_of(e, n)->substitute = respelled ? respelled : value;
        }
        Value substitute = visit_of(e, n)->substitute;
        if (!substitute || substitute == value) {
            return value;
        }
        value = substitute;
    }
}

/* Lists a node after all that it reads. */
static void collect(Exporter *e, Node *root) {
    Nodes path = {0};
    Node *next = root;
    do {
        if (next && !visit_of(e, next)->is_seen) {
            visit_of(e, next)->is_seen = true;
            PUSH(e->arena, &path, next);
        }
        Node *n = path.count ? path.items[path.count - 1] : NULL;
        next =
            n && visit_of(e, n)->next_input < n->x_count ? written(e, n->x[visit_of(e, n)->next_input++])->node : NULL;
        if (n && !next) {
            PUSH(e->arena, &e->order, path.items[--path.count]);
        }
    } while (path.count > 0);
}

static const char *claim_name(Exporter *e, const char *wanted) {
    char *base = formatted(e->arena, "%s", wanted);
    for (char *c = base; *c; c++) {
        *c = isalnum((uint8_t)*c) || strchr("_./->", *c) ? *c : '_';
    }
    const char *name = base;
    for (int *next = table_get(&e->names, base); table_get(&e->names, name);) {
        name = formatted(e->arena, "%s_%d", base, ++*next);
    }
    table_put(e->arena, &e->names, name, NEW(e->arena, int));
    return name;
}

static bool scope_is_used(const Exporter *e, const char *scope) {
    for (int i = 0; i < e->order.count; i++) {
        const char *name = e->order.items[i]->name;
        if (name && starts_with(name, scope) && strchr("/", name[strlen(scope)])) {
            return true;
        }
    }
    return false;
}

static const char *free_scope(const Exporter *e, const char *wanted) {
    const char *scope = wanted;
    for (int number = 1; scope_is_used(e, scope); number++) {
        scope = formatted(e->arena, "%s_%d", wanted, number);
    }
    return scope;
}

static void name_labelled(Exporter *e, const char *scope, const LabelledValues *values) {
    for (int i = 0; i < values->count; i++) {
        const char *name = claim_name(e, formatted(e->arena, "%s/%s", scope, values->items[i].label));
        visit_of(e, values->items[i].value->node)->name = name;
    }
}

static void name_nodes(Exporter *e, const Export *request, const LabelledValues *results) {
    for (int i = 0; i < e->order.count; i++) {
        const Node *n = e->order.items[i];
        if (n->name) {
            visit_of(e, n)->name = n->name;
            table_put(e->arena, &e->names, n->name, NEW(e->arena, int));
        }
    }
    const char *scope = free_scope(e, request->scope ? request->scope : "gradients");
    name_labelled(e, scope, results);
    name_labelled(e, free_scope(e, "grad_ys"), &request->upstream);
    for (int i = 0; i < e->order.count; i++) {
        const Node *n = e->order.items[i];
        /* TensorFlow's optimizer makes names under the user's nodes, and takes a namesake there for its own. */
        const char *home = n->origin ? formatted(e->arena, "%s/%s_grad", scope, n->origin->name) : scope;
        if (!visit_of(e, n)->name) {
            visit_of(e, n)->name = claim_name(e, formatted(e->arena, "%s/%s", home, n->op->name));
        }
    }
}

static Pb__Node *encode_node(Exporter *e, const Node *n) {
    Strings inputs = {0};
    for (int i = 0; i < n->x_count; i++) {
        Value x = written(e, n->x[i]);
        const char *name = visit_of(e, x->node)->name;
        PUSH(e->arena, &inputs, value_index(x) ? formatted(e->arena, "%s:%d", name, value_index(x)) : name);
    }
    for (int i = 0; visit_of(e, n)->is_guarded && i < e->checks.count && e->checks.items[i]->id < n->id; i++) {
        PUSH(e->arena, &inputs, formatted(e->arena, "^%s", visit_of(e, e->checks.items[i])->name));
    }
    Attrs attrs = signature_stored_attrs(e->arena, n);
    if (visit_of(e, n)->is_result) {
        attrs = attrs_changed(e->arena, attrs, ATTRS(BOOL_ATTR(RESULT_MARK, true)));
    }
    if (n->custom_gradient) {
        attrs = attrs_changed(e->arena, attrs, ATTRS(STRING_ATTR("_gradient_op_type", n->custom_gradient)));
    }
    Pb__Node *message = NEW_MESSAGE(e->arena, Pb__Node, pb__node__descriptor);
    message->name = (char *)visit_of(e, n)->name;
    message->op = (char *)n->op->name;
    message->input = (char **)inputs.items;
    message->n_input = inputs.count;
    encode_attrs(e->arena, message, attrs);
    return message;
}

static void collect_root(Exporter *e, Value root) {
    Node *n = written(e, root)->node;
    collect(e, n);
    visit_of(e, n)->is_guarded = n->x_count > 0;
}

const Pb__Graph *export_graph(const Export *request) {
    Graph *g = request->graph;
    Exporter e = {.graph = g, .arena = g->arena};
    const Origin *outer = blame(e.arena, NULL);
    LabelledValues results = {0};
    for (int i = 0; i < request->results.count; i++) {
        Value result = APPLY(g, "Identity", request->results.items[i].value);
        visit_of(&e, result->node)->is_result = true;
        PUSH(e.arena, &results, (Labelled){request->results.items[i].label, result});
    }
    for (int id = 0, count = g->nodes.count; id < count; id++) {
        if (g->nodes.items[id]->name && g->nodes.items[id]->op->flags & OP_CHECKS) {
            PUSH(e.arena, &e.checks, g->nodes.items[id]);
            collect(&e, g->nodes.items[id]);
        }
    }
    for (int i = 0; i < request->outputs.count; i++) {
        collect_root(&e, request->outputs.items[i]);
    }
    for (int i = 0; i < request->upstream.count; i++) {
        collect(&e, request->upstream.items[i].value->node);
    }
    for (int i = 0; i < results.count; i++) {
        collect_root(&e, results.items[i].value);
    }
    name_nodes(&e, request, &results);
    Pb__Graph *graph = NEW_MESSAGE(e.arena, Pb__Graph, pb__graph__descriptor);
    graph->versions = NEW_MESSAGE(e.arena, Pb__Versions, pb__versions__descriptor);
    graph->versions->producer = (int32_t)most(request->producer, OLDEST_PRODUCER);
    graph->n_node = e.order.count;
    graph->node = NEW_ARRAY(e.arena, Pb__Node *, e.order.count);
    for (int i = 0; i < e.order.count; i++) {
        graph->node[i] = encode_node(&e, e.order.items[i]);
    }
    blame(e.arena, outer);
    return graph;
}

typedef struct SinkBuffer {
    ProtobufCBuffer base;
    Sink *sink;
} SinkBuffer;

static void append_to_sink(ProtobufCBuffer *buffer, size_t size, const uint8_t *data) {
    sink_write(((SinkBuffer *)buffer)->sink, data, size);
}

void export_write(Arena *arena, Sink *sink, const Pb__Graph *graph) {
    const size_t size = pb__graph__get_packed_size(graph);
    if (size > MAX_MESSAGE_BYTES) {
        fail(arena, "the graph takes %s, and protobuf's limit is 2 GiB", byte_size_text(arena, (double)size));
    }
    SinkBuffer buffer = {{append_to_sink}, sink};
    pb__graph__pack_to_buffer(graph, &buffer.base);
}
