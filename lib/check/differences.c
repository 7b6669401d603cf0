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

/* A sound gradient mostly agrees within this share of the tolerance. */
static const double NARROW = 1e-3;

/* What rounding inside a graph may come to, as a multiple of its outputs' own. */
static const double INNER_ROUNDING = 1e3;

/* Weights have the series from 0 up. */
enum { SERIES_DIRECTION = -1, SERIES_SECOND_DIRECTION = -2, SERIES_NUDGE = -3 };

/* The function around one point. */
typedef struct Comparison {
    const Question *question;
    Arena *arena;
    Probe *forward;
    const Tensor **centre; /* the targets at the point */
    Holds holds;
    bool frees_holds; /* stopped values then move with the rest */
} Comparison;

/* False if the graph cannot be computed there. */
static bool centre_on(Comparison *c, const Tensor *place) {
    c->holds = (Holds){c->arena, .is_recording = !c->frees_holds};
    c->centre = probe_at(c->forward, c->arena, place, &c->holds);
    c->holds.is_recording = false;
    return c->centre != NULL;
}

static Comparison begin_comparison(Arena *arena, const Question *q) {
    Arena *scratch = arena_child(arena);
    Comparison c = {q, scratch, probe_new(q->rig, scratch, q->source, q->targets)};
    if (!centre_on(&c, q->place)) {
        pass_failure_on(arena_context(arena));
    }
    return c;
}

/* What the gradient says of the slope along a line. */
typedef struct Forecast {
    double slope;
    double tolerance;
    double least; /* the tolerance's absolute part */
} Forecast;

static Forecast forecast_along(const Comparison *c, Line line, const Tensor *gradient) {
    if (!shape_equal(&gradient->shape, &line.direction->shape)) { /* a list's elements may differ in shape */
        fail(c->arena, "a tensor of the shape %s has a gradient of the shape %s",
             shape_text(c->arena, &line.direction->shape), shape_text(c->arena, &gradient->shape));
    }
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
    const double absolute = (double)(t->absolute * sqrtl(lengths));
    return (Forecast){(double)slope, absolute + (double)(t->relative * sqrtl(terms)), absolute};
}

/* What differences say. NaN where the graph cannot be computed, or an infinite element has weight. */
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
            if (w.at[i] != 0) {
                const long double size = w.at[i] * y.at[i];
                change += w.at[i] * (y.at[i] - centre.at[i]);
                *squares += size * size;
            }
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

/* Whether some step that could have shown a gap of this size shows none. */
static bool is_refuted(const Estimate *estimates, double forecast, double gap) {
    for (const Estimate *e = estimates; e < estimates + LENGTH(STEPS); e++) {
        if (fabs(e->central - forecast) < MARGIN * gap && e->rounding < MARGIN * gap) {
            return true;
        }
    }
    return false;
}

/* Whether an estimate stands well above its rounding, has no kink at its centre, and has another step's support. Steps
 * that are too long for a steep function all give slopes near zero, so they must also agree beside their own size. */
static bool is_trusted(const Estimate *estimates, int at, Forecast forecast) {
    const Estimate *e = &estimates[at];
    const double gap = fabs(e->central - forecast.slope);
    const double noise = forecast.least + INNER_ROUNDING * e->rounding;
    const double spread = fmin(MARGIN * gap, MARGIN * fabs(e->central) + noise);
    bool is_supported = false;
    for (const Estimate *other = estimates; other < estimates + LENGTH(STEPS); other++) {
        is_supported |= other != e && fabs(other->central - e->central) < spread && other->rounding < MARGIN * gap;
    }
    return gap > forecast.tolerance && is_supported && e->rounding < MARGIN * gap &&
           fabs(e->ahead - e->behind) < spread && !is_refuted(estimates, forecast.slope, gap);
}

typedef struct Judgement {
    Verdict verdict;
    double step;    /* that shows a disagreement */
    bool is_narrow; /* an agreement that took much of the tolerance */
} Judgement;

static Judgement judge_line(Comparison *c, Line line, const Tensor *gradient) {
    const Forecast forecast = forecast_along(c, line, gradient);
    Estimate estimates[LENGTH(STEPS)];
    Verdict otherwise = UNCLEAR;
    for (int i = 0; i < LENGTH(STEPS); i++) {
        estimates[i] = estimate_along(c, line, STEPS[i]);
        const double gap = fabs(estimates[i].central - forecast.slope);
        if (gap <= forecast.tolerance) {
            /* A step that is rounded away agrees with any gradient of zero. */
            if (estimates[i].central != 0 || estimates[i].rounding <= forecast.tolerance) {
                return (Judgement){AGREES, .is_narrow = gap > NARROW * forecast.tolerance};
            }
            otherwise = AGREES;
        }
    }
    for (int i = 0; i < LENGTH(STEPS); i++) {
        if (is_trusted(estimates, i, forecast)) {
            return (Judgement){DIFFERS, STEPS[i]};
        }
    }
    return (Judgement){otherwise};
}

/* Among many elements that climb a fine staircase, some jump at any step. One alone does not. */
static Answer judge_element(Comparison *c, Line line, const Tensor *gradient, double step) {
    const double forecast = forecast_along(c, line, gradient).slope;
    const double slope = estimate_along(c, line, step).central;
    Estimate estimates[LENGTH(STEPS)];
    for (int i = 0; i < LENGTH(STEPS); i++) {
        estimates[i] = estimate_along(c, line, STEPS[i]);
    }
    return (Answer){is_refuted(estimates, forecast, fabs(slope - forecast)) ? UNCLEAR : DIFFERS,
                    element_of_real(gradient, line.first), slope / reals_of(c->arena, line.direction).at[line.first],
                    reals_of(c->arena, gradient).at[line.first]};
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
    return judge_element(c, line, gradient, step);
}

/* At the comparison's centre. The element is sought only if `locates`. */
static Answer judge_point(Comparison *c, Line line, const Tensor *gradient, bool locates) {
    const Judgement first = judge_line(c, line, gradient);
    Judgement last = first;
    const Tensor *levelled = first.verdict == AGREES ? levelled_direction(c->arena, line.direction, gradient) : NULL;
    if (levelled) {
        line.direction = levelled;
        last = judge_line(c, line, gradient);
    }
    /* The errors of many elements may cancel along one direction, but seldom closely. */
    if (last.verdict != DIFFERS && (first.is_narrow || last.is_narrow)) {
        line.direction = random_direction(c->arena, c->question->place, SERIES_SECOND_DIRECTION);
        last = judge_line(c, line, gradient);
    }
    if (last.verdict != DIFFERS) {
        return (Answer){first.verdict};
    }
    return locates ? worst_element(c, line, gradient, last.step) : (Answer){DIFFERS};
}

/* A fault must show at two points, and none may agree. */
static Answer judge_nearby(Comparison *c, Line whole, Answer first) {
    const Question *q = c->question;
    Probe *backward = probe_new(q->rig, c->arena, q->source, value_span(&q->gradient, 1));
    for (int i = 1; i < LENGTH(NUDGES); i++) {
        Line line = whole;
        line.direction = random_direction(c->arena, q->place, SERIES_NUDGE - (i - 1));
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

/* A custom gradient may stand for a function that stops gradients inside, as a solver does. It is right if it is the
 * derivative with nothing held. */
static bool agrees_with_nothing_held(Comparison *c, Line whole) {
    c->frees_holds = true;
    return c->holds.tensors.count > 0 && centre_on(c, whole.from) &&
           judge_point(c, whole, c->question->slopes, false).verdict == AGREES;
}

Answer compare_with_differences(Arena *arena, const Question *q) {
    Comparison c = begin_comparison(arena, q);
    const Tensor *direction = random_direction(c.arena, q->place, SERIES_DIRECTION);
    const Line whole = {q->place, direction, 0, reals_of(arena, direction).count};
    Answer answer = judge_point(&c, whole, q->slopes, true);
    if (answer.verdict != AGREES && q->gradient) {
        answer = judge_nearby(&c, whole, answer);
        answer.verdict = answer.verdict == DIFFERS && agrees_with_nothing_held(&c, whole) ? AGREES : answer.verdict;
    }
    arena_free(c.arena);
    return answer;
}

static bool lies_at_kink(Comparison *c, Line line, const Tensor *claim) {
    const Forecast claimed = forecast_along(c, line, claim);
    const Estimate e = estimate_along(c, line, STEPS[0]);
    return isfinite(e.central) && fabs(claimed.slope - e.central) <= fabs(e.ahead - e.behind) / 2 + claimed.tolerance;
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
    const double noise = INNER_ROUNDING * DBL_EPSILON;
    const double mask = -1e9; /* what rules a logit out says nothing of the others' rounding */
    const Reals g = reals_of(arena, q->slopes);
    const Reals x = reals_of(arena, q->place);
    double outputs = 0;
    double change = 0;
    for (int t = 0; t < q->targets.count; t++) {
        const Reals y = reals_of(arena, target_values[t]);
        for (int64_t i = 0; i < y.count; i++) {
            outputs = isfinite(y.at[i]) && y.at[i] > mask ? fmax(outputs, fabs(y.at[i])) : outputs;
        }
    }
    for (int64_t i = 0; i < g.count; i++) {
        change = fmax(change, fabs(g.at[i]) * fmax(fabs(x.at[i]), 1));
    }
    return change <= noise * outputs;
}
