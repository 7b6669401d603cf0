/* What the ops that compute a value say about its sign, without running them. */
#ifndef GTAPE_AUTODIFF_BOUNDS_H
#define GTAPE_AUTODIFF_BOUNDS_H

#include "autodiff/walk.h"

/* Each of these implies those before it. */
typedef enum {
    BOUND_NONE,
    BOUND_NONNEGATIVE,
    BOUND_FLAT, /* It is smooth, as a sum of squares is, so its slope is zero wherever it is zero. */
    BOUND_POSITIVE,
} Bound;

Bound lower_bound(Value x);

/* Whether a value comes closely after one of these ops, such as "Exp|Softmax", on a path that a gradient takes. */
bool comes_after(const Activity *activity, Value x, const char *ops);

#endif
