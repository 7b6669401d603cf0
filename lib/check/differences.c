#include "check/differences.h"

#include "check/directions.h"

#include <float.h>
#include <math.h>

/* As fractions of each element's size. Most functions suit the first; the others are for those that are steep, or
 * large beside their slopes. */
static const double STEPS[] = {1e-6, 1e-8, 1e-4, 1e-2, 1e-10, 1e-7, 1e-5, 1e-3, 1e-9};

/* A wrong rule is wrong nearby too, where a kink or a jump is not any more. */
static const double NUDGES[] = {0, 1e-3, 1e-2};

/* What stands against a disagreement (rounding, another step, a kink) is negligible below this share of it. */
static const double MARGIN = 0.05;

/* Weights have the series from 0 up. */
enum { SERIES_DIRECTION = -1, SERIES_NUDGE = -2 };

/* The function around one point. */
typedef struct Comparison {
    const Question *question;
    Arena *arena;
    Probe *forward;
    const Tensor **centre; /* the targets at the point */
    Holds holds;
} Comparison;

/* False if the graph cannot be computed there. */
static bool centre_on(Comparison *c, const Tensor *place) {
    c->holds = (Holds){c->arena, .is_recording = true};
    c->centre = probe_at(c->forward, c->arena, place, &c->holds);
    c->holds.is_recording = false;
    return c->centre != NULL;
}

static Comparison begin_comparison(Arena *arena, const Question *q) {
    Arena *scratch = arena_child(arena);
    Comparison c = {q, scratch, probe_new(q->rig, scratch, q->source, q->targets)};
    if (!centre_on(&c, q->place)) {
        fail(arena, "%s", arena_context(arena)->message);
    }
    return c;
}

/* What the gradient says of the slope along a line. */
typedef struct Forecast {
    double slope;
    double tolerance;
} Forecast;

static Forecast forecast_along(const Comparison *c, Line line, const Tensor *gradient) {
    const Reals g = reals_of(c->arena, gradient);
    const Reals d = reals_of(c->arena, line.direction);
    long double slope = 0;
    long double terms = 0;
    long double lengths = 0;
    for (int64_t i = line.first; i < line.end; i++) {
        const long double term = (long double)g.at[i] * d.at[i];
        slope += term;
        terms += term * term;
        lengths += (long double)d.at[i] * d.at[i] / (long double)(line.end - line.first);
    }
    const Tolerance *t = &c->question->tolerance;
    return (Forecast){(double)slope, (double)(t->absolute * sqrtl(lengths) + t->relative * sqrtl(terms))};
}

/* What differences say. NaN where the graph cannot be computed. */
typedef struct Estimate {
    double behind, central, ahead;
    double rounding;
} Estimate;

/* The weighted change of the targets from the centre. Elements are subtracted before they are summed, so that a large
 * sum hides no small change. Adds the weighted elements' squares to `squares`. */
static double change_at(Comparison *c, Line line, double step, long double *squares) {
    Arena *scratch = arena_child(c->arena);
    const Tensor **values = probe_at(c->forward, scratch, point_on(scratch, line, step), &c->holds);
    double change = values ? 0 : NAN;
    for (int t = 0; values && t < c->question->targets.count; t++) {
        const Tensor *weights = c->question->weights[t];
        if (!shape_equal(&values[t]->shape, &weights->shape) || !shape_equal(&c->centre[t]->shape, &weights->shape)) {
            change = NAN;
            break;
        }
        const Reals w = reals_of(scratch, weights);
        const Reals y = reals_of(scratch, values[t]);
        const Reals centre = reals_of(scratch, c->centre[t]);
        for (int64_t i = 0; i < w.count; i++) {
            if (y.at[i] != centre.at[i]) {
                change += w.at[i] * (y.at[i] - centre.at[i]);
            }
            const long double size = isfinite(y.at[i]) ? w.at[i] * y.at[i] : 0;
            *squares += size * size;
        }
    }
    arena_free(scratch);
    return change;
}

static Estimate estimate_along(Comparison *c, Line line, double step) {
    long double squares = 0;
    const double ahead = change_at(c, line, step, &squares) / step;
    const double behind = -change_at(c, line, -step, &squares) / step;
    return (Estimate){behind, (ahead + behind) / 2, ahead, DBL_EPSILON * (double)sqrtl(squares) / step};
}

/* Whether an estimate stands well above its rounding, has no kink at its centre, and has another step's support. */
static bool is_trusted(const Estimate *estimates, int at, double forecast) {
    const Estimate *e = &estimates[at];
    const double bound = MARGIN * fabs(e->central - forecast);
    bool is_supported = false;
    for (const Estimate *other = estimates; other < estimates + LENGTH(STEPS); other++) {
        is_supported |= other != e && fabs(other->central - e->central) < bound && other->rounding < bound;
        if (e->central == 0 && fabs(other->central - forecast) < bound) {
            return false; /* the short step was rounded away inside the graph */
        }
    }
    return is_supported && e->rounding < bound && fabs(e->ahead - e->behind) < bound;
}

/* Sets the step that shows a disagreement. */
static Verdict judge_line(Comparison *c, Line line, const Tensor *gradient, double *step) {
    const Forecast forecast = forecast_along(c, line, gradient);
    Estimate estimates[LENGTH(STEPS)];
    for (int i = 0; i < LENGTH(STEPS); i++) {
        estimates[i] = estimate_along(c, line, STEPS[i]);
        if (fabs(estimates[i].central - forecast.slope) <= forecast.tolerance) {
            return AGREES;
        }
    }
    for (int i = 0; i < LENGTH(STEPS); i++) {
        if (is_trusted(estimates, i, forecast.slope)) {
            *step = STEPS[i];
            return DIFFERS;
        }
    }
    return UNCLEAR;
}

/* Halves the line, keeping the half with the larger disagreement, down to one element. */
static Answer worst_element(Comparison *c, Line line, const Tensor *gradient, double step) {
    while (line.end - line.first > 1) {
        Line halves[] = {line, line};
        double gaps[LENGTH(halves)];
        halves[0].end = halves[1].first = line.first + (line.end - line.first) / 2;
        for (int i = 0; i < LENGTH(halves); i++) {
            gaps[i] = fabs(estimate_along(c, halves[i], step).central - forecast_along(c, halves[i], gradient).slope);
        }
        line = halves[gaps[1] > gaps[0]];
    }
    return (Answer){DIFFERS, element_of_real(gradient, line.first),
                    estimate_along(c, line, step).central / reals_of(c->arena, line.direction).at[line.first],
                    reals_of(c->arena, gradient).at[line.first]};
}

/* At the comparison's centre. The element is sought only if `locates`. */
static Answer judge_point(Comparison *c, Line line, const Tensor *gradient, bool locates) {
    double step = 0;
    Verdict verdict = judge_line(c, line, gradient, &step);
    line.direction = verdict == AGREES ? levelled_direction(c->arena, line.direction, gradient) : line.direction;
    if (verdict == AGREES && line.direction && judge_line(c, line, gradient, &step) == DIFFERS) {
        verdict = DIFFERS;
    }
    return verdict == DIFFERS && locates ? worst_element(c, line, gradient, step) : (Answer){verdict};
}

/* A fault must show at two points, and none may agree. */
static Answer judge_nearby(Comparison *c, Line whole, Answer first) {
    const Question *q = c->question;
    Probe *backward = probe_new(q->rig, c->arena, q->source, value_span(&q->gradient, 1));
    for (int i = 1; i < LENGTH(NUDGES); i++) {
        Line line = whole;
        line.direction = random_direction(c->arena, q->place, SERIES_NUDGE - i);
        line = (Line){point_on(c->arena, line, NUDGES[i]), whole.direction, 0, whole.end};
        const Tensor **slopes = probe_at(backward, c->arena, line.from, NULL);
        if (!slopes || !centre_on(c, line.from)) {
            continue;
        }
        const Answer answer = judge_point(c, line, *slopes, first.verdict != DIFFERS);
        if (answer.verdict == AGREES || (answer.verdict == DIFFERS && first.verdict == DIFFERS)) {
            return answer.verdict == AGREES ? answer : first;
        }
        first = answer.verdict == DIFFERS ? answer : first;
    }
    return (Answer){UNCLEAR};
}

Answer compare_with_differences(Arena *arena, const Question *q) {
    Comparison c = begin_comparison(arena, q);
    const Tensor *direction = random_direction(c.arena, q->place, SERIES_DIRECTION);
    const Line whole = {q->place, direction, 0, reals_of(arena, direction).count};
    Answer answer = judge_point(&c, whole, q->slopes, true);
    if (answer.verdict != AGREES && q->gradient) {
        answer = judge_nearby(&c, whole, answer);
    }
    arena_free(c.arena);
    return answer;
}

static bool lies_at_kink(Comparison *c, Line line, const Tensor *claim) {
    const Forecast claimed = forecast_along(c, line, claim);
    const Estimate e = estimate_along(c, line, STEPS[0]);
    return fabs(claimed.slope - e.central) <= fabs(e.ahead - e.behind) / 2 + claimed.tolerance;
}

Answer compare_claim(Arena *arena, const Question *q, const Tensor *claim) {
    enum { KINKS_TRIED = 32 };
    Comparison c = begin_comparison(arena, q);
    const Tensor *direction = random_direction(c.arena, q->place, SERIES_DIRECTION);
    const Reals own = reals_of(arena, q->slopes);
    const Reals theirs = reals_of(arena, claim);
    const double typical = typical_size(own, 1e-3); /* smaller elements are mostly the rounding of larger terms */
    Answer answer = {AGREES};
    for (int64_t i = 0, kinks = 0; i < own.count && answer.verdict == AGREES; i++) {
        const double bound = q->tolerance.absolute + q->tolerance.relative * fmax(fabs(own.at[i]), typical);
        if (fabs(own.at[i] - theirs.at[i]) <= bound) {
            continue;
        }
        /* Each try costs two runs, so past the first few they thin out. */
        const bool is_tried = ++kinks <= KINKS_TRIED || kinks % (own.count / KINKS_TRIED + 1) == 0;
        if (is_tried && !lies_at_kink(&c, (Line){q->place, direction, i, i + 1}, claim)) {
            answer = (Answer){DIFFERS, element_of_real(claim, i), own.at[i], theirs.at[i]};
        }
    }
    arena_free(c.arena);
    return answer;
}

bool is_rounding_noise(Arena *arena, const Question *q, const Tensor *const *target_values) {
    const double noise = 1e3 * DBL_EPSILON;
    const Reals g = reals_of(arena, q->slopes);
    const Reals x = reals_of(arena, q->place);
    double outputs = 0;
    double change = 0;
    for (int t = 0; t < q->targets.count; t++) {
        const Reals y = reals_of(arena, target_values[t]);
        for (int64_t i = 0; i < y.count; i++) {
            outputs = isfinite(y.at[i]) ? fmax(outputs, fabs(y.at[i])) : outputs;
        }
    }
    for (int64_t i = 0; i < g.count; i++) {
        change = fmax(change, fabs(g.at[i]) * fmax(fabs(x.at[i]), 1));
    }
    return change <= noise * outputs;
}
