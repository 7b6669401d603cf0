#include "check/weights.h"

#include "check/directions.h"
#include "check/numerics.h"

#include <math.h>

/* An output's response is measured at two steps. It is rounding noise unless it follows them. */
static const double LONG_STEP = 1e-5;
static const double SHORT_STEP = 1e-7;

/* Smaller responses than this share of the largest are raised to it. A higher share would let the elements that are
 * small by chance drown the others. */
static const double SMALLEST_SHARE = 1e-2;

/* Keeps the weights of vanishing probabilities from overflowing a gradient. */
static const double LARGEST_BOOST = 1e60;

/* Of an element's size, the share that counts as a response, since its rounding grows with its weight too. */
static const double SIZE_SHARE = 1e-3;

static Line line_through_all(Arena *arena, const Evaluation *e) {
    Line line = {0};
    const int count = e->pullback->tape.sources.count;
    for (int i = 0; i < count; i++) {
        if (is_free_source(e, i) || (i == count - 1 && line.count == 0)) {
            PUSH(arena, &line, random_leg(arena, e, i, random_stream(arena, FOR_BALANCE, e->series, i)));
        }
    }
    return line;
}

/* How far each real of the outputs moves with the sources; 0 where that is not known. NULL if nowhere. */
static Reals *responses(Arena *arena, const Evaluation *e) {
    const Line line = line_through_all(arena, e);
    const Tensor **far = outputs_along(arena, e, line, LONG_STEP);
    const Tensor **near = far ? outputs_along(arena, e, line, SHORT_STEP) : NULL;
    Reals *all = near ? NEW_ARRAY(arena, Reals, e->pullback->tape.targets.count) : NULL;
    for (int t = 0; all && t < e->pullback->tape.targets.count; t++) {
        const Reals y = reals_of(arena, e->outputs[t]);
        const Reals beside = reals_of(arena, near[t]);
        all[t] = reals_of(arena, far[t]);
        for (int64_t i = 0; i < y.count; i++) {
            const double rate = (all[t].at[i] - y.at[i]) / LONG_STEP;
            const bool follows = fabs((beside.at[i] - y.at[i]) / SHORT_STEP - rate) < fabs(rate) / 4;
            all[t].at[i] = follows ? fmax(fabs(rate), SIZE_SHARE * fabs(y.at[i])) : 0;
        }
    }
    return all;
}

static Tensor **balanced_weights(const Evaluation *e) {
    const int count = e->pullback->tape.targets.count;
    Tensor **weights = NEW_ARRAY(e->arena, Tensor *, count);
    int64_t elements = 0;
    for (int t = 0; t < count; t++) {
        weights[t] = random_weights(e->arena, e->outputs[t], random_stream(e->arena, FOR_WEIGHTS, e->series, t));
        elements += tensor_count(weights[t]);
    }
    Arena *scratch = arena_child(e->arena);
    const Reals *moves = elements > 1 ? responses(scratch, e) : NULL;
    double level = 0;
    for (int t = 0; moves && t < count; t++) {
        level = fmax(level, SMALLEST_SHARE * largest_size(moves[t]));
    }
    for (int t = 0; moves && t < count; t++) {
        const Reals w = reals_of(scratch, weights[t]);
        for (int64_t i = 0; i < w.count; i++) {
            w.at[i] *= moves[t].at[i] > 0 && moves[t].at[i] < level ? fmin(level / moves[t].at[i], LARGEST_BOOST) : 1;
        }
    }
    arena_free(scratch);
    return weights;
}

/* Differences cannot follow an infinite output, nor a logit that is masked with the lowest float. */
static bool is_out_of_reach(double output) {
    return isinf(output) || output <= -1e30;
}

/* Returns whether there were any. */
static bool drop_out_of_reach(const Evaluation *e, Tensor *const *weights) {
    bool has_any = false;
    for (int t = 0; t < e->pullback->tape.targets.count; t++) {
        const Reals w = reals_of(e->arena, weights[t]);
        const Reals y = reals_of(e->arena, e->outputs[t]);
        for (int64_t i = 0; i < w.count; i++) {
            has_any |= is_out_of_reach(y.at[i]);
            w.at[i] = is_out_of_reach(y.at[i]) ? 0 : w.at[i];
        }
    }
    return has_any;
}

bool evaluate_under_random_weights(Evaluation *e) {
    Tensor **weights = balanced_weights(e);
    if (!evaluate_backward(e, (const Tensor *const *)weights)) {
        return false;
    }
    /* Such outputs lose their weight only once they are known to spoil no gradient. */
    const bool is_spoiled = any_unsound(e->gradients, e->pullback->tape.sources.count, INFINITIES_TOO);
    return is_spoiled || !drop_out_of_reach(e, weights) || evaluate_backward(e, (const Tensor *const *)weights);
}

const Tensor *const *searching_weights(const Evaluation *e, int turn) {
    const int count = e->pullback->tape.targets.count;
    const int chosen = turn % (2 * count + 1); /* Past the last output, all of them are chosen. */
    Tensor **weights = balanced_weights(e);
    drop_out_of_reach(e, weights);
    for (int t = 0; t < count; t++) {
        scale_reals(reals_of(e->arena, weights[t]), chosen < count && t != chosen ? 0
                                                    : turn / 2 % 2                ? 1
                                                                                  : LARGE_UPSTREAM);
    }
    return (const Tensor *const *)weights;
}
