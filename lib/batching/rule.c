#include "batching/rule.h"

#include "graph/pattern.h"
#include "ops/static_values.h"

static bool fits(const BatchRule *rule, const Node *n, const bool *differs) {
    return (!rule->ops || op_is(n, rule->ops)) && (!rule->applies || rule->applies(n, differs));
}

static const BatchRule *first_that_fits(const BatchRule *table, const Node *n, const bool *differs) {
    while (table->ops && !fits(table, n, differs)) {
        table++;
    }
    return table->ops ? table : NULL;
}

const BatchRule *batch_rule_for(const Node *n, const bool *differs) {
    static const BatchRule *const tables[] = {array_batch_rules,  query_batch_rules,  matrix_batch_rules,
                                              window_batch_rules, lookup_batch_rules, list_batch_rules};
    if (fits(&elementwise_batch_rule, n, differs)) {
        return &elementwise_batch_rule;
    }
    for (int i = 0; i < n->x_count; i++) {
        if (differs[i] && signature_needs_value(n, i)) {
            return first_that_fits(subscript_batch_rules, n, differs);
        }
    }
    const BatchRule *rule = NULL;
    for (int i = 0; i < LENGTH(tables) && !rule; i++) {
        rule = first_that_fits(tables[i], n, differs);
    }
    return rule;
}

bool has_known_ranks(const Node *n, const bool *differs) {
    bool are_known = true;
    for (int i = 0; i < n->x_count; i++) {
        are_known &= rank_of(n->x[i]) != UNKNOWN;
    }
    return are_known;
}

void apply_to(Graph *g, const BatchedOp *op, const Value *x, int count) {
    const Node *n = graph_add(g, op->node->op, op->node->attrs, x, count);
    for (int i = 0; i < n->y_count; i++) {
        op->y[i] = n->y[i];
    }
}

void apply_changed(Graph *g, const BatchedOp *op, int input, Value changed) {
    Value *x = CLONE_ARRAY(g->arena, Value, op->x, op->node->x_count);
    x[input] = changed;
    apply_to(g, op, x, op->node->x_count);
}

/* A loop adds to zeros without filling them, if it sees that they are one number broadcast. */
Value repeated_rows(Graph *g, Value x, Value count) {
    const Node *fill = value_made_by(x, "BroadcastTo");
    return APPLY(g, "BroadcastTo", fill && fill->x[0]->known ? fill->x[0] : x, JOIN(g, count, shape_of(g, x)));
}

Value stack_of(Graph *g, const BatchedOp *op, int input) {
    return op->differs[input] ? op->x[input] : repeated_rows(g, op->x[input], op->count);
}

Value sizes_of_stack(Graph *g, Value count, Value sizes) {
    return JOIN(g, cast(g, count, sizes->type), as_vector(g, sizes));
}

Value rank_of_rows(Graph *g, Value stack) {
    return rank_of(stack) == UNKNOWN ? plus(g, rank_value(g, stack), -1) : int_scalar(g, rank_of(stack) - 1);
}

Value with_row_rank(Graph *g, Value stack, Value rank) {
    if (rank->known && rank_of(stack) != UNKNOWN) {
        while (rank_of(stack) <= tensor_integer(rank->known, 0)) {
            stack = expand_dims(g, stack, 1);
        }
        return stack;
    }
    Value ones = APPLY(g, "Fill", as_vector(g, sub(g, rank, rank_of_rows(g, stack))), int_scalar(g, 1));
    return reshape(g, stack, JOIN(g, dims_of(g, stack, 0, 1), ones, dims_of(g, stack, 1, END)));
}

Value axis_moved(Graph *g, Value x, int from, int to) {
    if (from == to) {
        return x;
    }
    Ints order = {0};
    for (int axis = 0, other = 0; axis < rank_of(x); axis++) {
        other += other == from;
        ints_append(g->arena, &order, axis == to ? from : other++);
    }
    return transpose(g, x, int_vector(g, order.at, order.count));
}

Value axes_merged(Graph *g, Value x, int axis) {
    return reshape(g, x, JOIN(g, dims_of(g, x, 0, axis), span_of(g, x, axis, axis + 2), dims_of(g, x, axis + 2, END)));
}

Value axis_divided(Graph *g, Value x, int axis, Value count, Value rest) {
    return reshape(g, x, JOIN(g, dims_of(g, x, 0, axis), count, rest, dims_of(g, x, axis + 1, END)));
}

static Value wide_scalar(Graph *g, Value size) {
    return cast(g, as_scalar(g, size), TYPE_INT64);
}

Value ids_in_long_table(Graph *g, Value stack, Value count, Value length) {
    Value ids = cast(g, stack, TYPE_INT64);
    Value rows = wide_scalar(g, count);
    Value size = wide_scalar(g, length);
    Value starts = with_row_rank(g, mul(g, iota(g, rows), size), rank_of_rows(g, ids));
    Value shifted = where(g, APPLY(g, "Less", ids, size), add(g, ids, starts), larger(g, ids, mul(g, rows, size)));
    return where(g, compared(g, "Less", ids, 0), ids, shifted);
}

Value long_table_length(Graph *g, Value count, Value length) {
    return as_index(g, mul(g, wide_scalar(g, count), wide_scalar(g, length)));
}

Shape stack_shape(Arena *arena, Value count, const Shape *row) {
    Shape shape = row->rank == UNKNOWN ? UNKNOWN_SHAPE : shape_described_by(arena, count);
    shape_extend(arena, &shape, row, 0, row->rank);
    return shape;
}
