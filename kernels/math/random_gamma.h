/* Samples the gamma distribution (Marsaglia and Tsang, "A simple method for generating gamma variables"), consuming the
 * Philox stream in the same order as TensorFlow. */
#ifndef GTAPE_KERNELS_MATH_RANDOM_GAMMA_H
#define GTAPE_KERNELS_MATH_RANDOM_GAMMA_H

#include "kernels/math/philox.h"

#include <stdbool.h>

/* Each sample has this many blocks of the stream to itself. */
enum { BLOCKS_FOR_A_GAMMA = 256 };

/* A Philox block gives two uniform or two normal numbers. The second is used first, and the first waits here. */
typedef struct Spare {
    double number;
    bool is_there;
} Spare;

static inline double next_number(Philox *stream, Spare *spare, bool is_normal) {
    spare->is_there = !spare->is_there;
    if (!spare->is_there) {
        return spare->number;
    }
    const PhiloxBlock block = philox_block(*stream);
    *stream = philox_skipped(*stream, 1);
    double pair[2] = {uniform_double(block.words), uniform_double(block.words + 2)};
    if (is_normal) {
        normal_doubles(block.words, pair);
    }
    spare->number = pair[0];
    return pair[1];
}

/* A shape below 1 is sampled as that shape plus 1, and the sample is then scaled down. */
static inline double sample_gamma(Philox stream, double shape) {
    Spare normal = {0, false};
    Spare uniform = {0, false};
    if (!(shape >= 0 && shape < INFINITY)) {
        return shape > 0 ? shape : NAN;
    }
    if (shape == 1) {
        return -log1p(-next_number(&stream, &uniform, false));
    }
    const double centre = shape + (shape < 1 ? 2.0 / 3 : -1.0 / 3);
    for (;;) {
        const double x = next_number(&stream, &normal, true);
        const double root = 1 + x / (3 * sqrt(centre));
        const double cube = root * root * root;
        if (root > 0 && log(next_number(&stream, &uniform, false)) < x * x / 2 + centre * (1 - cube + log(cube))) {
            return centre * cube * (shape < 1 ? pow(next_number(&stream, &uniform, false), 1 / shape) : 1);
        }
    }
}

#endif
