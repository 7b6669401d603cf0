/* The rules for ops that ask about a shape, or that check something. */
#include "batching/rule.h"
#include "ops/indexing.h"

static void batch_shape(Graph *g, const BatchedOp *op) {
    apply_to(g, op, op->x, 1);
    *op->y = rows_from(g, *op->y, INTS(g, 1));
}

static void batch_ensured_shape(Graph *g, const BatchedOp *op) {
    const Shape *row = attr_shape(g->arena, op->node, "shape");
    *op->y = shaped(g, op->x[0], stack_shape(g->arena, op->count, row), "a row");
}

/* The further inputs of an assertion only word its message, which shows none that differ. Only a check with a name is
 * written to an emitted graph. */
static void batch_check(Graph *g, const BatchedOp *op) {
    const Node *n = op->node;
    Values x = {0};
    PUSH(g->arena, &x, op->differs[0] ? reduced(g, "All", as_vector(g, op->x[0]), INTS(g, 0)) : op->x[0]);
    for (int i = 1; i < n->x_count; i++) {
        PUSH(g->arena, &x, op->x[i]);
    }
    graph_add(g, n->op, n->attrs, x.items, x.count)->name = n->name ? formatted(g->arena, "%s_rows", n->name) : NULL;
}

/* All rows have the shape of the first. */
static void batch_shape_check(Graph *g, const BatchedOp *op) {
    Value *x = CLONE_ARRAY(g->arena, Value, op->x, op->node->x_count);
    for (int i = 0; i < op->node->x_count; i++) {
        x[i] = op->differs[i] ? entry(g, x[i], 0) : x[i];
    }
    apply_to(g, op, x, op->node->x_count);
}

const BatchRule query_batch_rules[] = {
    {"Shape", batch_shape, .gives_shared = true},
    {"EnsureShape|PlaceholderWithDefault", batch_ensured_shape},
    {"Assert|_WarnUnless", batch_check},
    {"_CheckShapes", batch_shape_check},
    {0},
};
