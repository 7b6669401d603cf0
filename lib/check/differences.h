/* Holds a gradient against finite differences along a random direction, so that the cost does not grow with the
 * number of elements. */
#ifndef GTAPE_CHECK_DIFFERENCES_H
#define GTAPE_CHECK_DIFFERENCES_H

#include "check/rig.h"

typedef struct Tolerance {
    double relative;
    double absolute;
} Tolerance;

/* The gradient by `source` of the sum of the targets, each times its weights. */
typedef struct Question {
    const Rig *rig;
    Tolerance tolerance;
    Values targets;
    const Tensor *const *weights;
    Value source;
    const Tensor *place;  /* the source's value */
    Value gradient;       /* NULL if only `slopes` is known */
    const Tensor *slopes; /* its value */
} Question;

typedef enum { AGREES, DIFFERS, UNCLEAR } Verdict;

typedef struct Answer {
    Verdict verdict;
    int64_t element; /* where it differs, */
    double expected; /* what differences give there, */
    double got;      /* and what the gradient does */
} Answer;

Answer compare_with_differences(Arena *arena, const Question *question);

/* The same for somebody else's numbers, given that the question's own agree. At a kink, any slope between those on
 * its two sides will do. */
Answer compare_claim(Arena *arena, const Question *question, const Tensor *claim);

/* Whether a gradient is no larger than what rounding leaves of one that cancels. */
bool is_rounding_noise(Arena *arena, const Question *question, const Tensor *const *target_values);

#endif
