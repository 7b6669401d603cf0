#include "model/import.h"

#include "model/decode.h"
#include "ops/catalog.h"

/* Up to this GraphDef version, a placeholder's empty shape meant any shape. */
enum { LAST_VERSION_WITHOUT_SCALAR_PLACEHOLDERS = 21 };

typedef enum { UNSEEN, PENDING, BUILT, FAILED } Progress;

typedef struct Entry {
    Progress progress;
    size_t next_input;
    const Node *node;
    Values cuts;       /* by output; NULL where there is none */
    bool has_cut_name; /* a default has taken the node's name */
} Entry;

struct Importer {
    const Model *model;
    Graph *graph;
    bool widens;
    Entry *entries;
    VECTOR(int) pending; /* the path from the tensor asked for down to the node in hand */
};

Importer *importer_new(const Model *model, Graph *graph, bool widens) {
    Importer *im = NEW(graph->arena, Importer);
    *im = (Importer){model, graph, widens, NEW_ARRAY(graph->arena, Entry, model->node_count)};
    return im;
}

static const Origin *blame_node(const Importer *im, int node) {
    const Pb__Node *def = im->model->nodes[node];
    return blame(im->graph->arena, CLONE(im->graph->arena, Origin, (&(Origin){def->name, def->op, PASS_FORWARD})));
}

static Value cut_at(const Importer *im, Endpoint tensor) {
    const Values *cuts = &im->entries[tensor.node].cuts;
    const int output = (int)most(tensor.output, 0); /* a fed node counts as having run */
    return output < cuts->count ? cuts->items[output] : NULL;
}

static Value set_cut(Importer *im, Endpoint tensor, Value value) {
    Values *cuts = &im->entries[tensor.node].cuts;
    if (tensor.output >= MAX_OUTPUTS) {
        fail(im->graph->arena, "it has no output %d", tensor.output);
    }
    while (cuts->count <= tensor.output) {
        PUSH(im->graph->arena, cuts, NULL);
    }
    cuts->items[tensor.output] = value;
    return value;
}

Value importer_cut(Importer *im, Endpoint tensor, DType type, const Shape *shape) {
    const Origin *outer = blame_node(im, tensor.node);
    Value input = set_cut(im, tensor, graph_input(im->graph, type, shape));
    blame(im->graph->arena, outer);
    return input;
}

void importer_cut_to_default(Importer *im, Endpoint tensor, const Tensor *value, const Shape *shape) {
    Graph *g = im->graph;
    const Origin *outer = blame_node(im, tensor.node);
    const Attrs attrs = ATTRS(SHAPE_ATTR("shape", CLONE(g->arena, Shape, shape)));
    set_cut(im, tensor, APPLY_WITH(g, "PlaceholderWithDefault", attrs, graph_constant(g, value)));
    blame(g->arena, outer);
}

/* A default for "node" takes the name itself; those for "node:1" and on pass through an IdentityN that has it. */
static void name_cuts(Importer *im, int node) {
    Graph *g = im->graph;
    Entry *entry = &im->entries[node];
    Values *cuts = &entry->cuts;
    Node *named = cuts->items[cuts->count - 1]->node;
    if (entry->has_cut_name || named->x_count == 0) {
        return;
    }
    if (cuts->count > 1) {
        Value *inputs = NEW_ARRAY(g->arena, Value, cuts->count);
        for (int i = 0; i < cuts->count; i++) {
            inputs[i] =
                cuts->items[i] ? cuts->items[i] : graph_constant(g, tensor_new(g->arena, TYPE_FLOAT32, &SHAPE(0)));
        }
        named = graph_add_named(g, "IdentityN", NO_ATTRS, inputs, cuts->count);
        for (int i = 0; i < cuts->count; i++) {
            cuts->items[i] = cuts->items[i] ? named->y[i] : NULL;
        }
    }
    named->name = im->model->nodes[node]->name;
    entry->has_cut_name = true;
}

static Value built_value(Importer *im, Endpoint tensor) {
    Entry *entry = &im->entries[tensor.node];
    if (cut_at(im, tensor)) {
        name_cuts(im, tensor.node);
    }
    Value value = importer_peek(im, tensor);
    if (entry->has_cut_name && entry->node) {
        blame_node(im, tensor.node);
        fail(im->graph->arena, "an emitted graph cannot have some of its outputs fed and others computed");
    }
    if (!value) {
        fail(im->graph->arena, "there is no '%s:%d': that node has %d output%s", entry->node->name, tensor.output,
             entry->node->y_count, entry->node->y_count == 1 ? "" : "s");
    }
    return value;
}

static Attrs widened_attrs(Arena *arena, Attrs attrs) {
    attrs = attrs_copy(arena, attrs);
    for (const Attr *attr = attrs.items; attr < attrs.items + attrs.count; attr++) {
        for (AttrItem *item = (AttrItem *)attr->items; item < attr->items + attr->count; item++) {
            if (attr->kind == ATTR_TYPE && type_in((DType)item->integer, FLOATS)) {
                item->integer = TYPE_FLOAT64;
            } else if (attr->kind == ATTR_TENSOR && type_in(item->tensor->type, FLOATS)) {
                item->tensor = tensor_converted(arena, item->tensor, TYPE_FLOAT64, "the constant");
            }
        }
    }
    return attrs;
}

static Attrs node_attrs(const Importer *im, Arena *arena, const Pb__Node *def) {
    Attrs attrs = decode_attrs(arena, def);
    const Attr *shape = same(def->op, "Placeholder") ? attrs_find(attrs, "shape") : NULL;
    if (shape && im->model->producer <= LAST_VERSION_WITHOUT_SCALAR_PLACEHOLDERS &&
        attr_equal(shape, &SHAPE_ATTR("", &SCALAR_SHAPE))) {
        attrs = attrs_changed(arena, attrs, ATTRS(SHAPE_ATTR("shape", CLONE(arena, Shape, &UNKNOWN_SHAPE))));
    }
    return im->widens ? widened_attrs(arena, attrs) : attrs;
}

static void build_node(Importer *im, int index) {
    Arena *arena = im->graph->arena;
    const Pb__Node *def = im->model->nodes[index];
    blame_node(im, index);
    Node draft = {.op = catalog_find(im->model->catalog, def->op),
                  .attrs = node_attrs(im, arena, def),
                  .x = NEW_ARRAY(arena, Value, def->n_input)};
    for (size_t i = 0; i < def->n_input; i++) {
        const Endpoint input = model_lookup(im->model, def->input[i]);
        if (input.output != CONTROL) {
            draft.x[draft.x_count++] = built_value(im, input);
        }
    }
    signature_check_inputs(arena, &draft);
    Node *n = graph_add(im->graph, draft.op, signature_own_attrs(arena, &draft), draft.x, draft.x_count);
    const Pb__Attr *custom = node_attr(def, "_gradient_op_type");
    if (custom && custom->value_case == PB__ATTR__VALUE_S) {
        n->custom_gradient = substring(arena, (const char *)custom->s.data, custom->s.len);
    }
    n->name = def->name;
    im->entries[index].node = n;
}

/* Puts a tensor's node on the path, unless it needs no building. */
static void require(Importer *im, Endpoint tensor) {
    Arena *arena = im->graph->arena;
    Entry *entry = &im->entries[tensor.node];
    const char *op = im->model->nodes[tensor.node]->op;
    if (cut_at(im, tensor) || entry->progress == BUILT) {
        return;
    }
    if (entry->progress != UNSEEN || !catalog_find(im->model->catalog, op)) {
        blame_node(im, tensor.node);
        if (entry->progress == UNSEEN) {
            fail(arena, "gtape does not have the op %s; --feed the node's output to start after it", op);
        }
        fail(arena, entry->progress == PENDING ? "it depends on itself: the graph has a cycle" : "it cannot be built");
    }
    entry->progress = PENDING;
    PUSH(arena, &im->pending, tensor.node);
}

Value importer_value(Importer *im, Endpoint tensor) {
    Arena *arena = im->graph->arena;
    const Origin *outer = arena_context(arena)->origin;
    while (im->pending.count > 0) { /* left by a failure */
        im->entries[im->pending.items[--im->pending.count]].progress = FAILED;
    }
    require(im, tensor);
    while (im->pending.count > 0) {
        const int index = im->pending.items[im->pending.count - 1];
        Entry *entry = &im->entries[index];
        const Pb__Node *def = im->model->nodes[index];
        if (entry->next_input == def->n_input) {
            build_node(im, index);
            entry->progress = BUILT;
            im->pending.count--;
            continue;
        }
        const char *name = def->input[entry->next_input++];
        const Endpoint input = model_lookup(im->model, name);
        if (input.node == NO_NODE) {
            blame_node(im, index);
            fail(arena, "its input '%s' is not in %s", name, im->model->source);
        }
        require(im, input);
    }
    blame(arena, outer);
    return built_value(im, tensor);
}

typedef struct Trial {
    Importer *importer;
    Endpoint tensor;
    Value value;
} Trial;

static void try_import(void *argument) {
    Trial *trial = argument;
    trial->value = importer_value(trial->importer, trial->tensor);
}

Value importer_try(Importer *im, Endpoint tensor) {
    Trial trial = {im, tensor, NULL};
    attempt(arena_context(im->graph->arena), try_import, &trial);
    return trial.value;
}

Value importer_peek(const Importer *im, Endpoint tensor) {
    const Node *n = im->entries[tensor.node].node;
    return cut_at(im, tensor) ? cut_at(im, tensor) : n && tensor.output < n->y_count ? n->y[tensor.output] : NULL;
}

DType importer_expected_type(const Importer *im, Endpoint tensor) {
    Arena *arena = im->graph->arena;
    DType type = TYPE_NONE;
    for (int index = 0; index < im->model->node_count && !type; index++) {
        const Pb__Node *def = im->model->nodes[index];
        Node reader = {.op = catalog_find(im->model->catalog, def->op)};
        int position = -1;
        for (size_t i = 0; i < def->n_input && reader.op; i++) {
            const Endpoint input = model_lookup(im->model, def->input[i]);
            position = input.node == tensor.node && input.output == tensor.output ? reader.x_count : position;
            reader.x_count += input.output != CONTROL;
        }
        if (position >= 0) {
            reader.attrs = node_attrs(im, arena, def);
            type = signature_input_type(arena, &reader, position);
        }
    }
    return type;
}
