/* The random upstream gradients of a check. */
#ifndef GTAPE_CHECK_WEIGHTS_H
#define GTAPE_CHECK_WEIGHTS_H

#include "check/evaluation.h"

/* Computes the gradients under random weights; false if that cannot be done. An element of the outputs that moves far
 * less than the others gets a larger weight, so that its units do not matter. */
bool evaluate_under_random_weights(Evaluation *e);

/* Such weights, changed for each turn of a search: some turns have them large, and some on one output alone. */
const Tensor *const *searching_weights(const Evaluation *e, int turn);

/* An upstream gradient of this size shows a rule that clips it. */
#define LARGE_UPSTREAM 1e3

#endif
