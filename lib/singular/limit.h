/* The limit of one number as a step shrinks to zero from both sides, by Richardson extrapolation. */
#ifndef GTAPE_SINGULAR_LIMIT_H
#define GTAPE_SINGULAR_LIMIT_H

#include <stdbool.h>

/* The steps are the rungs of a ladder, each this many times shorter than the one before. A power of two would repeat
 * the same rounding errors on every rung, and they would then pass for a pole. */
#define RUNG_RATIO 3.7
enum { RUNGS = 20, LADDER_SIDES = 2 };

/* One number on consecutive rungs, from the longest step on. A sample that could not be taken is NaN. */
typedef struct RungSamples {
    double sides[LADDER_SIDES][RUNGS];
    int count;
    /* A pole is only suspected until these are known: the samples on the ladder's last rung, which lies `rungs_left`
     * past the others, and the rounding noise on the last of the others. */
    bool can_confirm;
    double deepest[LADDER_SIDES];
    int rungs_left;
    double noise;
} RungSamples;

typedef enum {
    LIMIT_UNKNOWN, /* The samples are too noisy to tell, or the steps too long. */
    LIMIT_SUSPECT, /* They seem to diverge or to lie outside the domain, which is yet to be confirmed. */
    LIMIT_ABSENT,  /* None of them is finite. */
    LIMIT_FOUND,
    LIMIT_JUMPS,    /* The two sides have different limits: `value` plus and minus `error`. */
    LIMIT_DIVERGES, /* The samples grow as a power or a logarithm of the step does. */
} LimitKind;

typedef struct Limit {
    LimitKind kind;
    double value;
    double error;
    double size; /* This is the magnitude of the samples from which the value was found. */
} Limit;

/* A limit counts as found if its error is within `tolerance` of its size, or of `least_size` if that is larger. A side
 * with no finite sample lies outside the function's domain, and the other side then decides. */
Limit limit_of(const RungSamples *samples, double tolerance, double least_size);

bool limit_is_within(const Limit *limit, double tolerance, double least_size);

/* Whether two limits differ by more than their errors explain. */
bool limits_differ(const Limit *a, const Limit *b, double least_size);

#endif
