/* Finds the nodes to write, and writes each. */
#include "export/exporter.h"

#include "format/encode.h"
#include "model/model.h"

#include <ctype.h>

/* Sizes and axes up to this many are written as constants, not as the nodes that they came from. */
enum { LITERAL_INTEGERS = 2 * MAX_RANK };

Visit *visit_of(Exporter *e, const Node *n) {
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

Value written(Exporter *e, Value value) {
    for (;;) {
        Node *n = value->node;
        if (is_literal(value) && !visit_of(e, n)->is_result) {
            return literal(e, value);
        }
        if (!visit_of(e, n)->substitute && n->op->respell) {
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

void collect(Exporter *e, Node *root) {
    Nodes path = {0};
    Node *next = root;
    do {
        if (next && !visit_of(e, next)->is_seen) {
            if (is_loop(next)) {
                flatten_loop(next);
            }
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

const char *claim_name(Exporter *e, const char *wanted) {
    char *base = formatted(e->arena, "%s", wanted);
    for (char *c = base; *c; c++) {
        *c = isalnum((uint8_t)*c) || strchr("_./->", *c) ? *c : '_';
    }
    if (!isalnum((uint8_t)*base) && *base != '.') {
        base = formatted(e->arena, "n%s", base);
    }
    const char *name = base;
    for (int *next = table_get(&e->names, base); table_get(&e->names, name);) {
        name = formatted(e->arena, "%s_%d", base, ++*next);
    }
    table_put(e->arena, &e->names, name, NEW(e->arena, int));
    return name;
}

void collect_checks(Exporter *e) {
    for (int id = 0, count = e->graph->nodes.count; id < count; id++) {
        Node *n = e->graph->nodes.items[id];
        if ((n->name || n->flow) && node_checks(n)) { /* one inside an expansion is its op's own business */
            PUSH(e->arena, &e->checks, n);
            collect(e, n);
        }
    }
}

const char *reference_to(Exporter *e, Value value) {
    value = written(e, value);
    const Node *n = value->node;
    const char *name = visit_of(e, n)->name;
    if (e->is_function && !visit_of(e, n)->is_parameter) {
        return n->flow ? formatted(e->arena, "%s:output:%d", name, value->index)
                       : formatted(e->arena, "%s:%s", name, signature_output_name(e->arena, n, value->index));
    }
    return value->index ? formatted(e->arena, "%s:%d", name, value->index) : name;
}

/* The attributes that are notes for TensorFlow's runtime or for gtape. */
static Attrs with_notes(Exporter *e, const Node *n, Attrs attrs) {
    if (visit_of(e, n)->is_result) {
        attrs = attrs_changed(e->arena, attrs, ATTRS(BOOL_ATTR(RESULT_MARK, true)));
    }
    if (n->rule) {
        attrs = attrs_changed(e->arena, attrs, ATTRS(STRING_ATTR("_gradient_op_type", n->rule->name)));
    }
    if (e->request->colocates && n->origin && n->origin->pass == PASS_BACKWARD && !e->is_function &&
        table_get(&e->names, n->origin->name)) {
        const AttrItem place = {.string = formatted(e->arena, "loc:@%s", n->origin->name)};
        attrs = attrs_changed(e->arena, attrs, ATTRS({"_class", ATTR_STRING, true, 1, &place}));
    }
    return attrs;
}

static Pb__Node *encode_node(Exporter *e, const Node *n) {
    Strings inputs = {0};
    for (int i = 0; i < n->x_count; i++) {
        PUSH(e->arena, &inputs, reference_to(e, n->x[i]));
    }
    for (int i = 0; visit_of(e, n)->is_guarded && i < e->checks.count && e->checks.items[i]->id < n->id; i++) {
        PUSH(e->arena, &inputs, formatted(e->arena, "^%s", visit_of(e, e->checks.items[i])->name));
    }
    Pb__Node *message = NEW_MESSAGE(e->arena, Pb__Node, pb__node__descriptor);
    message->name = (char *)visit_of(e, n)->name;
    message->op = (char *)(n->op->stock_name ? n->op->stock_name : n->op->name);
    message->input = (char **)inputs.items;
    message->n_input = inputs.count;
    if (n->flow) {
        encode_flow(e, n, message);
    } else {
        encode_attrs(e->arena, message, with_notes(e, n, signature_stored_attrs(e->arena, n)));
    }
    return message;
}

Pb__Node **encode_nodes(Exporter *e, size_t *count) {
    for (int i = 0; i < e->order.count; i++) {
        const Node *n = e->order.items[i];
        if (n->name && !visit_of(e, n)->name) {
            visit_of(e, n)->name = claim_name(e, n->name);
        }
    }
    for (int i = 0; i < e->order.count; i++) {
        const Node *n = e->order.items[i];
        /* TensorFlow's optimizer makes names under the user's nodes, and takes a namesake there for its own. */
        const char *home = n->origin ? formatted(e->arena, "%s/%s_grad", e->scope, n->origin->name) : e->scope;
        if (!visit_of(e, n)->name) {
            visit_of(e, n)->name =
                claim_name(e, formatted(e->arena, "%s/%s", home, n->op->name + (*n->op->name == '_')));
        }
    }
    Pb__Node **messages = NEW_ARRAY(e->arena, Pb__Node *, e->order.count);
    *count = 0;
    for (int i = 0; i < e->order.count; i++) {
        if (!visit_of(e, e->order.items[i])->is_parameter) {
            messages[(*count)++] = encode_node(e, e->order.items[i]);
        }
    }
    return messages;
}
