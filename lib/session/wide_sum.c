/* The batcher moves a sum inwards through linear ops, but never into a narrower type. So the last linear ops of the
 * backward pass are built again in 64 bits, up to the product that takes the sum in. */
#include "session/wide_sum.h"

#include "graph/pattern.h"
#include "ops/formula.h"

#define REARRANGING "Reshape|ExpandDims|Squeeze|Transpose|ReverseV2|EnsureShape|Slice|StridedSlice|ConcatV2|SplitV"
#define ADDING "Add|AddV2|Sub|Neg|SelectV2|Conj|Sum|BroadcastTo|Pad|StridedSliceGrad|GatherV2|UnsortedSegmentSum"
#define MULTIPLYING                                                                                       \
    "Mul|_MulOrZero|RealDiv|_DivOrZero|MatMul|BatchMatMulV2|Conv2DBackpropFilter|Conv3DBackpropFilterV2|" \
    "DepthwiseConv2dNativeBackpropFilter"

/* This bounds the recursion. What lies deeper is summed as it comes. */
enum { DEEPEST_TERM = 256 };

/* A loop cannot be built again in 64 bits. So a wide sum makes it keep a gradient for each row, which is cheap only up
 * to this many elements. */
enum { LARGEST_LOOP_STACK = 1024 };

typedef struct Widening {
    Graph *graph;
    Batcher *batcher;
    HashMap wide_by_value;
    bool meets_flow;
} Widening;

static Value in_64_bits(Graph *g, Value x) {
    return cast(g, x, type_in(x->type, COMPLEXES) ? TYPE_COMPLEX128 : TYPE_FLOAT64);
}

static bool is_linear(const Widening *w, const Node *n) {
    int varying = 0;
    for (int i = 0; i < n->x_count; i++) {
        varying += type_in(n->x[i]->type, TRAINABLE) && batcher_varies(w->batcher, n->x[i]);
    }
    return !op_is(n, MULTIPLYING) || varying == 1;
}

static Value wide_term(Widening *w, Value value, int depth);

static Value rebuilt(Widening *w, Value value, int depth) {
    Graph *g = w->graph;
    const Node *n = value->node;
    const bool goes_on = is_linear(w, n);
    Value *x = CLONE_ARRAY(g->arena, Value, n->x, n->x_count);
    for (int i = 0; i < n->x_count; i++) {
        if (type_in(x[i]->type, TRAINABLE)) {
            x[i] = goes_on ? wide_term(w, x[i], depth + 1) : in_64_bits(g, x[i]);
        }
    }
    const Origin *outer = set_origin(g->arena, n->origin);
    Value wide = op_is(n, "Cast")
                     ? x[0]
                     : graph_add(g, n->op, widened_attrs(g->arena, n->attrs), x, n->x_count)->y[value->index];
    set_origin(g->arena, outer);
    return shaped(g, wide, *value->shape, "a term");
}

static Value wide_term(Widening *w, Value value, int depth) {
    Value core = value_resolved(value);
    const Node *n = core->node;
    Value wide = hash_map_find(&w->wide_by_value, &core, sizeof(Value));
    if (wide) {
        return wide;
    }
    const bool is_row_gradient = is_backward(n) && batcher_varies(w->batcher, core);
    const bool only_rounds = op_is(n, "Cast") && type_in(n->x[0]->type, FLOATS) && type_in(core->type, FLOATS);
    const bool is_rebuilt = only_rounds || op_is(n, REARRANGING "|" ADDING "|" MULTIPLYING);
    w->meets_flow |= is_row_gradient && n->flow;
    wide =
        is_row_gradient && is_rebuilt && depth < DEEPEST_TERM ? rebuilt(w, core, depth) : in_64_bits(w->graph, value);
    hash_map_store(w->graph->arena, &w->wide_by_value, CLONE(w->graph->arena, Value, &core), sizeof(Value), wide);
    return wide;
}

Value wide_sum(Graph *g, Batcher *batcher, Value result) {
    if (!type_in(result->type, TRAINABLE) || fully_widened(result->type) == result->type) {
        return batcher_summed(batcher, in_64_bits(g, result));
    }
    Widening w = {g, batcher};
    Value wide = wide_term(&w, result, 0);
    const int64_t size = shape_count(result->shape);
    const bool stays_narrow =
        w.meets_flow && type_widened(result->type) == result->type && (size == UNKNOWN || size > LARGEST_LOOP_STACK);
    return batcher_summed(batcher, stays_narrow ? result : wide);
}

static const Node *scatter_behind(Value result) {
    while (value_made_by(result, "Reshape")) {
        result = value_made_by(result, "Reshape")->x[0];
    }
    const Node *n = value_made_by(result, "UnsortedSegmentSum");
    return n && is_backward(n) && shape_is_known(n->y[0]->shape) && shape_count(n->y[0]->shape) > 0 ? n : NULL;
}

SparseSum sparse_sum(Graph *g, Batcher *batcher, Value result) {
    const Node *scatter =
        type_in(result->type, FLOATS) && shape_is_known(result->shape) ? scatter_behind(result) : NULL;
    if (!scatter || !shape_is_known(scatter->x[1]->shape) || !batcher_varies(batcher, scatter->x[1])) {
        return (SparseSum){0};
    }
    const Shape *table = scatter->y[0]->shape;
    Value ids = cast(g, as_vector(g, batcher_stacked(batcher, scatter->x[1])), TYPE_INT64);
    require_all(g, compared(g, "Less", ids, (double)table->dims[0]), "an index is out of range");
    Value sizes = JOIN(g, shape_of(g, ids), INTS(g, shape_span(table, 1, table->rank)));
    return (SparseSum){reshape(g, batcher_stacked(batcher, scatter->x[0]), sizes), ids};
}
