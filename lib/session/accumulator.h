/* Collects the results of the computations on many rows, by stacking them or by adding them up. */
#ifndef GTAPE_SESSION_ACCUMULATOR_H
#define GTAPE_SESSION_ACCUMULATOR_H

#include "io/sink.h"
#include "tensor/tensor.h"

typedef enum { ROWS_STACKED, ROWS_SUMMED, ROWS_AVERAGED } RowReduction;

typedef struct RowAccumulator RowAccumulator;

/* `results` are those of any one row, and give the names, types and shapes. Stacked results may be larger than memory,
 * so they are spooled beside the file that they will be written to, which is `sink`. */
RowAccumulator *accumulator_new(Arena *arena, const NamedTensors *results, int64_t rows, RowReduction reduction,
                                Sink *sink);

/* Adds the results of one row. Row 0 starts the sums afresh, so that all rows can be run again for timing. */
void accumulator_add(RowAccumulator *accumulator, const NamedTensors *results, int64_t row);

/* Replaces each result with its stack, sum or mean. */
void accumulator_finish(const RowAccumulator *accumulator, NamedTensors *results);

#endif
