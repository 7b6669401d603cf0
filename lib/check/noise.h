/* Measures how far rounding can move a result, by computing it again with a small random error in every operation
 * (Monte Carlo arithmetic). This sees cancellation and saturation inside a graph, which the result's size does not. */
#ifndef GTAPE_CHECK_NOISE_H
#define GTAPE_CHECK_NOISE_H

#include "check/evaluator.h"

/* A tensor's noise, as root mean squares over the samples. */
typedef struct Noise {
    const Tensor *elements; /* Each real has the spread of its own error. */
    double scale;           /* This is the spread of a common factor on the whole tensor. */
} Noise;

/* Few samples give a rough spread, so an error is put down to rounding up to this multiple of it. */
#define NOISE_MARGIN 16.0

typedef struct Arithmetic {
    double epsilon;
    double smallest; /* A smaller magnitude becomes zero. */
} Arithmetic;

Arithmetic arithmetic_of(DType type);

/* For each value, its noise in that arithmetic. `exact` has the values as the evaluator computes them. */
const Noise *measure_noise(const Evaluator *evaluator, Arena *arena, Values values, const Tensor *const *exact,
                           Arithmetic arithmetic);

/* The gap between 1 and the next number of a float or complex type. */
double type_epsilon(DType type);

/* Returns `other` if it is a float or complex type with fewer digits than `type`, and else `type`. */
DType coarser_float(DType type, DType other);

#endif
