#ifndef GTAPE_TESTS_LIBRARY_TRIAL_H
#define GTAPE_TESTS_LIBRARY_TRIAL_H

#include "tests/support/trial.h"

/* One op, applied by name under nested tapes, against the subject's graph: outputs, gradients and second derivatives.
 * `constants` has an entry for each of the op's inputs, which is NULL where the subject feeds it. */
void check_through_library(const Subject *subject, const char *op, const char *attrs, const Tensors *constants);

#endif
