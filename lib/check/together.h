/* Confirms the gradients by many sources along one line through all of them, so that a check's cost does not grow with
 * their number. */
#ifndef GTAPE_CHECK_TOGETHER_H
#define GTAPE_CHECK_TOGETHER_H

#include "check/differences.h"

typedef VECTOR(int) SourceList;

/* Sets the verdicts of the listed sources that it confirms, and takes those off the list. They must all be free.
 * Returns DIFFERS if the rest hold a fault, UNCLEAR if it cannot tell, and AGREES if there is no rest. */
Verdict confirm_together(Evaluation *e, SourceList *open, Verdict *verdicts);

/* Only asks whether they hold a fault, which takes fewer runs. */
bool differ_together(Evaluation *e, const SourceList *sources);

/* What confirm_together does, at a point close by, for a point that has kinks. */
Verdict confirm_together_nearby(const Evaluation *e, SourceList *open, Verdict *verdicts);

#endif
