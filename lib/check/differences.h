/* Holds a gradient against central differences along one line, which takes two runs for each step however many
 * elements move. */
#ifndef GTAPE_CHECK_DIFFERENCES_H
#define GTAPE_CHECK_DIFFERENCES_H

#include "check/evaluation.h"

typedef enum {
    UNCLEAR,
    FAINT, /* It agrees, but only as far as the outputs' rounding lets differences see. */
    AGREES,
    DIFFERS,
} Verdict;

static inline bool is_confirmed(Verdict verdict) {
    return verdict == FAINT || verdict == AGREES;
}

/* A gradient under test. The arrays are the evaluation's own, or have the same order. */
typedef struct Question {
    Evaluation *at;
    const Tensor *const *gradients;
    const Noise *gradient_noise; /* Without measured noise, rounding is guessed from the outputs' size. */
    const Noise *output_noise;
} Question;

/* What the gradient says of the slope along a line. */
typedef struct Forecast {
    double slope;
    double norm;     /* This is the Euclidean norm of the slope's terms. */
    double absolute; /* The user gave this part of the tolerance as `atol`. */
    double noise;
} Forecast;

Forecast forecast_along(const Question *q, Line line);

/* What differences say. NaN where the graph cannot be computed, or an infinite element has weight. */
typedef struct Estimate {
    double behind, central, ahead;
    double rounding;
    double reach; /* At this slope the outputs would change by their own size in one step. */
} Estimate;

/* `step` is a fraction of the direction. */
Estimate estimate_along(const Question *q, Line line, double step);

/* Most functions suit this step. */
#define USUAL_STEP 1e-6

/* What stands against a disagreement (rounding, another step, a kink) is negligible below this share of it. */
#define NEGLIGIBLE 0.05

typedef struct Judgement {
    Verdict verdict;
    double step; /* This step shows the verdict. */
    double gap;  /* The difference at that step is this far from the forecast. */
    /* It agrees with any part of the line whose terms have at least this norm. Smaller parts could hide in the gap. */
    double confirmed_norm;
} Judgement;

/* Tries steps until one decides. `relative` is the share of the norm within which the two agree. */
Judgement judge_line(const Question *q, Line line, double relative);

/* Whether that would be DIFFERS. An agreement within rounding ends the search here, however coarse. */
bool shows_fault(const Question *q, Line line, double relative);

/* What judge_line does, but also UNCLEAR unless differences rule out another slope, or could never tell the two apart.
 */
Judgement judge_line_against(const Question *q, Line line, double relative, double rival_slope);

#endif
