#include "check/differences.h"

#include "check/directions.h"

#include <float.h>
#include <math.h>

/* After the usual one come those for functions that are steep or full of kinks, or large beside their slopes. */
static const double STEPS[] = {USUAL_STEP, 1e-8, 1e-4, 1e-9, 1e-2, 1e-7, 1e-3, 1e-10, 1e-5};
enum { USUAL = 0, SHORT = 1, LONGEST = 4, STEP_COUNT = LENGTH(STEPS) };

/* A gap of up to this many times an estimate's rounding may be nothing else. */
static const double ROUNDING_MARGIN = 50;

/* What rounding inside a graph may come to, as a multiple of its outputs' own, before it is measured. */
static const double INNER_ROUNDING = 1e3;

/* Outputs that wander by over this share of their size are chaotic, and not flat but for rounding. */
static const double CHAOS = 1e-6;

/* An agreement within rounding confirms a gradient if the rounding is below this share of it. */
static const double COARSEST = 1e-2;

Forecast forecast_along(const Question *q, Line line) {
    const Arena *arena = q->at->arena;
    long double slope = 0;
    long double terms = 0;
    long double noise = 0;
    long double lengths = 0;
    int64_t count = 0;
    for (const Leg *leg = line.items; leg < line.items + line.count; leg++) {
        const Reals g = reals_of(arena, q->gradients[leg->source]);
        const Reals d = reals_of(arena, leg->direction);
        const double *spread = q->gradient_noise ? reals_of(arena, q->gradient_noise[leg->source].elements).at : NULL;
        for (int64_t i = leg->first; i < leg->end; i++) {
            const long double term = (long double)g.at[i] * d.at[i];
            const long double error = spread ? (long double)spread[i] * d.at[i] : 0;
            slope += term;
            terms += term * term;
            noise += error * error;
            lengths += (long double)d.at[i] * d.at[i];
        }
        count += leg->end - leg->first;
    }
    const double atol = q->at->tolerance.absolute;
    return (Forecast){(double)slope, (double)sqrtl(terms),
                      isnan(atol) ? 0 : atol * (double)sqrtl(lengths / (long double)max_i64(count, 1)),
                      (double)sqrtl(noise)};
}

/* Sums of squares over the weighted outputs. */
typedef struct Squares {
    long double errors;
    long double sizes;
} Squares;

/* The weighted change of the outputs from the point. Elements are subtracted before they are summed, so that a large
 * sum hides no small change. */
static double change_at(const Question *q, Line line, double step, Squares *squares) {
    const Evaluation *e = q->at;
    Arena *scratch = arena_child(e->arena);
    const Tensor **outputs = outputs_along(scratch, e, line, step);
    double change = outputs ? 0 : NAN;
    for (int t = 0; outputs && t < e->pullback->tape.targets.count; t++) {
        const Reals w = reals_of(scratch, e->weights[t]);
        const Reals y = reals_of(scratch, outputs[t]);
        const Reals centre = reals_of(scratch, e->outputs[t]);
        const double *measured = q->output_noise ? reals_of(scratch, q->output_noise[t].elements).at : NULL;
        for (int64_t i = 0; i < w.count; i++) {
            if (w.at[i] != 0) {
                const long double error = w.at[i] * (DBL_EPSILON * fabs(y.at[i]) + (measured ? measured[i] : 0));
                change += w.at[i] * (y.at[i] - centre.at[i]);
                squares->errors += error * error;
                squares->sizes += (long double)(w.at[i] * y.at[i]) * (w.at[i] * y.at[i]);
            }
        }
    }
    arena_free(scratch);
    return change;
}

Estimate estimate_along(const Question *q, Line line, double step) {
    Squares squares = {0};
    const double ahead = change_at(q, line, step, &squares) / step;
    const double behind = -change_at(q, line, -step, &squares) / step;
    return (Estimate){behind, (ahead + behind) / 2, ahead, (double)sqrtl(squares.errors) / step,
                      (double)sqrtl(squares.sizes) / step};
}

/* The estimates along one line, each made when it is first needed. */
typedef struct Ladder {
    const Question *question;
    Line line;
    Forecast forecast;
    double relative;
    Estimate estimates[STEP_COUNT];
    bool is_made[STEP_COUNT];
} Ladder;

static const Estimate *estimate_at(Ladder *l, int step) {
    if (!l->is_made[step]) {
        l->estimates[step] = estimate_along(l->question, l->line, STEPS[step]);
        l->is_made[step] = true;
    }
    return &l->estimates[step];
}

static double gap_at(Ladder *l, int step) {
    return fabs(estimate_at(l, step)->central - l->forecast.slope);
}

static double allowance_at(Ladder *l, int step) {
    return ROUNDING_MARGIN * estimate_at(l, step)->rounding;
}

static double tolerance_of(const Ladder *l) {
    const Forecast *f = &l->forecast;
    return l->relative * f->norm + f->absolute + fmin(NOISE_MARGIN * f->noise, NEGLIGIBLE * f->norm);
}

static bool is_within_rounding(Ladder *l, int step) {
    return gap_at(l, step) <= tolerance_of(l) + allowance_at(l, step);
}

static Judgement judgement_at(Ladder *l, Verdict verdict, int step, double confirmed_norm) {
    return (Judgement){verdict, STEPS[step], gap_at(l, step), confirmed_norm};
}

/* Whether the forecast would be lost in the rounding even of the longest step. */
static bool is_faint(Ladder *l) {
    return l->forecast.norm <= allowance_at(l, USUAL) * (STEPS[USUAL] / STEPS[LONGEST]);
}

/* A faint forecast is right if the longest step sees nothing, or sees only a kink or a jump further off. */
static bool is_flat(Ladder *l) {
    return is_within_rounding(l, USUAL) &&
           (is_within_rounding(l, LONGEST) || allowance_at(l, USUAL) < NEGLIGIBLE * gap_at(l, LONGEST));
}

/* Whether some step that could have shown a gap of this size shows none. */
static bool is_refuted(Ladder *l, double gap) {
    for (int step = 0; step < STEP_COUNT; step++) {
        if (gap_at(l, step) < NEGLIGIBLE * gap && estimate_at(l, step)->rounding < NEGLIGIBLE * gap) {
            return true;
        }
    }
    return false;
}

static double worst_rounding(Ladder *l, int step) {
    const Estimate *e = estimate_at(l, step);
    return fmin((l->question->output_noise ? NOISE_MARGIN : INNER_ROUNDING) * e->rounding, CHAOS * e->reach);
}

/* Whether a gap stands well above all rounding, has no kink at its centre, and has another step's support. Steps that
 * are too long for a steep function all give slopes near zero, so they must also agree beside their own size, and no
 * shorter step may tell another story. */
static bool is_trusted(Ladder *l, int step) {
    const Estimate *e = estimate_at(l, step);
    const double gap = gap_at(l, step);
    const double noise = l->forecast.absolute + worst_rounding(l, step);
    const double spread = fmin(NEGLIGIBLE * gap, NEGLIGIBLE * fabs(e->central) + noise);
    bool is_supported = false;
    bool is_contradicted = false;
    for (int i = 0; i < STEP_COUNT; i++) {
        const double distance = fabs(estimate_at(l, i)->central - e->central);
        is_supported |= i != step && distance <= spread && estimate_at(l, i)->rounding < NEGLIGIBLE * gap;
        is_contradicted |= STEPS[i] < STEPS[step] && distance > spread + worst_rounding(l, i);
    }
    return gap > tolerance_of(l) + NOISE_MARGIN * l->forecast.noise && is_supported && !is_contradicted &&
           e->rounding < NEGLIGIBLE * gap && fabs(e->ahead - e->behind) <= spread && !is_refuted(l, gap);
}

/* No step agrees within the tolerance, and none shows a fault. The best that agrees within rounding decides. */
static Judgement judge_by_rounding(Ladder *l) {
    int best = -1;
    for (int step = 0; step < STEP_COUNT; step++) {
        best = is_within_rounding(l, step) && (best < 0 || STEPS[step] > STEPS[best]) ? step : best;
    }
    if (best >= 0 && allowance_at(l, best) < COARSEST * l->forecast.norm) {
        return judgement_at(l, AGREES, best, allowance_at(l, best) / COARSEST);
    }
    return best == LONGEST || (best >= 0 && is_faint(l)) ? judgement_at(l, FAINT, best, 0) : (Judgement){UNCLEAR};
}

static Judgement climb(Ladder *l) {
    if (is_faint(l) && is_flat(l)) {
        return judgement_at(l, FAINT, USUAL, 0);
    }
    for (int step = 0; step < STEP_COUNT; step++) {
        /* A step that is rounded away agrees with any gradient of zero. */
        const Estimate *e = estimate_at(l, step);
        if (gap_at(l, step) <= tolerance_of(l) && (e->central != 0 || e->rounding < tolerance_of(l))) {
            return judgement_at(l, AGREES, step, fmax(gap_at(l, step) - l->forecast.absolute, 0) / l->relative);
        }
    }
    for (int step = 0; step < STEP_COUNT; step++) {
        if (is_trusted(l, step)) {
            return judgement_at(l, DIFFERS, step, 0);
        }
    }
    return judge_by_rounding(l);
}

Judgement judge_line(const Question *q, Line line, double relative) {
    return climb(&(Ladder){q, line, forecast_along(q, line), relative});
}

bool shows_fault(const Question *q, Line line, double relative) {
    Ladder ladder = {q, line, forecast_along(q, line), relative};
    return !is_within_rounding(&ladder, USUAL) && !is_within_rounding(&ladder, SHORT) &&
           climb(&ladder).verdict == DIFFERS;
}

Judgement judge_line_against(const Question *q, Line line, double relative, double rival_slope) {
    Ladder ladder = {q, line, forecast_along(q, line), relative};
    const Judgement judgement = climb(&ladder);
    const double distance = fabs(rival_slope - ladder.forecast.slope);
    const bool is_told_apart = judgement.verdict != FAINT || distance <= allowance_at(&ladder, LONGEST) / COARSEST ||
                               is_refuted(&ladder, distance);
    return is_told_apart ? judgement : (Judgement){UNCLEAR};
}
