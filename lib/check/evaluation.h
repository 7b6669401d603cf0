/* A pullback computed at one point. Its gradients are those of the sum of the targets, each times its weights. */
#ifndef GTAPE_CHECK_EVALUATION_H
#define GTAPE_CHECK_EVALUATION_H

#include "check/noise.h"
#include "check/pullback.h"

typedef struct Tolerance {
    double relative;
    double absolute; /* NaN for the rounding noise of each comparison */
} Tolerance;

typedef struct Evaluation {
    Arena *arena;
    const Pullback *pullback;
    Tolerance tolerance;
    int series;                   /* of its random weights and directions */
    Evaluator forward;            /* at the point */
    Evaluator backward;           /* the same, with the weights as upstream gradients */
    Holds *holds;                 /* the stopped values at the point */
    const Tensor *const *outputs; /* for each target, as is the next */
    const Tensor *const *weights;
    const Tensor *const *places; /* for each source, as are the next two */
    const Tensor *const *slopes;
    const Tensor *const *builtin_slopes; /* NULL if there are none */
    const Noise *output_noise;           /* these two are NULL until they are asked for */
    const Noise *slope_noise;
} Evaluation;

/* Computes the outputs and the places. NULL if that cannot be done; the context's message then says why. */
Evaluation *evaluate_forward(Arena *arena, const Pullback *pullback, const Evaluator *point, Tolerance tolerance,
                             int series);

/* Computes the slopes. False if that cannot be done. */
bool evaluate_backward(Evaluation *e, const Tensor *const *weights);

/* In float64. */
const Noise *output_noise(Evaluation *e);
const Noise *slope_noise(Evaluation *e);

/* One source's part of a line: the reals [first, end) of a direction. */
typedef struct Leg {
    int source;
    Tensor *direction;
    int64_t first, end;
} Leg;

/* A line through the point, along which one or more sources move. */
typedef VECTOR(Leg) Line;

Leg random_leg(Arena *arena, const Evaluation *e, int source, uint64_t stream);

/* Whether the point sets a source itself, so that it can move together with others of its kind. */
bool is_free_source(const Evaluation *e, int source);

/* The outputs at `step` along the line; NULL if they cannot be computed there, or have other shapes. */
const Tensor **outputs_along(Arena *arena, const Evaluation *e, Line line, double step);

/* The whole evaluation there, under the same weights; NULL likewise, or if it gives a NaN. */
Evaluation *evaluate_along(Arena *arena, const Evaluation *e, Line line, double step);

#endif
