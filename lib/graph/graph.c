#include "graph/graph.h"

#include "base/text.h"

/* Folding anything larger would cost more than running it. */
enum { SMALL_TENSOR = 4096 };

Graph *graph_new(Arena *arena, const Catalog *catalog) {
    Graph *g = NEW(arena, Graph);
    *g = (Graph){.arena = arena, .catalog = catalog};
    return g;
}

static bool may_fold(const Graph *g, Value value) {
    const int64_t count = shape_count(value->shape);
    return count != UNKNOWN && type_in(value->type, g->folding == FOLD_INDICES ? INTEGERS | BOOLEANS : PLAIN_DATA) &&
           (g->folding == FOLD_ALL || count <= SMALL_TENSOR);
}

static bool is_foldable(const Graph *g, const Node *n) {
    bool foldable = n->op->lower && !(n->op->flags & (OP_CHECKS | OP_IS_INPUT | OP_IS_RANDOM));
    for (int i = 0; i < n->x_count && foldable; i++) {
        foldable = n->x[i]->known && may_fold(g, n->x[i]);
    }
    for (int i = 0; i < n->y_count && foldable; i++) {
        foldable = may_fold(g, n->y[i]);
    }
    return foldable;
}

static void fold(Graph *g, Node *n) {
    Lowering l = {.arena = arena_child(g->arena)};
    View *x = NEW_ARRAY(l.arena, View, n->x_count);
    View *y = NEW_ARRAY(l.arena, View, n->y_count);
    for (int i = 0; i < n->x_count; i++) {
        x[i] = lower_constant(&l, n->x[i]->known);
    }
    n->op->lower(&l, n, x, y);
    for (int i = 0; i < n->y_count; i++) {
        n->y[i]->known = tensor_new(g->arena, n->y[i]->type, n->y[i]->shape);
        lower_copy(&l, lower_constant(&l, n->y[i]->known), y[i]);
    }
    lowering_run(&l, g->catalog->folder);
    arena_free(l.arena);
}

/* Most outputs have the shape of an input, and can share it. */
static const Shape *keep_shape(Graph *g, const Node *n, const Shape *shape) {
    for (int i = 0; i < least(n->x_count, MAX_OPERANDS); i++) {
        if (shape_equal(n->x[i]->shape, shape)) {
            return n->x[i]->shape;
        }
    }
    shape_validate(g->arena, shape);
    return CLONE(g->arena, Shape, shape);
}

static void infer_outputs(Graph *g, Node *n) {
    Shape one;
    Shape *shapes = n->y_count > 1 ? NEW_ARRAY(g->arena, Shape, n->y_count) : &one;
    n->op->infer(g, n, shapes);
    for (int i = 0; i < n->y_count; i++) {
        Value y = n->y[i];
        y->type = signature_output_type(g->arena, n, i);
        y->known = n->op->evaluate ? n->op->evaluate(g, n, i) : NULL;
        y->shape = y->known ? &y->known->shape : keep_shape(g, n, &shapes[i]);
    }
    if (is_foldable(g, n)) {
        fold(g, n);
    }
}

Node *graph_add(Graph *g, const Op *op, Attrs attrs, const Value *x, int x_count) {
    Node *n = NEW(g->arena, Node);
    *n = (Node){.op = op,
                .origin = arena_context(g->arena)->origin,
                .attrs = attrs_copy(g->arena, attrs),
                .x = CLONE_ARRAY(g->arena, Value, x, x_count),
                .x_count = x_count};
    signature_check_inputs(g->arena, n);
    n->y_count = signature_output_count(g->arena, n);
    n->y = NEW_ARRAY(g->arena, Value, n->y_count);
    if (op->expand) {
        op->expand(g, n, n->y);
        n->is_region = !op->infer || n->y[0];
    }
    struct Output *outputs = NEW_ARRAY(g->arena, struct Output, n->y_count);
    for (int i = 0; i < n->y_count; i++) {
        Value inner = n->y[i];
        if (inner) {
            outputs[i] =
                (struct Output){.shape = inner->shape, .known = inner->known, .inner = inner, .type = inner->type};
        }
        outputs[i].node = n;
        outputs[i].id = g->value_count++;
        n->y[i] = &outputs[i];
    }
    if (!n->is_region) {
        infer_outputs(g, n);
    }
    n->id = g->nodes.count;
    PUSH(g->arena, &g->nodes, n);
    return n;
}

Node *graph_add_named(Graph *g, const char *op, Attrs attrs, const Value *x, int x_count) {
    const Op *found = table_get(&g->catalog->by_name, op);
    if (!found) {
        fail(g->arena, "gtape does not have the op %s", op);
    }
    return graph_add(g, found, attrs, x, x_count);
}

Value graph_constant(Graph *g, const Tensor *tensor) {
    return graph_add_named(g, "Const", ATTRS(TYPE_ATTR("dtype", tensor->type), TENSOR_ATTR("value", tensor)), NULL, 0)
        ->y[0];
}

Value graph_input(Graph *g, DType type, const Shape *shape) {
    const Attrs attrs = ATTRS(TYPE_ATTR("dtype", type), SHAPE_ATTR("shape", CLONE(g->arena, Shape, shape)));
    return graph_add_named(g, "Placeholder", attrs, NULL, 0)->y[0];
}

Value value_resolved(Value value) {
    while (value->inner) {
        value = value->inner;
    }
    return value;
}

const Node *value_made_by(Value value, const char *op) {
    const Node *n = value_resolved(value)->node;
    return same(n->op->name, op) ? n : NULL;
}
