/* The parameters of STEP_RANDOM. The GPU's kernels include this header too. */
#ifndef GTAPE_STEP_RANDOM_H
#define GTAPE_STEP_RANDOM_H

#include <stdint.h>

typedef enum {
    RANDOM_BITS,        /* Gives uint32 or uint64 of random bits. */
    RANDOM_UNIFORM,     /* Gives floats in [0, 1). */
    RANDOM_NORMAL,      /* Gives standard normal floats. */
    RANDOM_TRUNCATED,   /* Gives normal floats within two standard deviations. */
    RANDOM_GAMMA,       /* Gives float64 [..., n], for the n shape parameters that are the last input. */
    RANDOM_PERMUTATION, /* Gives the int64 numbers below the output's size, shuffled. */
} Distribution;

/* A stateless step has a uint64 key [1] and counter [2] as its first inputs, and gives TensorFlow's Philox stream for
 * them. A stateful step has neither, and derives both from `identity` and from the context's seed and iteration. */
typedef struct RandomSpec {
    Distribution distribution;
    /* Uniform floats are multiples of 2^-fraction_bits, so that a cast to a narrower type never rounds one up to 1. */
    int fraction_bits;
    uint64_t identity;
} RandomSpec;

#endif
