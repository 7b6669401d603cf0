/* The graph itself: its names, its versions and its library. */
#include "export/exporter.h"

#include "format/encode.h"

/* The first GraphDef version in which everything that gtape writes has its present meaning. */
enum { OLDEST_PRODUCER = 27 };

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

static Value collect_root(Exporter *e, Value root) {
    root = written(e, root);
    collect(e, root->node);
    visit_of(e, root->node)->is_guarded = root->node->x_count > 0;
    return root;
}

static bool answers_to(const Exporter *e, Value value, const char *label) {
    const char *name = value->node->name;
    return name &&
           (same(label, formatted(e->arena, "%s:%d", name, value->index)) || (value->index == 0 && same(label, name)));
}

/* Inputs and variables have the first claim on a name, and outputs the second. */
static void name_interface(Exporter *e, const Nodes *outputs) {
    for (int i = 0; i < e->order.count; i++) {
        const Node *n = e->order.items[i];
        if (n->name && n->op->flags & OP_IS_INPUT) {
            visit_of(e, n)->name = claim_name(e, n->name);
        }
    }
    for (int i = 0; i < outputs->count; i++) {
        if (!visit_of(e, outputs->items[i])->name) {
            visit_of(e, outputs->items[i])->name = claim_name(e, outputs->items[i]->name);
        }
    }
}

const Pb__Graph *export_graph(const Export *request) {
    Graph *g = request->graph;
    Functions library = {0};
    Exporter e = {request, g, g->arena, &library};
    const Origin *outer = blame(e.arena, NULL);
    LabelledValues results = {0};
    Nodes outputs = {0};
    for (int i = 0; i < request->results.count; i++) {
        Value result = APPLY(g, "Identity", request->results.items[i].value);
        visit_of(&e, result->node)->is_result = true;
        PUSH(e.arena, &results, (Labelled){request->results.items[i].label, result});
    }
    collect_checks(&e);
    for (const Labelled *output = request->outputs.items; output < request->outputs.items + request->outputs.count;
         output++) {
        Value value = output->value;
        if (!answers_to(&e, value, output->label)) {
            value = APPLY(g, "Identity", value);
            value->node->name = output->label;
        }
        PUSH(e.arena, &outputs, collect_root(&e, value)->node);
    }
    for (int i = 0; i < request->upstream.count; i++) {
        collect(&e, request->upstream.items[i].value->node);
    }
    for (int i = 0; i < results.count; i++) {
        collect_root(&e, results.items[i].value);
    }
    name_interface(&e, &outputs);
    e.scope = free_scope(&e, request->scope ? request->scope : "gradients");
    name_labelled(&e, e.scope, &results);
    name_labelled(&e, free_scope(&e, "grad_ys"), &request->upstream);

    Pb__Graph *graph = NEW_MESSAGE(e.arena, Pb__Graph, pb__graph__descriptor);
    graph->node = encode_nodes(&e, &graph->n_node);
    graph->versions = NEW_MESSAGE(e.arena, Pb__Versions, pb__versions__descriptor);
    graph->versions->producer = (int32_t)most(request->producer, OLDEST_PRODUCER);
    if (library.count > 0) {
        graph->library = NEW_MESSAGE(e.arena, Pb__Library, pb__library__descriptor);
        graph->library->function = library.items;
        graph->library->n_function = library.count;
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
