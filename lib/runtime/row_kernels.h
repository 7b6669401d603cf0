/* Runs single kernels on rows of runtime tensors, without a plan. Each is prepared once for its types and sizes. A
 * table is any dense tensor, seen as [rows, inner]. The ids are int32 or int64, and `inner` is not 0. */
#ifndef GTAPE_RUNTIME_ROW_KERNELS_H
#define GTAPE_RUNTIME_ROW_KERNELS_H

#include "runtime/runtime.h"

/* Some rows of a table. There is at least one id. */
typedef struct RowSet {
    RuntimeTensor *ids;
    RuntimeTensor *contents; /* This has a row for each id. */
} RowSet;

/* Fills the contents with table[ids]. They must be on the home side. */
void rows_gather(Runtime *runtime, RuntimeTensor *table, RowSet rows);

/* Changes a table on the home side in place, as STEP_PATCH does. The contents are first cast to its type. */
void rows_patch(Runtime *runtime, RuntimeTensor *table, RowSet rows, Reduction combiner);

/* Fills `to`, on the home side, with the elements of `from` in its own type. */
void rows_cast(Runtime *runtime, RuntimeTensor *to, RuntimeTensor *from);

#endif
