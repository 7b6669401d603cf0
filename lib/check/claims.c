#include "check/claims.h"

#include "check/directions.h"
#include "check/numerics.h"

#include <float.h>
#include <math.h>

/* Each try costs two runs, so past this many kinks they thin out. */
enum { KINKS_TRIED = 32 };

static const Noise *claim_noise(ClaimTrial *t) {
    if (!t->noise) {
        t->noise = measure_gradient_noise(t->at, arithmetic_of(t->precision));
    }
    return t->noise;
}

/* At a kink, any slope between those on its two sides will do. Rounding makes the two differ too, and is no kink. */
static bool lies_at_kink(const Question *q, Leg leg) {
    const Line line = {&leg, 1, 1};
    const Forecast claimed = forecast_along(q, line);
    const Estimate e = estimate_along(q, line, USUAL_STEP);
    const double bend = fabs(e.ahead - e.behind);
    const double tolerance = q->at->tolerance.relative * fmax(claimed.norm, bend) + claimed.absolute;
    return e.rounding < NEGLIGIBLE * NEGLIGIBLE * bend && fabs(claimed.slope - e.central) <= bend / 2 + tolerance;
}

/* The noise is measured only for an element that the relative tolerance does not cover. */
static bool is_close(ClaimTrial *t, int source, int64_t real, double own, double claimed) {
    const Tolerance *tolerance = &t->at->tolerance;
    const double excess = fabs(own - claimed) - tolerance->relative * fabs(own);
    if (excess <= 0 || !isnan(tolerance->absolute)) {
        return excess <= fmax(tolerance->absolute, 0);
    }
    return excess <= NOISE_MARGIN * reals_of(t->at->arena, claim_noise(t)[source].elements).at[real];
}

/* In a deep network rounding flips units, and each element's noise is large. A wrong factor on them all still shows. */
static Answer compare_scale(ClaimTrial *t, int source, const Tensor *claim) {
    const Reals own = reals_of(t->at->arena, t->at->gradients[source]);
    const Reals claimed = reals_of(t->at->arena, claim);
    long double along = 0;
    long double squares = 0;
    int64_t largest = 0;
    for (int64_t i = 0; i < own.count; i++) {
        along += (long double)(claimed.at[i] - own.at[i]) * own.at[i];
        squares += (long double)own.at[i] * own.at[i];
        largest = fabs(own.at[i]) > fabs(own.at[largest]) ? i : largest;
    }
    if (squares == 0 || fabsl(along / squares) <= t->at->tolerance.relative + NOISE_MARGIN * t->noise[source].scale) {
        return (Answer){AGREES};
    }
    return (Answer){DIFFERS, element_of_real(claim, largest), own.at[largest], claimed.at[largest]};
}

static Answer compare_with_own(ClaimTrial *t, const Question *q, int source) {
    Arena *scratch = arena_child(t->at->arena);
    const Leg whole = random_leg(scratch, t->at, source, random_stream(scratch, FOR_DIRECTION, 0, source));
    const Reals own = reals_of(scratch, t->at->gradients[source]);
    const Reals claimed = reals_of(scratch, q->gradients[source]);
    Answer answer = {AGREES};
    int64_t kinks = 0;
    for (int64_t i = 0; i < own.count && answer.verdict == AGREES; i++) {
        if (is_close(t, source, i, own.at[i], claimed.at[i])) {
            continue;
        }
        const bool is_tried = ++kinks <= KINKS_TRIED || kinks % (own.count / KINKS_TRIED + 1) == 0;
        if (is_tried && !lies_at_kink(q, (Leg){source, whole.direction, i, i + 1})) {
            answer = (Answer){DIFFERS, element_of_real(q->gradients[source], i), own.at[i], claimed.at[i]};
        }
    }
    arena_free(scratch);
    return kinks == 0 && t->noise ? compare_scale(t, source, q->gradients[source]) : answer;
}

Answer compare_claim(ClaimTrial *t, int source, const Tensor *claim, bool is_own_right) {
    Evaluation *e = t->at;
    const Tensor **slopes = CLONE_ARRAY(e->arena, const Tensor *, e->gradients, e->pullback->tape.sources.count);
    slopes[source] = claim;
    if (is_own_right) {
        return compare_with_own(t, &(Question){e, slopes}, source);
    }
    return compare_at_point(&(Question){e, slopes, claim_noise(t), output_noise(e)}, source);
}

const Node *softmax_behind(Value value) {
    static const char *const PASSING[] = {"Identity", "Reshape", "Squeeze", "ExpandDims", "Cast", "Sum", "Mean"};
    for (int i = 0; i < LENGTH(PASSING); i++) {
        if (str_equal(value->node->op->name, PASSING[i])) {
            return softmax_behind(value->node->x[0]);
        }
    }
    return str_equal(value->node->op->name, "Softmax") ? value->node : NULL;
}

bool is_sum_constant(const Evaluation *e, Values parameters) {
    const double step = 1e-2;
    const double cancelled = 1e-6; /* The sum may change by this share of the elements' changes. */
    Arena *scratch = arena_child(e->arena);
    const Values *targets = &e->pullback->tape.targets;
    const Tensor **moved = evaluator_compute(&e->forward, scratch, parameters);
    for (int i = 0; i < parameters.count; i++) {
        moved[i] = moved_at_random(scratch, moved[i], step, random_stream(scratch, FOR_NUDGE, 0, i));
    }
    const Evaluator elsewhere = evaluator_with(&e->forward, scratch, parameters, moved);
    const Tensor **outputs = evaluator_try(&elsewhere, scratch, *targets, e->holds);
    double change = outputs ? 0 : NAN;
    double changes = 0;
    double sizes = 0;
    bool are_softmaxes = true;
    for (int t = 0; outputs && t < targets->count; t++) {
        const Reals w = reals_of(scratch, e->weights[t]);
        const Reals before = reals_of(scratch, e->outputs[t]);
        const Reals after = reals_of(scratch, outputs[t]);
        change = after.count == before.count ? change : NAN;
        for (int64_t i = 0; i < min_i64(after.count, before.count); i++) {
            change += w.at[i] * (after.at[i] - before.at[i]);
            changes += fabs(w.at[i] * (after.at[i] - before.at[i]));
            sizes += fabs(w.at[i] * before.at[i]);
        }
        are_softmaxes &= softmax_behind(targets->items[t]) != NULL;
    }
    arena_free(scratch);
    const double rounding = 100 * DBL_EPSILON * sizes;
    return fabs(change) <= rounding && (are_softmaxes || rounding < cancelled * changes);
}
