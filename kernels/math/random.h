/* The values of a random step, on both devices. Each group of elements has its own place in the Philox stream, so the
 * results do not depend on the number of threads. */
#ifndef GTAPE_KERNELS_MATH_RANDOM_H
#define GTAPE_KERNELS_MATH_RANDOM_H

#include "kernels/math/random_gamma.h"
#include "step/random.h"

/* A group is the elements that one Philox block yields: four of 32 bits, or two of 64. */
typedef union RandomGroup {
    PhiloxBlock block;
    uint64_t long_words[2];
    float floats[4];
    double doubles[2];
} RandomGroup;

typedef struct RandomSource {
    Philox stream;
    Distribution distribution;
    int fraction_bits;
    bool is_wide; /* elements have 64 bits */
} RandomSource;

static inline RandomGroup group_of_bits(const RandomSource *source, PhiloxBlock block) {
    RandomGroup group = {block};
    if (source->is_wide) {
        group.long_words[0] = philox_long_word(block.words);
        group.long_words[1] = philox_long_word(block.words + 2);
    }
    return group;
}

static inline RandomGroup uniform_group(const RandomSource *source, PhiloxBlock block) {
    RandomGroup group;
    if (source->is_wide) {
        group.doubles[0] = uniform_double(block.words);
        group.doubles[1] = uniform_double(block.words + 2);
        return group;
    }
    for (int i = 0; i < PHILOX_WORDS; i++) {
        group.floats[i] = uniform_float(block.words[i], source->fraction_bits);
    }
    return group;
}

static inline RandomGroup normal_group(const RandomSource *source, PhiloxBlock block) {
    RandomGroup group;
    if (source->is_wide) {
        normal_doubles(block.words, group.doubles);
    } else {
        normal_floats(block.words, group.floats);
        normal_floats(block.words + 2, group.floats + 2);
    }
    return group;
}

/* Uses rejection sampling. Each group takes its candidates from a range of the stream that no other group reaches. */
static inline RandomGroup truncated_group(const RandomSource *source, int64_t index) {
    enum { BLOCKS_FOR_AN_ELEMENT = 64, BOUND = 2 };
    RandomGroup group;
    const int size = source->is_wide ? PHILOX_WORDS / 2 : PHILOX_WORDS;
    Philox stream = philox_skipped(source->stream, index * size * BLOCKS_FOR_AN_ELEMENT);
    for (int kept = 0; kept < size; stream = philox_skipped(stream, 1)) {
        const RandomGroup candidates = normal_group(source, philox_block(stream));
        for (int i = 0; i < size && kept < size; i++) {
            if (source->is_wide && fabs(candidates.doubles[i]) < BOUND) {
                group.doubles[kept++] = candidates.doubles[i];
            } else if (!source->is_wide && fabsf(candidates.floats[i]) < BOUND) {
                group.floats[kept++] = candidates.floats[i];
            }
        }
    }
    return group;
}

static inline RandomGroup random_group(const RandomSource *source, int64_t index) {
    const Distribution distribution = source->distribution;
    if (distribution == RANDOM_TRUNCATED) {
        return truncated_group(source, index);
    }
    const PhiloxBlock block = philox_block(philox_skipped(source->stream, index));
    return distribution == RANDOM_UNIFORM  ? uniform_group(source, block)
           : distribution == RANDOM_NORMAL ? normal_group(source, block)
                                           : group_of_bits(source, block);
}

/* Returns sample `index` of an array [count / kinds, kinds], where `kinds` is the number of shape parameters. The
 * stream serves all the samples of one shape parameter before those of the next. */
static inline double random_gamma(Philox stream, int64_t index, int64_t count, int64_t kinds, double shape) {
    const uint64_t place = index % kinds * (count / kinds) + index / kinds;
    return sample_gamma(philox_skipped(stream, place * BLOCKS_FOR_A_GAMMA), shape);
}

/* This is the Fisher-Yates shuffle, with one word of the stream for each swap. */
static inline void random_permutation(Philox stream, int64_t *order, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        order[i] = i;
    }
    for (int64_t i = 0; i + 1 < count; i++) {
        const uint32_t word = philox_block(philox_skipped(stream, i / PHILOX_WORDS)).words[i % PHILOX_WORDS];
        const int64_t other = i + word % (count - i);
        const int64_t displaced = order[i];
        order[i] = order[other];
        order[other] = displaced;
    }
}

#endif
