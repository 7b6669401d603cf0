/* The rule for ops that work element by element, on inputs that broadcast against each other. */
#include "batching/rule.h"
#include "graph/pattern.h"
#include "ops/families.h"
#include "ops/indexing.h"

/* TensorFlow's kernels broadcast over at most this many axes, once neighbours that broadcast alike are merged. */
enum { MOST_BROADCAST_AXES = 5 };

static bool is_elementwise(const Node *n, const bool *differs) {
    return n->op->infer == infer_broadcast || n->op->lower == lower_elementwise ||
           op_is(n, "Sign|Cast|_Narrowed|Real|PopulationCount|CheckNumerics|CheckNumericsV2|_Hold");
}

static Value highest_rank(Graph *g, const BatchedOp *op) {
    const int known = rank_of(op->node->y[0]);
    Value highest = int_scalar(g, max_i64(known, 0));
    for (int i = 0; i < op->node->x_count && known == UNKNOWN; i++) {
        highest = larger(g, highest, op->differs[i] ? rank_of_rows(g, op->x[i]) : rank_value(g, op->x[i]));
    }
    return highest;
}

/* Whether an input has the rank of the output, whatever that is. */
static bool has_highest_rank(const Node *n, int input) {
    const int rank = rank_of(n->x[input]);
    bool is_highest = true;
    for (int i = 0; i < n->x_count; i++) {
        const int other = n->x[i] == n->x[input] ? 0 : rank_of(n->x[i]);
        is_highest &= other == 0 || (other != UNKNOWN && other <= rank);
    }
    return is_highest;
}

/* The axis of the rows may be one too many, so each input is broadcast by itself. That is only a view in a plan. */
static void broadcast_one_by_one(Graph *g, const BatchedOp *op, Value *x) {
    const int count = op->node->x_count;
    Value sizes = shape_of(g, x[0]);
    for (int i = 1; i < count; i++) {
        sizes = APPLY(g, "BroadcastArgs", sizes, shape_of(g, x[i]));
    }
    for (int i = 0; i < count; i++) {
        if (rank_of(x[i]) != 0) {
            x[i] = APPLY(g, "BroadcastTo", x[i], op->differs[i] ? sizes : rows_from(g, sizes, INTS(g, 1)));
        }
    }
}

/* Shapes broadcast from the back, so a shared input needs no change. */
static void batch_elementwise(Graph *g, const BatchedOp *op) {
    const Node *n = op->node;
    Value *x = CLONE_ARRAY(g->arena, Value, op->x, n->x_count);
    for (int i = 0; i < n->x_count; i++) {
        if (op->differs[i] && !has_highest_rank(n, i)) {
            x[i] = with_row_rank(g, x[i], highest_rank(g, op));
        }
    }
    if (n->x_count > 1 && rank_of(n->y[0]) >= MOST_BROADCAST_AXES) {
        broadcast_one_by_one(g, op, x);
    }
    apply_to(g, op, x, n->x_count);
}

const BatchRule elementwise_batch_rule = {NULL, batch_elementwise, is_elementwise};
