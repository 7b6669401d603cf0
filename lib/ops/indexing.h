/* More words for decompositions and rules: those that work on indices, rows and segments. A row is a slice along the
 * first axis. Like the words of formula.h, they work whether or not shapes and ranks are known. */
#ifndef GTAPE_OPS_INDEXING_H
#define GTAPE_OPS_INDEXING_H

#include "ops/formula.h"

/* These fail at once if they can, and else when the graph runs. */
void require_sizes(Graph *g, Value x, Value sizes, const char *what);
void require_axes(Graph *g, Value axes, Value rank);

/* A count or an index in another type of integers. Where a cast would wrap, this fails. */
Value narrowed(Graph *g, Value count, DType type);

/* Whether 0 <= index < limit. */
Value is_index_below(Graph *g, Value index, Value limit);

/* Vectors and rows. */
Value row_count(Graph *g, Value x);                        /* a scalar */
Value product_of(Graph *g, Value sizes);                   /* a vector of one */
Value rows_before(Graph *g, Value x, Value end);           /* x[:end], as in Python */
Value rows_from(Graph *g, Value x, Value begin);           /* x[begin:] */
Value rows_or_zeros(Graph *g, Value table, Value indices); /* zeros for a negative index */
Value sums_before(Graph *g, Value x);                      /* for each row, the sum of those before it */

/* A matrix with a column of zeros added, which gives a lookup something to read where it has nothing to find. */
Value with_spare_column(Graph *g, Value matrix);

/* Row i becomes row i + distance, and `fill` takes the places left open. */
Value rows_shifted(Graph *g, Value x, int64_t distance, double fill);

/* How often 1 must be doubled to reach `size`, or to reach any size if that one is not known. */
int doublings_to(Value size);

/* A matrix with a row for each position along `axis`; and back, from any number of such rows. */
Value axis_as_rows(Graph *g, Value x, Value axis);
Value rows_as_axis(Graph *g, Value rows, Value model, Value axis);

/* Between int64 coordinates [..., rank] and positions [...] in C order, in a tensor of these sizes. */
Value positions_of(Graph *g, Value coordinates, Value sizes);
Value coordinates_of(Graph *g, Value positions, Value sizes);

/* The int64 positions at which a vector is true. */
Value true_positions(Graph *g, Value mask);

/* The int32 positions that sort a vector of numbers that are not negative. Equal ones keep their order. */
Value rising_order(Graph *g, Value keys);

/* The distinct numbers of such a vector in rising order, and the int32 place among them of each of its elements. */
typedef struct Ranking {
    Value distinct;
    Value places;
} Ranking;

Ranking ranking_of(Graph *g, Value keys);

/* For each element of a vector, the int32 position of the first one that equals it. A NaN equals only itself. */
Value first_occurrences(Graph *g, Value x);

/* `count` rows, each made of the slices of `data` that have its id. A negative id drops its slice, and an empty segment
 * is zero. `op` is UnsortedSegmentMax or UnsortedSegmentMin; unlike those, `segment_extreme` can give infinities. */
Value segment_sum(Graph *g, Value data, Value ids, Value count);
Value segment_mean(Graph *g, Value data, Value ids, Value count);
Value segment_extreme(Graph *g, const char *op, Value data, Value ids, Value count);

/* How many ids of a vector name each segment, in the type of `data` and shaped to broadcast against its rows. */
Value segment_sizes(Graph *g, Value data, Value ids, Value count);

/* `table`, with the rows that the vector `ids` names replaced. The last update of a row wins. */
Value rows_replaced(Graph *g, Value table, Value ids, Value updates);

#endif
