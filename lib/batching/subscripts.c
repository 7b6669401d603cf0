/* The rules for a subscript whose indices differ between rows, as in x[i] or x[:, i, j], and for its gradient. The
 * indexed axes are moved to the front and merged, which makes it a lookup in a table. */
#include "batching/rule.h"
#include "ops/indexing.h"
#include "ops/static_values.h"

enum { BEGINS = 1, STRIDES = 3, UPSTREAM = 4 };

static bool is_gradient(const Node *n) {
    return n->x_count > UPSTREAM;
}

static int whole_rank(const Node *n) {
    return rank_of(is_gradient(n) ? n->y[0] : n->x[0]);
}

/* Returns a bit for each axis that an index picks from. */
static int64_t indexed_axes(const Node *n) {
    const int64_t entries = tensor_count(n->x[STRIDES]->known);
    return attr_int(n->graph->arena, n, "shrink_axis_mask") & ((INT64_C(1) << entries) - 1);
}

/* Each entry must be an index or take a whole axis, so that no bound can change the shape. */
static bool is_subscript(const Node *n, const bool *differs) {
    Arena *arena = n->graph->arena;
    if (!n->x[STRIDES]->known || whole_rank(n) == UNKNOWN || (is_gradient(n) && differs[0]) ||
        attr_int(arena, n, "ellipsis_mask") || attr_int(arena, n, "new_axis_mask")) {
        return false;
    }
    const int64_t plain = indexed_axes(n) | (attr_int(arena, n, "begin_mask") & attr_int(arena, n, "end_mask"));
    bool is_plain = indexed_axes(n) != 0;
    for (int i = 0; i < tensor_count(n->x[STRIDES]->known); i++) {
        is_plain &= plain >> i & 1 && tensor_integer(n->x[STRIDES]->known, i) == 1;
    }
    return is_plain;
}

typedef struct Subscript {
    Ints order;        /* These are the axes of a row, with the indexed ones first. */
    Value sizes;       /* These are their sizes, in that order. */
    Value length;      /* This vector holds the product of the indexed sizes. */
    Value entry_sizes; /* These are the other sizes. */
    Value ids;         /* Each row has one, which is `length` if an index is out of range. */
} Subscript;

static Subscript subscript_of(Graph *g, const BatchedOp *op, Value sizes) {
    const int64_t indexed = indexed_axes(op->node);
    Subscript s = {.ids = scalar_of(g, TYPE_INT64, 0)};
    Value begins = cast(g, with_rank(g, stack_of(g, op, BEGINS), 2, "the list of begins"), TYPE_INT64);
    Value is_inside = scalar_of(g, TYPE_BOOL, 1);
    for (int axis = 0; axis < whole_rank(op->node); axis++) {
        if (indexed >> axis & 1) {
            Value size = cast(g, entry(g, sizes, axis), TYPE_INT64);
            Value given = column_of(g, begins, axis);
            Value index = where(g, compared(g, "Less", given, 0), add(g, given, size), given);
            is_inside = both(g, is_inside, is_index_below(g, index, size));
            s.ids = add(g, mul(g, s.ids, size), index);
            ints_append(g->arena, &s.order, axis);
        }
    }
    Value index_count = INTS(g, s.order.count);
    for (int axis = 0; axis < whole_rank(op->node); axis++) {
        if (!(indexed >> axis & 1)) {
            ints_append(g->arena, &s.order, axis);
        }
    }
    s.sizes = gather(g, sizes, int_vector(g, s.order.at, s.order.count), 0, 0);
    s.length = product_of(g, rows_before(g, s.sizes, index_count));
    s.entry_sizes = rows_from(g, s.sizes, index_count);
    s.ids = where(g, is_inside, s.ids, cast(g, s.length, TYPE_INT64));
    return s;
}

/* Permutes the last axes of `x` by `order`, or by its inverse. */
static Value permuted(Graph *g, Value x, const Ints *order, bool is_inverse) {
    const int leading = rank_of(x) - order->count;
    Ints axes = {rank_of(x)};
    bool moves = false;
    for (int i = 0; i < order->count; i++) {
        axes.at[leading + (is_inverse ? order->at[i] : i)] = leading + (is_inverse ? i : order->at[i]);
        moves |= order->at[i] != i;
    }
    return moves ? transpose(g, x, int_vector(g, axes.at, axes.count)) : x;
}

static void batch_subscript(Graph *g, const BatchedOp *op) {
    const int leading = op->differs[0];
    const Subscript s = subscript_of(g, op, dims_of(g, op->x[0], leading, END));
    Value sizes = JOIN(g, dims_of(g, op->x[0], 0, leading), s.length, s.entry_sizes);
    *op->y = gather(g, reshape(g, permuted(g, op->x[0], &s.order, false), sizes), s.ids, leading, leading);
}

static Value upstream_rows(Graph *g, const BatchedOp *op, const Subscript *s) {
    return reshape(g, stack_of(g, op, UPSTREAM), JOIN(g, op->count, s->entry_sizes));
}

static void batch_gradient(Graph *g, const BatchedOp *op) {
    const Subscript s = subscript_of(g, op, as_index(g, op->x[0]));
    Value ids = ids_in_long_table(g, s.ids, op->count, s.length);
    Value tables = segment_sum(g, upstream_rows(g, op, &s), ids, long_table_length(g, op->count, s.length));
    *op->y = permuted(g, reshape(g, tables, JOIN(g, op->count, s.sizes)), &s.order, true);
}

static Value sum_gradient(Graph *g, const BatchedOp *op) {
    const Subscript s = subscript_of(g, op, as_index(g, op->x[0]));
    return permuted(g, reshape(g, segment_sum(g, upstream_rows(g, op, &s), s.ids, s.length), s.sizes), &s.order, true);
}

static bool is_gradient_of_subscript(const Node *n, const bool *differs) {
    return is_subscript(n, differs) && type_in(n->y[0]->type, NUMBERS);
}

const BatchRule subscript_batch_rules[] = {
    {"StridedSlice", batch_subscript, is_subscript},
    {"StridedSliceGrad", batch_gradient, is_gradient_of_subscript, sum_gradient},
    {0},
};
