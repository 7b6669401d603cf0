/* Measures how far rounding can move a result, by computing it again with a small random error in every operation
 * (Monte Carlo arithmetic). This sees cancellation and saturation inside a graph, which the result's size does not. */
#ifndef GTAPE_CHECK_NOISE_H
#define GTAPE_CHECK_NOISE_H

#include "check/evaluator.h"

/* Root mean squares over the samples. */
typedef struct Noise {
    const Tensor *elements; /* of each real's error */
    double scale;           /* of the error along the tensor itself, as a share of it */
} Noise;

/* Few samples give a rough spread, so an error is put down to rounding up to this multiple of it. */
#define NOISE_MARGIN 16.0

/* For each value, its noise in the arithmetic of `precision`. `exact` has the values as the evaluator computes them. */
const Noise *measure_noise(const Evaluator *evaluator, Arena *arena, Values values, const Tensor *const *exact,
                           DType precision);

/* The gap between 1 and the next number of a float or complex type. */
double type_epsilon(DType type);

#endif
