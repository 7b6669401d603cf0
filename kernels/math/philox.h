/* The Philox 4x32-10 generator (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3"), and TensorFlow's ways to
 * turn its words into floats. It is counter-based, so any part of a stream can be computed on its own. */
#ifndef GTAPE_KERNELS_MATH_PHILOX_H
#define GTAPE_KERNELS_MATH_PHILOX_H

#include <math.h>
#include <stdint.h>

enum { PHILOX_WORDS = 4 };

typedef struct Philox {
    uint64_t key;
    uint64_t low; /* the two halves of the counter */
    uint64_t high;
} Philox;

typedef struct PhiloxBlock {
    uint32_t words[PHILOX_WORDS];
} PhiloxBlock;

static inline Philox philox_skipped(Philox stream, uint64_t blocks) {
    stream.low += blocks;
    stream.high += stream.low < blocks;
    return stream;
}

static inline PhiloxBlock philox_block(Philox stream) {
    PhiloxBlock b = {
        {(uint32_t)stream.low, (uint32_t)(stream.low >> 32), (uint32_t)stream.high, (uint32_t)(stream.high >> 32)}};
#ifndef __CUDACC__
#pragma GCC unroll 10
#endif
    for (uint32_t round = 0; round < 10; round++) {
        const uint64_t first = UINT64_C(0xD2511F53) * b.words[0];
        const uint64_t second = UINT64_C(0xCD9E8D57) * b.words[2];
        b.words[0] = (uint32_t)(second >> 32) ^ b.words[1] ^ ((uint32_t)stream.key + round * 0x9E3779B9U);
        b.words[1] = (uint32_t)second;
        b.words[2] = (uint32_t)(first >> 32) ^ b.words[3] ^ ((uint32_t)(stream.key >> 32) + round * 0xBB67AE85U);
        b.words[3] = (uint32_t)first;
    }
    return b;
}

static inline uint64_t philox_long_word(const uint32_t *words) {
    return (uint64_t)words[1] << 32 | words[0];
}

/* Hashes a key and a counter into a new stream, so that similar seeds give unrelated streams. */
static inline Philox philox_scrambled(Philox stream) {
    const PhiloxBlock block = philox_block(stream);
    const Philox fresh = {philox_long_word(block.words), 0, philox_long_word(block.words + 2)};
    return fresh;
}

static inline float uniform_float(uint32_t word, int fraction_bits) {
    return (float)(word & ((1U << fraction_bits) - 1)) / (float)(1U << fraction_bits);
}

static inline double uniform_double(const uint32_t *words) {
    return (double)((uint64_t)(words[0] & 0xFFFFFU) << 32 | words[1]) * 0x1p-52;
}

/* Normal numbers come from the Box-Muller transform. TensorFlow uses this floor in both precisions to avoid log(0). */
#define SMALLEST_UNIFORM 1e-7

/* Turns two words into two normal floats. */
static inline void normal_floats(const uint32_t *words, float *pair) {
    const float radius = sqrtf(-2 * logf(fmaxf(uniform_float(words[0], 23), (float)SMALLEST_UNIFORM)));
    const float angle = (float)(2 * M_PI * uniform_float(words[1], 23));
    pair[0] = radius * sinf(angle);
    pair[1] = radius * cosf(angle);
}

/* Turns four words into two normal doubles. */
static inline void normal_doubles(const uint32_t *words, double *pair) {
    const double radius = sqrt(-2 * log(fmax(uniform_double(words), SMALLEST_UNIFORM)));
    const double angle = 2 * M_PI * uniform_double(words + 2);
    pair[0] = radius * sin(angle);
    pair[1] = radius * cos(angle);
}

#endif
