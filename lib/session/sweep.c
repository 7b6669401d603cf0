#include "session/sweep.h"

#include "autodiff/derivatives.h"
#include "ops/indexing.h"

Value row_standing_in(Graph *g, Value first_row) {
    return APPLY_WITH(g, "PlaceholderWithDefault", ATTRS(SHAPE_ATTR("shape", first_row->shape)), first_row);
}

Sweep sweep_new(Graph *g) {
    return (Sweep){g, row_standing_in(g, scalar_of(g, TYPE_INT64, 0))};
}

/* A batch has at least one row, so an empty tensor gets one that is dropped later. */
void sweep_over(Sweep *sweep, Value sizes) {
    Graph *g = sweep->graph;
    Value count = at_least(g, as_scalar(g, product_of(g, sizes)), 1);
    Value positions = iota(g, cast(g, count, TYPE_INT64));
    sweep->sizes = sizes;
    sweep->batcher = batcher_new(g, (Values){&sweep->position, 1, 1}, &positions);
}

Value sweep_matrix(const Sweep *sweep, Value row, DerivativeMode mode) {
    Graph *g = sweep->graph;
    Value stack = batcher_stacked(sweep->batcher, row);
    Value count = product_of(g, sweep->sizes);
    Value row_sizes = shape_is_known(row->shape) ? shape_of(g, row) : dims_of(g, stack, 1, END);
    if (!count->known || tensor_integer(count->known, 0) == 0) {
        stack = rows_before(g, stack, as_scalar(g, count));
    }
    if (mode == MODE_REVERSE) {
        return reshape(g, stack, JOIN(g, sweep->sizes, row_sizes));
    }
    Value columns = transpose(g, reshape(g, stack, JOIN(g, count, product_of(g, row_sizes))), INTS(g, 1, 0));
    return reshape(g, columns, JOIN(g, row_sizes, sweep->sizes));
}

/* A count that comes out of a branch has lost its shape. */
Value sweep_count(const Sweep *sweep, Value count) {
    return batcher_varies(sweep->batcher, count) ? batcher_summed(sweep->batcher, as_scalar(sweep->graph, count))
                                                 : count;
}

/* Under --ieee the NaNs that are asked for are those of reverse mode. */
bool prefers_forward_mode(const Tape *tape, int64_t output_size) {
    int64_t rows = 0;
    for (int i = 0; i < tape->sources.count && rows < output_size; i++) {
        const int64_t size = shape_count(tape->sources.items[i]->shape);
        if (size == UNKNOWN || size == 0 || !type_in(tape->sources.items[i]->type, FLOATS)) {
            return false;
        }
        rows += size;
    }
    return rows > 0 && rows < output_size && type_in(tape->targets.items[0]->type, FLOATS) && !tape->graph->is_ieee;
}

/* A loop may hide from the batcher that all rows have the shape of one tensor. */
static Value row_like(Graph *g, Value row, Value model) {
    return shape_is_known(row->shape) ? row : reshape(g, row, shape_of(g, model));
}

Value *reverse_row(const Tape *tape, Value position) {
    Value upstream = unit_like(tape->graph, tape->targets.items[0], position);
    Value *rows = derive_gradients(tape, &upstream, 1);
    for (int i = 0; i < tape->sources.count; i++) {
        rows[i] = row_like(tape->graph, rows[i], tape->sources.items[i]);
    }
    return rows;
}

/* A Jacobian has the type of its source, in either mode. */
Value forward_row(const Tape *tape, Value position) {
    Value source = tape->sources.items[0];
    Value tangent = unit_like(tape->graph, source, position);
    return cast(tape->graph, row_like(tape->graph, *derive_jvp(tape, &tangent), tape->targets.items[0]), source->type);
}

Value hessian_row(const Tape *tape, const Value *upstream, Value position) {
    Value tangent = unit_like(tape->graph, tape->sources.items[0], position);
    return row_like(tape->graph, *derive_hvp(tape, upstream, &tangent), tape->sources.items[0]);
}

Tape tape_by_source(const Tape *tape, int source) {
    Tape alone = *tape;
    alone.sources = (Values){&tape->sources.items[source], 1, 1};
    return alone;
}

Tape tape_duplicated(const Duplicate *d, const Tape *tape) {
    duplicate_keep(d, tape->targets);
    duplicate_keep(d, tape->sources);
    duplicate_keep(d, tape->held);
    duplicate_nodes(d);
    Tape copy = {d->graph, duplicate_values(d, tape->targets), duplicate_values(d, tape->sources),
                 duplicate_values(d, tape->held), tape->options};
    copy.options.singularities = NULL;
    return copy;
}
