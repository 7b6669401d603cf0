/* The rules for ops that rearrange, slice, join, reduce or scan a tensor along axes that the graph names. */
#include "batching/rule.h"
#include "ops/indexing.h"
#include "ops/static_values.h"

/* Returns the axes of a stack for those of a row, of the rank `rank`. One that a row lacks must not become the axis of
 * the rows, so it stays out of range. */
static Value shifted_axes(Graph *g, Value axes, Value rank) {
    Value given = as_index(g, axes);
    if (given->known && rank->known) {
        Tensor *shifted = tensor_copy(g->arena, given->known);
        for (int64_t i = 0; i < tensor_count(shifted); i++) {
            const int axis = axis_within(g->arena, tensor_integer(shifted, i), (int)tensor_integer(rank->known, 0));
            tensor_set(shifted, i, (Number){axis + 1, 0});
        }
        return graph_constant(g, shifted);
    }
    Value from_front = where(g, compared(g, "Less", given, 0), add(g, given, rank), given);
    return plus(g, where(g, compared(g, "Less", from_front, 0), rank, from_front), 1);
}

/* The last input names the axes. */
static void batch_along_axes(Graph *g, const BatchedOp *op) {
    const int last = op->node->x_count - 1;
    apply_changed(g, op, last, shifted_axes(g, op->x[last], rank_of_rows(g, op->x[0])));
}

static void batch_concat(Graph *g, const BatchedOp *op) {
    const int parts = op->node->x_count - 1;
    Value *x = NEW_ARRAY(g->arena, Value, parts);
    for (int i = 0; i < parts; i++) {
        x[i] = stack_of(g, op, i);
    }
    *op->y = concat(g, x, parts, shifted_axes(g, op->x[parts], rank_of_rows(g, x[0])));
}

static void batch_reshape(Graph *g, const BatchedOp *op) {
    apply_changed(g, op, 1, sizes_of_stack(g, op->count, op->x[1]));
}

static void batch_expand_dims(Graph *g, const BatchedOp *op) {
    apply_changed(g, op, 1, shifted_axes(g, op->x[1], rank_value(g, op->x[0])));
}

static bool knows_what_it_squeezes(const Node *n, const bool *differs) {
    return rank_of(n->y[0]) != UNKNOWN;
}

/* A Squeeze that lists no axes would also drop that of a single row. */
static void batch_squeeze(Graph *g, const BatchedOp *op) {
    const Node *n = op->node;
    Ints axes = attr_ints(g->arena, n, "squeeze_dims");
    for (int i = 0; i < axes.count; i++) {
        axes.at[i] = axis_within(g->arena, axes.at[i], rank_of(n->x[0])) + 1;
    }
    *op->y = axes.count ? APPLY_WITH(g, "Squeeze", ATTRS(ints_attr(g->arena, "squeeze_dims", &axes)), op->x[0])
                        : reshape(g, op->x[0], JOIN(g, op->count, shape_of(g, n->y[0])));
}

/* Returns the vector `rest` behind one more number. */
static Value preceded(Graph *g, int64_t first, Value rest) {
    return JOIN(g, cast(g, INTS(g, first), rest->type), rest);
}

static void batch_transpose(Graph *g, const BatchedOp *op) {
    apply_changed(g, op, 1, preceded(g, 0, shifted_axes(g, op->x[1], rank_of_rows(g, op->x[0]))));
}

static void batch_broadcast(Graph *g, const BatchedOp *op) {
    Value sizes = as_vector(g, op->x[1]);
    apply_to(g, op, VALUES(with_row_rank(g, op->x[0], row_count(g, sizes)), sizes_of_stack(g, op->count, sizes)));
}

static void batch_slice(Graph *g, const BatchedOp *op) {
    apply_to(g, op, VALUES(op->x[0], preceded(g, 0, op->x[1]), sizes_of_stack(g, op->count, op->x[2])));
}

static void batch_pad(Graph *g, const BatchedOp *op) {
    Value no_margins = cast(g, expand_dims(g, INTS(g, 0, 0), 0), op->x[1]->type);
    apply_changed(g, op, 1, JOIN(g, no_margins, op->x[1]));
}

static int64_t shifted_mask(Graph *g, const Node *n, const char *name) {
    return (attr_int(g->arena, n, name) & INT32_MAX / 2) << 1;
}

#define SHIFTED_MASK(name, first_bit) INT_ATTR(name, shifted_mask(g, n, name) | (first_bit))

/* The slice gains a first entry, which takes all rows. Inputs 1 to 3 are its begins, ends and strides. */
static void batch_strided(Graph *g, const BatchedOp *op) {
    const Node *n = op->node;
    const Attrs masks =
        ATTRS(SHIFTED_MASK("begin_mask", 1), SHIFTED_MASK("end_mask", 1), SHIFTED_MASK("ellipsis_mask", 0),
              SHIFTED_MASK("new_axis_mask", 0), SHIFTED_MASK("shrink_axis_mask", 0));
    const Value x[] = {signature_needs_value(n, 0) ? sizes_of_stack(g, op->count, op->x[0]) : stack_of(g, op, 0),
                       preceded(g, 0, op->x[1]), preceded(g, 0, op->x[2]), preceded(g, 1, op->x[3]),
                       n->x_count > 4 ? stack_of(g, op, 4) : NULL};
    *op->y = graph_add(g, n->op, masks, x, n->x_count)->y[0];
}

const BatchRule array_batch_rules[] = {
    {"Sum|Prod|Max|Min|Any|All|Cumsum|Cumprod|ReverseV2|SplitV", batch_along_axes},
    {"ConcatV2", batch_concat},
    {"Reshape", batch_reshape},
    {"ExpandDims", batch_expand_dims},
    {"Squeeze", batch_squeeze, knows_what_it_squeezes},
    {"Transpose", batch_transpose},
    {"BroadcastTo", batch_broadcast},
    {"Slice", batch_slice},
    {"Pad", batch_pad},
    {"StridedSlice|StridedSliceGrad|_SliceReplaced", batch_strided},
    {0},
};
