/* Checks gradients, and finds the node at fault. */
#ifndef GTAPE_CHECK_CHECK_H
#define GTAPE_CHECK_CHECK_H

#include "check/evaluation.h"
#include "check/points.h"

typedef enum {
    NEEDS_FINITE = 1 << 0,
    NEEDS_NUMERIC = 1 << 1,
    NEEDS_NONZERO = 1 << 2,
    NEEDS_CONNECTED = 1 << 3
} Requirements;

/* The statuses stand from the best to the worst. */
typedef enum { STATUS_PASS, STATUS_UNDECIDED, STATUS_FAIL, STATUS_ERROR, STATUS_COUNT } Status;

typedef struct Finding {
    Status status;
    const char *reason; /* A pass has no reason, and the other texts may be NULL too. */
    const char *culprit;
    const char *index;
    bool has_numbers;
    double expected;
    double got;
    const char *drawn; /* This describes the inputs that were drawn for the point where it showed. */
} Finding;

/* Somebody's gradient: numbers, or a tensor of the graph. */
typedef struct Claim {
    const char *name; /* This names the source that it is a gradient by. */
    const Tensor *numbers;
    Value tensor;
} Claim;

typedef struct Claims {
    const Claim *each; /* There is one for each source. */
    DType precision;   /* The claims were computed in this type. */
    Values parameters; /* These are the graph's float inputs and variables. */
} Claims;

typedef struct Checker {
    Evaluator evaluator; /* It has the fed inputs. Its graph is in float64, and can hold stopped values. */
    UnfedInputs unfed;
    Tape tape;
    Tolerance tolerance;
    Requirements requirements;
    int order;
    const Value *upstream; /* There is one for each target. NULL asks for random ones. */
    const Claims *claims;  /* NULL asks for a check of the graph's own gradients. */
} Checker;

/* Whether some claim is numbers, which are the gradient at one point only. */
bool claims_numbers(const Checker *checker);

/* Returns a finding for each of the tape's sources. */
Finding *check_gradients(Arena *arena, const Checker *checker);

#endif
