/* Encodes each collected node as a NodeDef message. */
#include "tensorflow/export/exporter.h"

#include "tensorflow/export/encode.h"
#include "tensorflow/read/model.h"

/* Returns the op's attributes, and the underscore attributes that are notes for TensorFlow's runtime or for gtape. */
static Attrs attrs_of(Exporter *e, Arena *arena, ExportEntry entry) {
    const Node *n = host_of(e, entry);
    Attrs attrs = entry.part == WHOLE ? signature_stored_attrs(arena, n) : pattern_of(e, n)->stored_attrs[entry.part];
    if (visit_of(e, n)->is_result) {
        attrs = attrs_changed(arena, attrs, ATTRS(BOOL_ATTR(RESULT_MARK, true)));
    }
    if (node_of(e, entry)->rule) {
        attrs = attrs_changed(arena, attrs, ATTRS(STRING_ATTR("_gradient_op_type", n->rule->name)));
    }
    if (e->request->colocates && n->origin && n->origin->pass == PASS_BACKWARD && !e->is_function &&
        hash_map_get(&e->names, n->origin->name)) {
        const AttrItem place = {.string = formatted(arena, "loc:@%s", n->origin->name)};
        attrs = attrs_changed(arena, attrs, ATTRS({"_class", ATTR_STRING, true, 1, &place}));
    }
    return attrs;
}

static Strings inputs_of(Exporter *e, Arena *arena, ExportEntry entry) {
    Strings inputs = {0};
    for (int i = 0; i < node_of(e, entry)->x_count; i++) {
        PUSH(arena, &inputs, reference_to(e, arena, written_input(e, entry, i)));
    }
    const bool is_guarded = visit_of(e, host_of(e, entry))->is_guarded;
    for (int i = 0; is_guarded && i < e->checks.count && e->checks.items[i]->id < entry.host; i++) {
        PUSH(arena, &inputs, formatted(arena, "^%s", name_of(e, arena, (ExportEntry){e->checks.items[i]->id, WHOLE})));
    }
    return inputs;
}

static Pb__Node *encode_node(Exporter *e, Arena *arena, ExportEntry entry) {
    const Node *n = node_of(e, entry);
    const Strings inputs = inputs_of(e, arena, entry);
    Pb__Node *message = NEW_MESSAGE(arena, Pb__Node, pb__node__descriptor);
    message->name = (char *)name_of(e, arena, entry);
    message->op = (char *)(n->op->stock_name ? n->op->stock_name : n->op->name);
    message->input = (char **)inputs.items;
    message->n_input = inputs.count;
    if (n->flow) {
        encode_flow(e, n, message);
    } else {
        encode_attrs(arena, message, attrs_of(e, arena, entry));
    }
    return message;
}

Pb__Node **encode_nodes(Exporter *e, Arena *arena, int first, int end, size_t *count) {
    Pb__Node **messages = NEW_ARRAY(arena, Pb__Node *, end - first);
    *count = 0;
    for (int at = first; at < end; at++) {
        if (!visit_of(e, host_of(e, e->order.items[at]))->is_parameter) {
            messages[(*count)++] = encode_node(e, arena, e->order.items[at]);
        }
    }
    return messages;
}
