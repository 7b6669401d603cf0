/* Checks gradients, and finds the node at fault. */
#ifndef GTAPE_CHECK_CHECK_H
#define GTAPE_CHECK_CHECK_H

#include "check/differences.h"
#include "tape/tape.h"

typedef enum {
    NEEDS_FINITE = 1 << 0,
    NEEDS_NUMERIC = 1 << 1,
    NEEDS_NONZERO = 1 << 2,
    NEEDS_CONNECTED = 1 << 3
} Requirements;

typedef enum { STATUS_PASS, STATUS_FAIL, STATUS_ERROR, STATUS_COUNT } Status;

typedef struct Finding {
    Status status;
    const char *reason; /* these may be NULL. A pass has a reason if it proves nothing */
    const char *culprit;
    const char *index;
    bool has_numbers;
    double expected;
    double got;
} Finding;

typedef struct Checker {
    Rig rig; /* its graph is in float64, and has holds */
    Tape tape;
    Tolerance tolerance;
    Requirements requirements;
    int order;
    const Value *upstream;       /* for each target; NULL for random ones */
    const Tensor *const *claims; /* for each source; NULL to check the graph's own gradients */
} Checker;

/* One for each of the tape's sources. */
Finding *check_gradients(Arena *arena, const Checker *checker);

#endif
