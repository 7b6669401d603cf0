/* The verdict of finite differences on the gradient by one source. */
#ifndef GTAPE_CHECK_COMPARE_H
#define GTAPE_CHECK_COMPARE_H

#include "check/differences.h"

typedef struct Answer {
    Verdict verdict;
    int64_t element; /* The gradient differs at this element. */
    double expected; /* This is what it should be there. */
    double got;      /* This is what it is. */
} Answer;

/* A fault counts where the function is smooth, or if it shows nearby too. So kinks, jumps and chaos do not fail. */
Answer compare_gradient(Evaluation *e, int source);

/* Judges a gradient that is known only at the point, such as a claim. */
Answer compare_at_point(const Question *q, int source);

/* What differences say of one real of a source. `expected` is set only if they differ. */
Answer compare_element(const Question *q, int source, int64_t real);

/* The real in which the gradients are furthest from those of gtape's own rules, among those that differ by more than
 * `relative` and by more than their noise. NO_ELEMENT if there is none. */
int64_t furthest_from_builtin(const Question *q, int source, double relative);

/* The evaluation at a point close by, where the kinks of this one are not; NULL if none can be computed. Each `attempt`
 * gives another. */
Evaluation *evaluate_nearby(Arena *arena, const Evaluation *e, const int *sources, int count, int attempt);

#endif
