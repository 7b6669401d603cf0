/* Whether a gradient arrives at a source at all. */
#ifndef GTAPE_CHECK_NONZERO_H
#define GTAPE_CHECK_NONZERO_H

#include "check/evaluation.h"

/* Whether slopes by a source stand above rounding: that of the outputs, and with `noise` also their own. */
bool stands_above_rounding(const Evaluation *e, int source, const Tensor *slopes, const Noise *noise);

/* Whether the source is broadcast, and its copies get gradients that do so before they are summed. */
bool reaches_copies(const Evaluation *e, int source);

#endif
