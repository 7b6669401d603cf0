/* A pullback computed at one point. Its gradients are those of the sum of the targets, each times its weights. */
#ifndef GTAPE_CHECK_EVALUATION_H
#define GTAPE_CHECK_EVALUATION_H

#include "check/noise.h"
#include "check/pullback.h"

typedef struct Tolerance {
    double relative;
    double absolute; /* NaN stands for the rounding noise of each comparison. */
    DType stored;    /* The model computes in no narrower float than this. TYPE_NONE means float64. */
} Tolerance;

typedef struct Evaluation {
    Arena *arena;
    const Pullback *pullback;
    Tolerance tolerance;
    int series;                   /* Each series has its own random weights and directions. */
    Evaluator forward;            /* Its inputs are the point. */
    Evaluator backward;           /* It also has the weights as upstream gradients. */
    Holds *holds;                 /* Stopped values stay as they are at the point. */
    const Tensor *const *outputs; /* Each target has an output and its weights. */
    const Tensor *const *weights;
    const Tensor *const *sources; /* Each source has an entry in these three arrays. */
    const Tensor *const *gradients;
    const Tensor *const *builtin_gradients; /* They are NULL without custom rules. */
    double limit_error;                     /* The gradients are limits with this relative error, unless it is 0. */
    const Noise *output_noise;              /* Each kind of noise is measured when it is first asked for. */
    const Noise *gradient_noise;
    const Noise *stored_noise;
} Evaluation;

/* Computes the outputs and the sources. NULL if that cannot be done; the context's message then says why. */
Evaluation *evaluate_forward(Arena *arena, const Pullback *pullback, const Evaluator *point, Tolerance tolerance,
                             int series);

/* Computes the gradients. False if that cannot be done. */
bool evaluate_backward(Evaluation *e, const Tensor *const *weights);

const Noise *measure_gradient_noise(const Evaluation *e, Arithmetic arithmetic);

/* These measure the noise of float64 arithmetic, once. */
const Noise *output_noise(Evaluation *e);
const Noise *gradient_noise(Evaluation *e);

/* The gradients' noise, with what a custom rule's constants may have lost in the stored type. */
const Noise *rule_noise(Evaluation *e);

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
