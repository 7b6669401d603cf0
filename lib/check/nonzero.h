/* Whether a gradient arrives at a source at all. */
#ifndef GTAPE_CHECK_NONZERO_H
#define GTAPE_CHECK_NONZERO_H

#include "check/evaluation.h"

/* Whether any of the gradients by a source stands above the rounding noise of the evaluation's own. */
bool stands_above_noise(Evaluation *e, int source, const Tensor *slopes);

/* Whether the source is broadcast, and its copies get gradients that do so before they are summed. */
bool reaches_copies(const Evaluation *e, int source);

#endif
