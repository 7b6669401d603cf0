/* The verdict of finite differences on the gradient by one source. */
#ifndef GTAPE_CHECK_COMPARE_H
#define GTAPE_CHECK_COMPARE_H

#include "check/differences.h"

typedef struct Answer {
    Verdict verdict;
    int64_t element; /* where it differs, */
    double expected; /* what it should be there, */
    double got;      /* and what it is */
} Answer;

/* A fault counts where the function is smooth, or if it shows nearby too. So kinks, jumps and chaos do not fail. */
Answer compare_gradient(Evaluation *e, int source);

/* The same for slopes that are known only at the point. */
Answer compare_slopes(const Question *q, int source);

/* What differences say of one real of a source. `expected` is set only if they differ. */
Answer compare_element(const Question *q, int source, int64_t real);

/* The real in which the slopes are furthest from those of gtape's own rules, among those that differ by more than
 * `relative` and by more than their noise. NO_ELEMENT if there is none. */
int64_t furthest_from_builtin(const Question *q, int source, double relative);

/* The evaluation at a point close by, where the kinks of this one are not; NULL if none can be computed. Each `attempt`
 * gives another. */
Evaluation *evaluate_nearby(Arena *arena, const Evaluation *e, const int *sources, int count, int attempt);

#endif
