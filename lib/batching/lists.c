/* The rules for list ops. The rows share a list's length and indices, and each element is a stack. */
#include "batching/rule.h"
#include "batching/spread.h"
#include "graph/pattern.h"
#include "ops/indexing.h"
#include "ops/list.h"

/* An index, a length or a shape that differs would give each row a list of its own. A shape of unknown rank may be the
 * scalar that stands for any shape. */
static bool has_shared_structure(const Node *n, const bool *differs) {
    const int element = op_is(n, "TensorListSetItem")                                      ? 2
                        : op_is(n, "TensorListPushBack|TensorListScatterIntoExistingList") ? 1
                                                                                           : 0;
    bool is_shared = true;
    for (int i = 1; i < n->x_count; i++) {
        is_shared &= i == element || is_list(n->x[i]) || (!differs[i] && rank_of(n->x[i]) != UNKNOWN);
    }
    return is_shared;
}

/* `levels` says how many lists less deep than the output the input is. */
static Value stacks_of(Graph *g, const BatchedOp *op, int input, int levels) {
    Variation like = op->variation;
    like.depth -= levels;
    return op->differs[input] ? op->x[input] : spread_over_rows(g, op->x[input], op->count, like);
}

static Value first_axes_swapped(Graph *g, Value x) {
    if (rank_of(x) != UNKNOWN) {
        return axis_moved(g, x, 0, 1);
    }
    return transpose(g, x, JOIN(g, INTS(g, 1, 0), rows_from(g, iota(g, rank_value(g, x)), INTS(g, 2))));
}

static void batch_as_it_is(Graph *g, const BatchedOp *op) {
    apply_to(g, op, op->x, op->node->x_count);
}

/* The last input is the shape of the elements. */
static void batch_read(Graph *g, const BatchedOp *op) {
    const int last = op->node->x_count - 1;
    const bool reads_list = attr_type(g->arena, op->node, "element_dtype") == TYPE_VARIANT;
    apply_changed(g, op, last, reads_list ? op->x[last] : element_sizes_of_stack(g, op->count, op->x[last]));
}

static void batch_read_many(Graph *g, const BatchedOp *op) {
    batch_read(g, op);
    *op->y = first_axes_swapped(g, *op->y);
}

static void batch_write(Graph *g, const BatchedOp *op) {
    const int last = op->node->x_count - 1;
    Value x[] = {stacks_of(g, op, 0, 0), op->x[1], NULL};
    x[last] = stacks_of(g, op, last, 1);
    apply_to(g, op, x, last + 1);
}

static void batch_from_tensor(Graph *g, const BatchedOp *op) {
    apply_to(g, op, VALUES(first_axes_swapped(g, op->x[0]), element_sizes_of_stack(g, op->count, op->x[1])));
}

static void batch_scatter(Graph *g, const BatchedOp *op) {
    apply_to(g, op, VALUES(stacks_of(g, op, 0, 0), first_axes_swapped(g, stack_of(g, op, 1)), op->x[2]));
}

static void batch_sum(Graph *g, const BatchedOp *op) {
    Value *x = NEW_ARRAY(g->arena, Value, op->node->x_count);
    for (int i = 0; i < op->node->x_count; i++) {
        x[i] = stacks_of(g, op, i, 0);
    }
    apply_to(g, op, x, op->node->x_count);
}

const BatchRule list_batch_rules[] = {
    {"TensorListLength", batch_as_it_is, .gives_shared = true},
    {"_ListZeros|TensorListResize", batch_as_it_is, has_shared_structure},
    {"TensorListGetItem|TensorListPopBack", batch_read, has_shared_structure},
    {"TensorListStack|TensorListGather", batch_read_many, has_shared_structure},
    {"TensorListSetItem|TensorListPushBack", batch_write, has_shared_structure},
    {"TensorListFromTensor", batch_from_tensor, has_shared_structure},
    {"TensorListScatterIntoExistingList", batch_scatter, has_shared_structure},
    {"_ListSum", batch_sum},
    {0},
};
