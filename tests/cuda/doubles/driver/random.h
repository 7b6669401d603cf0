/* The chance behind the order of streams, blocks and threads. */
#ifndef GTAPE_TESTS_CUDA_DOUBLES_DRIVER_RANDOM_H
#define GTAPE_TESTS_CUDA_DOUBLES_DRIVER_RANDOM_H

#include "tests/cuda/doubles/calls.h"

static inline uint64_t random_state(uint64_t counter) {
    return ((uint64_t)knob("DOUBLE_SEED", 0) << 32) + counter;
}

/* SplitMix64. */
static inline unsigned random_below(uint64_t *state, unsigned limit) {
    uint64_t bits = *state += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return (bits >> 32) * limit >> 32;
}

#endif
