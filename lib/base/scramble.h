/* Cheap pseudo-random numbers, made by hashing a seed or a counter. */
#ifndef GTAPE_BASE_SCRAMBLE_H
#define GTAPE_BASE_SCRAMBLE_H

#include <stdint.h>

/* This is the mixing function of SplitMix64. */
static inline uint64_t scrambled(uint64_t bits) {
    bits += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

/* Turns random bits into a uniform number in [0, 1). */
static inline double unit_fraction(uint64_t bits) {
    return (double)(bits >> 11) * 0x1p-53;
}

#endif
