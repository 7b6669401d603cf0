/* What a random step draws. */
#ifndef GTAPE_STEP_RANDOM_H
#define GTAPE_STEP_RANDOM_H

#include <stdint.h>

typedef enum {
    RANDOM_BITS,        /* uint32 or uint64 */
    RANDOM_UNIFORM,     /* floats in [0, 1) */
    RANDOM_NORMAL,      /* floats */
    RANDOM_TRUNCATED,   /* normal floats within two deviations */
    RANDOM_GAMMA,       /* float64 [..., n], for the n shape parameters that are the last input */
    RANDOM_PERMUTATION, /* the int64 numbers below the output's size, shuffled */
} Distribution;

/* With a key [1] and a counter [2] of uint64 as its first inputs, the step gives TensorFlow's stream for them. Without,
 * it makes both from `identity` and the context's seed and iteration. */
typedef struct RandomSpec {
    Distribution distribution;
    int fraction_bits; /* uniform floats are multiples of 2^-fraction_bits, so that narrowing never rounds one to 1 */
    uint64_t identity;
} RandomSpec;

#endif
