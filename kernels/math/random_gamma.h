/* Draws from the gamma distribution (Marsaglia and Tsang, "A simple method for generating gamma variables"), which use
 * the stream in the order that TensorFlow does. */
#ifndef GTAPE_KERNELS_MATH_RANDOM_GAMMA_H
#define GTAPE_KERNELS_MATH_RANDOM_GAMMA_H

#include "kernels/math/philox.h"

#include <stdbool.h>

/* Each draw has this much of the stream to itself. */
enum { BLOCKS_FOR_A_GAMMA = 256 };

/* A block gives two numbers of one kind. The second is used first, and the first waits here. */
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

/* A shape below 1 is drawn as that shape plus 1, and then scaled down. */
static inline double gamma_draw(Philox stream, double shape) {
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
