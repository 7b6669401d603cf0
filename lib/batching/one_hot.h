/* The rows of a Jacobian begin as one-hot tensors. These follow such rows through reshapes and elementwise products, so
 * that the first matmul can look up lines of its weights. */
#ifndef GTAPE_BATCHING_ONE_HOT_H
#define GTAPE_BATCHING_ONE_HOT_H

#include "batching/rule.h"

/* Rows of a known shape that are zero but for one element. Both fields are vectors with an entry for each row, and are
 * NULL for any other value. */
typedef struct OneHot {
    Value positions; /* These are flat, in int64, and always in range. */
    Value heights;
} OneHot;

/* In both, `inputs` has an entry for each input of the node. The first describes the node's output. */
OneHot one_hot_output(Graph *g, const BatchedOp *op, const OneHot *inputs);

/* Returns the stack of a matmul of one-hot rows and shared weights, or NULL if the node is no such matmul. */
Value one_hot_product(Graph *g, const BatchedOp *op, const OneHot *inputs);

#endif
