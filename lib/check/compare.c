#include "check/compare.h"

#include "check/directions.h"
#include "check/numerics.h"

#include <math.h>

/* How far nearby points lie, as a fraction of each element's size. */
static const double NUDGES[] = {1e-3, 1e-2};

/* A sound gradient mostly agrees within this share of the tolerance. */
static const double NARROW = 1e-3;

/* Smaller elements than this share of the largest are taken for rounding, until that is measured. */
static const double UNMEASURED_NOISE = 1e-14;

/* The positions of a point's random directions. */
enum { FIRST_DIRECTION, SECOND_DIRECTION, LINEARITY_DIRECTIONS };

static Line line_of(Leg *leg) {
    return (Line){leg, 1, 1};
}

static Leg numbered_leg(Arena *arena, const Question *q, int source, int position) {
    return random_leg(arena, q->at, source, random_stream(arena, FOR_DIRECTION, q->at->series, position));
}

static Leg single_real(Leg leg, int64_t real) {
    return (Leg){leg.source, leg.direction, real, real + 1};
}

int64_t furthest_from_builtin(const Question *q, int source, double relative) {
    const Evaluation *e = q->at;
    if (!e->builtin_gradients || !shape_equal(&e->builtin_gradients[source]->shape, &q->gradients[source]->shape)) {
        return NO_ELEMENT;
    }
    const Reals g = reals_of(e->arena, q->gradients[source]);
    const Reals builtin = reals_of(e->arena, e->builtin_gradients[source]);
    const double *noise = q->gradient_noise ? reals_of(e->arena, q->gradient_noise[source].elements).at : NULL;
    const double guess = UNMEASURED_NOISE * typical_size(builtin, 0);
    const double given = isnan(e->tolerance.absolute) ? 0 : e->tolerance.absolute;
    int64_t furthest = NO_ELEMENT;
    double widest = 0;
    for (int64_t i = 0; i < g.count; i++) {
        const double gap = fabs(g.at[i] - builtin.at[i]);
        const double bound = relative * fabs(builtin.at[i]) + given + (noise ? NOISE_MARGIN * noise[i] : guess);
        if (gap > bound && gap > widest && isfinite(gap)) {
            furthest = i;
            widest = gap;
        }
    }
    return furthest;
}

/* A line along which a gradient was judged. */
typedef struct LineTrial {
    Leg leg;
    Judgement judgement;
} LineTrial;

static LineTrial try_leg(const Question *q, Leg leg) {
    return (LineTrial){leg, judge_line(q, line_of(&leg), q->at->tolerance.relative)};
}

static bool is_narrow(const Question *q, LineTrial trial) {
    return trial.judgement.verdict == AGREES &&
           trial.judgement.confirmed_norm > NARROW * forecast_along(q, line_of(&trial.leg)).norm;
}

/* Returns the first random line that differs, or else the first of all. */
static LineTrial try_random_legs(Arena *arena, const Question *q, int source) {
    const LineTrial first = try_leg(q, numbered_leg(arena, q, source, FIRST_DIRECTION));
    if (first.judgement.verdict != AGREES) {
        return first;
    }
    const double level = drowning_level(arena, first.leg.direction, q->gradients[source]);
    LineTrial last = first;
    if (isfinite(level)) {
        last.leg.direction = tensor_copy(arena, first.leg.direction);
        level_direction(arena, last.leg.direction, q->gradients[source], level);
        last = try_leg(q, last.leg);
    }
    /* The errors of many elements may cancel along one direction, but seldom closely. */
    if (last.judgement.verdict != DIFFERS && (is_narrow(q, first) || is_narrow(q, last))) {
        last = try_leg(q, numbered_leg(arena, q, source, SECOND_DIRECTION));
    }
    return last.judgement.verdict == DIFFERS ? last : first;
}

/* An element in which gtape's own rules give another slope is tried alone, since a random line could drown it. */
static LineTrial try_point(Arena *arena, const Question *q, int source) {
    const double relative = q->at->tolerance.relative;
    const int64_t real = furthest_from_builtin(q, source, relative);
    if (real == NO_ELEMENT) {
        return try_random_legs(arena, q, source);
    }
    Leg leg = single_real(numbered_leg(arena, q, source, FIRST_DIRECTION), real);
    const double rival = forecast_along(&(Question){q->at, q->at->builtin_gradients}, line_of(&leg)).slope;
    const LineTrial alone = {leg, judge_line_against(q, line_of(&leg), relative, rival)};
    const LineTrial random = alone.judgement.verdict == DIFFERS ? alone : try_random_legs(arena, q, source);
    return random.judgement.verdict == DIFFERS || is_confirmed(alone.judgement.verdict) ? random : alone;
}

/* Halves the line, keeping the half with the larger gap, down to one real. */
static Leg worst_real(const Question *q, LineTrial trial) {
    Leg leg = trial.leg;
    while (leg.end - leg.first > 1) {
        Leg halves[] = {leg, leg};
        double gaps[LENGTH(halves)];
        halves[0].end = halves[1].first = leg.first + (leg.end - leg.first) / 2;
        for (int i = 0; i < LENGTH(halves); i++) {
            const Line half = line_of(&halves[i]);
            gaps[i] = fabs(estimate_along(q, half, trial.judgement.step).central - forecast_along(q, half).slope);
        }
        leg = halves[gaps[1] > gaps[0]];
    }
    return leg;
}

static Answer answer_of(const Question *q, LineTrial trial) {
    if (trial.judgement.verdict != DIFFERS) {
        return (Answer){trial.judgement.verdict};
    }
    const Arena *arena = q->at->arena;
    const Leg *leg = &trial.leg;
    const double slope = estimate_along(q, line_of(&trial.leg), trial.judgement.step).central;
    return (Answer){DIFFERS, element_of_real(leg->direction, leg->first),
                    slope / reals_of(arena, leg->direction).at[leg->first],
                    reals_of(arena, q->gradients[leg->source]).at[leg->first]};
}

/* A disagreement must hold for one element alone. Among many that climb a fine staircase, some jump at any step. */
static LineTrial narrow_down(const Question *q, LineTrial trial) {
    if (trial.judgement.verdict != DIFFERS || trial.leg.end - trial.leg.first == 1) {
        return trial;
    }
    const LineTrial alone = try_leg(q, worst_real(q, trial));
    return alone.judgement.verdict == DIFFERS ? alone : (LineTrial){0};
}

Answer compare_element(const Question *q, int source, int64_t real) {
    Arena *scratch = arena_child(q->at->arena);
    const Answer answer =
        answer_of(q, try_leg(q, single_real(numbered_leg(scratch, q, source, FIRST_DIRECTION), real)));
    arena_free(scratch);
    return answer;
}

/* Whether the gradients along two directions add up to that along their sum, and none has a kink, within `slack`. */
static bool is_linear_along(const Question *q, Leg a, Leg b, double step, double slack) {
    const Estimate first = estimate_along(q, line_of(&a), step);
    const Estimate second = estimate_along(q, line_of(&b), step);
    const Reals sum = reals_of(q->at->arena, a.direction);
    const Reals term = reals_of(q->at->arena, b.direction);
    for (int64_t i = 0; i < sum.count; i++) {
        sum.at[i] += term.at[i];
    }
    const Estimate both = estimate_along(q, line_of(&a), step);
    return fabs(first.ahead - first.behind) < slack && fabs(second.ahead - second.behind) < slack &&
           fabs(first.central + second.central - both.central) < slack;
}

/* A median has no kink along any line through a tie, and still no gradient there. So one line cannot tell. */
static bool is_differentiable(Arena *arena, const Question *q, LineTrial fault) {
    enum { PAIRS = 6 };
    const double slack = NEGLIGIBLE * NEGLIGIBLE * fault.judgement.gap;
    const double steps[] = {fault.judgement.step, fault.judgement.step / 100};
    for (int i = 0; i < LENGTH(steps); i++) {
        int pair = 0;
        for (bool is_linear = true; is_linear && pair < PAIRS; pair += is_linear) {
            Arena *scratch = arena_child(arena);
            const Leg a = numbered_leg(scratch, q, fault.leg.source, LINEARITY_DIRECTIONS + 2 * pair);
            const Leg b = numbered_leg(scratch, q, fault.leg.source, LINEARITY_DIRECTIONS + 2 * pair + 1);
            is_linear = is_linear_along(q, a, b, steps[i], slack);
            arena_free(scratch);
        }
        if (pair == PAIRS) {
            return true;
        }
    }
    return false;
}

/* At the edge of a domain, a random move leaves it. One of the others may lead inside. */
typedef enum { ANY_WAY, UPWARD, INWARD, DOWNWARD, WAY_COUNT } Way;

static void turn(const Evaluation *e, Leg leg, Way way) {
    const Reals x = reals_of(e->arena, e->sources[leg.source]);
    const Reals d = reals_of(e->arena, leg.direction);
    double mean = 0;
    for (int64_t i = 0; i < x.count; i++) {
        mean += isfinite(x.at[i]) ? x.at[i] / (double)x.count : 0;
    }
    for (int64_t i = 0; i < x.count && way != ANY_WAY; i++) {
        d.at[i] = copysign(d.at[i], way == UPWARD ? 1 : way == INWARD ? mean - x.at[i] : -1);
    }
}

Evaluation *evaluate_nearby(Arena *arena, const Evaluation *e, const int *sources, int count, int attempt) {
    Line line = {0};
    for (int i = 0; i < count; i++) {
        PUSH(arena, &line, random_leg(arena, e, sources[i], random_stream(arena, FOR_NUDGE, attempt, sources[i])));
    }
    Evaluation *nearby = NULL;
    for (Way way = ANY_WAY; way < WAY_COUNT && !nearby; way++) {
        Arena *own = arena_child(arena);
        for (int i = 0; i < count; i++) {
            turn(e, line.items[i], way);
        }
        nearby = evaluate_along(own, e, line, NUDGES[attempt % LENGTH(NUDGES)]);
        arena_free(nearby ? NULL : own);
    }
    return nearby;
}

/* With the noise of the question's own point, which is much the same. The fault is sought only if `locates`. */
static Answer answer_nearby(const Question *q, int source, int attempt, bool locates) {
    Arena *scratch = arena_child(q->at->arena);
    Evaluation *nearby = evaluate_nearby(scratch, q->at, &source, 1, attempt);
    Answer answer = {UNCLEAR};
    if (nearby) {
        const Question there = {nearby, nearby->gradients, q->gradient_noise, q->output_noise};
        const LineTrial trial = try_point(scratch, &there, source);
        answer = locates ? answer_of(&there, narrow_down(&there, trial)) : (Answer){trial.judgement.verdict};
    }
    arena_free(scratch);
    return answer;
}

/* A wrong rule is wrong nearby too, where a kink or a jump is not any more. A fault must show at two points, and none
 * may agree. */
static Answer settle_nearby(const Question *q, int source, Answer first) {
    for (int attempt = 0; attempt < LENGTH(NUDGES); attempt++) {
        const Answer answer = answer_nearby(q, source, attempt, first.verdict != DIFFERS);
        if (is_confirmed(answer.verdict)) {
            return answer;
        }
        if (answer.verdict == DIFFERS && first.verdict == DIFFERS) {
            return first;
        }
        first = answer.verdict == DIFFERS ? answer : first;
    }
    return (Answer){UNCLEAR};
}

/* A custom gradient may stand for a function that stops gradients inside, as a solver does. It is right if it is the
 * derivative with nothing held. */
static bool agrees_with_nothing_held(Arena *arena, const Question *q, int source) {
    Evaluation unheld = *q->at;
    unheld.holds = NULL;
    const Question freely = {&unheld, q->gradients, q->gradient_noise, q->output_noise};
    return q->at->pullback->has_custom_rules && q->at->holds->tensors.count > 0 &&
           is_confirmed(try_point(arena, &freely, source).judgement.verdict);
}

static Answer compare_with_measured_noise(Arena *arena, Evaluation *e, int source) {
    const Question q = {e, e->gradients, rule_noise(e), output_noise(e)};
    const LineTrial trial = narrow_down(&q, try_point(arena, &q, source));
    const Answer here = answer_of(&q, trial);
    if (is_confirmed(here.verdict)) {
        return here;
    }
    const Answer around = settle_nearby(&q, source, here);
    const bool is_wrong_here =
        around.verdict != DIFFERS && here.verdict == DIFFERS && is_differentiable(arena, &q, trial);
    const Answer answer = is_wrong_here ? here : around;
    return answer.verdict == DIFFERS && agrees_with_nothing_held(arena, &q, source) ? (Answer){AGREES} : answer;
}

/* Measuring the noise costs many runs, so that waits until nothing else confirms the gradient. */
Answer compare_gradient(Evaluation *e, int source) {
    Arena *scratch = arena_child(e->arena);
    const Question q = {e, e->gradients};
    const bool has_rival = furthest_from_builtin(&q, source, e->tolerance.relative) != NO_ELEMENT;
    Answer answer = {has_rival && agrees_with_nothing_held(scratch, &q, source)
                         ? AGREES
                         : try_point(scratch, &q, source).judgement.verdict};
    if (answer.verdict == UNCLEAR) {
        answer = answer_nearby(&q, source, 0, false);
    }
    if (!is_confirmed(answer.verdict)) {
        answer = compare_with_measured_noise(scratch, e, source);
    }
    arena_free(scratch);
    return answer;
}

Answer compare_at_point(const Question *q, int source) {
    Arena *scratch = arena_child(q->at->arena);
    const LineTrial trial = narrow_down(q, try_point(scratch, q, source));
    const bool is_at_kink = trial.judgement.verdict == DIFFERS && !is_differentiable(scratch, q, trial);
    const Answer answer = is_at_kink ? (Answer){UNCLEAR} : answer_of(q, trial);
    arena_free(scratch);
    return answer;
}
