#include "check/together.h"

#include "check/compare.h"
#include "check/directions.h"

#include <math.h>

/* The share of the tolerance that a joint line may take. The errors of two sources, or of many elements, will not
 * cancel that closely. */
static const double STRICTNESS = 1e-2;

/* The sources with the largest terms move less, by up to this factor, so that more of the others show. */
static const double LEVELLING = 30;

/* Leaves the norm of each leg's terms in `norms`. */
static Line levelled_line(Arena *arena, const Question *q, const SourceList *open, double *norms) {
    Line line = {0};
    double level = 0;
    for (int i = 0; i < open->count; i++) {
        const int source = open->items[i];
        Leg leg = random_leg(arena, q->at, source, random_stream(arena, FOR_JOINT_DIRECTION, q->at->series, source));
        const Tensor *gradient = q->gradients[source];
        level_direction(arena, leg.direction, gradient, drowning_level(arena, leg.direction, gradient));
        norms[i] = forecast_along(q, (Line){&leg, 1, 1}).norm;
        level = fmax(level, norms[i] / LEVELLING);
        PUSH(arena, &line, leg);
    }
    double shortest = INFINITY;
    for (int i = 0; i < open->count; i++) {
        shortest = fmin(shortest, norms[i]);
    }
    level = fmax(level, shortest);
    for (int i = 0; i < open->count; i++) {
        if (norms[i] > level) {
            scale_reals(reals_of(arena, line.items[i].direction), level / norms[i]);
            norms[i] = level;
        }
    }
    return line;
}

/* Returns the line's verdict, or UNCLEAR if it confirms no source. */
static Verdict confirm_largest(const Question *q, SourceList *open, Verdict *verdicts) {
    Arena *scratch = arena_child(q->at->arena);
    double *norms = NEW_ARRAY(scratch, double, open->count);
    const Line line = levelled_line(scratch, q, open, norms);
    double largest = 0;
    for (int i = 0; i < open->count; i++) {
        largest = fmax(largest, norms[i]);
    }
    /* The gap must be small beside one source's terms, and not only beside those of all. */
    const double share = largest > 0 ? largest / forecast_along(q, line).norm : 1;
    const Judgement judgement = judge_line(q, line, STRICTNESS * share * q->at->tolerance.relative);
    const int before = open->count;
    open->count = 0;
    for (int i = 0; i < before; i++) {
        const bool is_seen = judgement.verdict == AGREES && norms[i] > 0 &&
                             norms[i] >= fmax(share * judgement.confirmed_norm, STRICTNESS * STRICTNESS * largest);
        if (is_seen || judgement.verdict == FAINT) {
            verdicts[open->items[i]] = judgement.verdict;
        } else {
            open->items[open->count++] = open->items[i];
        }
    }
    arena_free(scratch);
    return judgement.verdict == DIFFERS || open->count < before ? judgement.verdict : UNCLEAR;
}

Verdict confirm_together(Evaluation *e, SourceList *open, Verdict *verdicts) {
    const Question q = {e, e->gradients};
    while (open->count > 0) {
        const Verdict verdict = confirm_largest(&q, open, verdicts);
        if (!is_confirmed(verdict)) {
            return verdict;
        }
    }
    return AGREES;
}

bool differ_together(Evaluation *e, const SourceList *sources) {
    Arena *scratch = arena_child(e->arena);
    const Question q = {e, e->gradients};
    const Line line = levelled_line(scratch, &q, sources, NEW_ARRAY(scratch, double, sources->count));
    const bool differs = shows_fault(&q, line, e->tolerance.relative);
    arena_free(scratch);
    return differs;
}

Verdict confirm_together_nearby(const Evaluation *e, SourceList *open, Verdict *verdicts) {
    Arena *scratch = arena_child(e->arena);
    Evaluation *nearby = evaluate_nearby(scratch, e, open->items, open->count, 0);
    const Verdict verdict = nearby ? confirm_together(nearby, open, verdicts) : UNCLEAR;
    arena_free(scratch);
    return verdict;
}
