/* Follows a number that is not finite back to where it began. */
#ifndef GTAPE_CHECK_NUMERICS_H
#define GTAPE_CHECK_NUMERICS_H

#include "check/evaluator.h"

typedef enum { ONLY_NANS, INFINITIES_TOO } Unsoundness;

enum { NO_ELEMENT = -1 };

/* The number of the first such element in C order, or NO_ELEMENT. */
int64_t first_unsound(const Tensor *tensor, Unsoundness what);

bool any_unsound(const Tensor *const *tensors, int count, Unsoundness what);

typedef struct Beginning {
    const char *node;  /* This names the model's node, and is NULL if no node made the number. */
    const char *index; /* The number began at this index of that node's tensor. */
    const char *story; /* This tells the node, the pass, the index and the operands in words. */
} Beginning;

/* With ONLY_NANS a NaN is followed to the first node that made one, and not on to the infinities behind it. */
Beginning trace_unsound(const Evaluator *evaluator, Arena *arena, Value result, int64_t element, Unsoundness what);

#endif
