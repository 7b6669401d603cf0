/* Collects the results of the computations on many rows, by stacking them or by adding them up. */
#ifndef GTAPE_SESSION_ACCUMULATOR_H
#define GTAPE_SESSION_ACCUMULATOR_H

#include "io/sink.h"
#include "tensor/tensor.h"

typedef enum { ROWS_STACKED, ROWS_SUMMED, ROWS_AVERAGED } RowReduction;

typedef struct RowAccumulator RowAccumulator;

typedef struct RowDestination {
    RowReduction reduction;
    Sink *sink;  /* The results will be written here. */
    bool is_npy; /* They will be written as one NumPy array. */
} RowDestination;

/* What some consecutive rows give for one result. */
typedef struct RowsResult {
    /* It has the shape of one row. It holds the rows' sum in any type, or all their elements if they are stacked. */
    Tensor tensor;
    /* If these are set, the sum is zeros plus each row of `terms` at the row that its int64 id names, unless that is
     * negative. `tensor` then has no elements. */
    const Tensor *terms;
    const Tensor *ids;
} RowsResult;

/* `samples` give the name, the type and the shape that each result has for one row. Stacked results may be larger than
 * memory. So they go straight into a NumPy file if they can, and are otherwise spooled beside the sink. */
RowAccumulator *accumulator_new(Arena *arena, NamedTensors samples, int64_t rows, RowDestination destination);

/* Adds the results of `count` rows from `first` on. Row 0 starts afresh, so that all rows can be run again for timing.
 */
void accumulator_add(RowAccumulator *accumulator, const RowsResult *results, int64_t first, int64_t count);

/* Sets each result to its stack, sum or mean. It returns true if the sink has them already, and they then have no
 * elements. */
bool accumulator_finish(const RowAccumulator *accumulator, NamedTensors *results);

#endif
