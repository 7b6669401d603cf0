/* IsotonicRegression: the nearest non-increasing sequence along the last axis. Its memory is quadratic in the length of
 * that axis. */
#include "ops/families.h"

#include <math.h>

static Value running_sum(Graph *g, Value rows, bool is_exclusive) {
    return APPLY_WITH(g, "Cumsum", ATTRS(BOOL_ATTR("exclusive", is_exclusive)), rows, int_scalar(g, 1));
}

/* Numbers the segments of each row on which the result is constant. A segment begins at i if every run that ends at i -
 * 1 has a mean at least as large as every run that starts at i. */
static Value segment_numbers(Graph *g, Value rows) {
    Value positions = iota(g, extent(g, rows, 1));
    Value lengths = cast(g, plus(g, sub(g, positions, expand_dims(g, positions, 1)), 1), rows->type);
    Value totals =
        sub(g, expand_dims(g, running_sum(g, rows, false), 1), expand_dims(g, running_sum(g, rows, true), 2));
    Value means = divide(g, totals, lengths); /* [rows, first, last] */
    Value is_run = compared(g, "Greater", lengths, 0);
    Value least_ending = reduced(g, "Min", where(g, is_run, means, scalar_like(g, means, INFINITY)), INTS(g, 1));
    Value most_starting = reduced(g, "Max", where(g, is_run, means, scalar_like(g, means, -INFINITY)), INTS(g, 2));
    Value least_before = gather(g, least_ending, at_least(g, plus(g, positions, -1), 0), 1, 0);
    Value begins = both(g, compared(g, "Greater", positions, 0), APPLY(g, "GreaterEqual", least_before, most_starting));
    return running_sum(g, cast(g, begins, TYPE_INT32), false);
}

static void decompose_isotonic(Graph *g, const Node *n, Value *y) {
    Value x = n->x[0];
    const DType type = attr_type(g->arena, n, "output_dtype");
    if (!type_in(type, FLOATS) || rank_of(x) == 0) {
        fail(g->arena, "the input must have an axis, and output_dtype must be a float");
    }
    Value rows = reshape(g, cast(g, x, TYPE_FLOAT64), JOIN(g, span_of(g, x, 0, -1), dims_of(g, x, -1, END)));
    Value segments = segment_numbers(g, rows);
    Value bins = add(g, segments, expand_dims(g, mul(g, iota(g, extent(g, rows, 0)), extent(g, rows, 1)), 1));
    Value count = APPLY(g, "Size", rows);
    Value totals = APPLY(g, "UnsortedSegmentSum", rows, bins, count);
    Value lengths = APPLY(g, "UnsortedSegmentSum", filled_like(g, rows, 1), bins, count);
    y[0] = cast(g, reshape_like(g, gather(g, divide(g, totals, at_least(g, lengths, 1)), bins, 0, 0), x), type);
    y[1] = reshape_like(g, segments, x);
}

const Op isotonic_ops[] = {
    {"IsotonicRegression", "T", "output:output_dtype segments:int32", "output_dtype=float32", REALS,
     .decompose = decompose_isotonic},
    {0},
};
