/* What a random step draws. */
#ifndef GTAPE_STEP_RANDOM_H
#define GTAPE_STEP_RANDOM_H

#include <stdint.h>

typedef enum {
    DRAW_BITS,        /* uint32 or uint64 */
    DRAW_UNIFORM,     /* floats in [0, 1) */
    DRAW_NORMAL,      /* floats */
    DRAW_TRUNCATED,   /* normal floats within two deviations */
    DRAW_GAMMA,       /* float64 [..., n], for the n shape parameters that are the last input */
    DRAW_PERMUTATION, /* the int64 numbers below the output's size, shuffled */
} Distribution;

/* With a key [1] and a counter [2] of uint64 as its first inputs, the step gives TensorFlow's stream for them. Without,
 * it makes both from `identity` and the context's seed and trip. */
typedef struct Draw {
    Distribution distribution;
    int fraction_bits; /* uniform floats are multiples of 2^-fraction_bits, so that narrowing never rounds one to 1 */
    uint64_t identity;
} Draw;

#endif
