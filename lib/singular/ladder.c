#include "singular/ladder.h"

#include <float.h>
#include <math.h>

/* The ladder sinks only so far below its first window. Further down, rounding would imitate limits and poles. */
enum { FIRST_RUNGS = 4, FURTHER_RUNGS = 4, REFINEMENTS = 6 };

static const double LONGEST_STEP = 0.25;
static const double LEAST_SHARE = 0.01;

typedef struct Climb {
    const Ladder *ladder;
    Arena *arena;
    const double *const *samples[RUNGS][LADDER_SIDES];
    bool is_taken[RUNGS];
    const double *const *jittered[LADDER_SIDES]; /* These were taken a hair beside the rung `jittered_rung`. */
    int jittered_rung;
    int top; /* The rungs from `top` to `bottom` have been sampled. */
    int bottom;
    double size_of_noise; /* The witnesses lend this size to a tensor that is nothing but noise. */
    int lowest;           /* The bottom may sink to this rung. */
    bool follows_targets; /* The ladder may rise only as long as the targets still approach their values steadily. */
} Climb;

/* What the needed limits still lack. */
typedef struct Needs {
    bool has_unknown;
    bool has_rough;
    bool has_suspect;
} Needs;

static double step_at(int rung, int side) {
    return (side == 0 ? LONGEST_STEP : -LONGEST_STEP) * pow(RUNG_RATIO, -rung);
}

static void take(Climb *c, int rung) {
    for (int side = 0; side < LADDER_SIDES && !c->is_taken[rung]; side++) {
        c->samples[rung][side] = c->ladder->sample(c->ladder->argument, c->arena, step_at(rung, side));
    }
    c->is_taken[rung] = true;
}

static void take_confirmations(Climb *c) {
    take(c, RUNGS - 1);
    for (int side = 0; side < LADDER_SIDES; side++) {
        const double step = step_at(c->bottom, side);
        c->jittered[side] = c->ladder->sample(c->ladder->argument, c->arena, step * (1 + 1e-7) + 8 * DBL_EPSILON);
    }
    c->jittered_rung = c->bottom;
}

static double sample_at(const Climb *c, int rung, int side, int track, int64_t index) {
    return c->samples[rung][side] ? c->samples[rung][side][track][index] : NAN;
}

static Limit limit_at(const Climb *c, int track, int64_t index) {
    RungSamples samples;
    samples.count = c->bottom - c->top + 1;
    samples.can_confirm = c->jittered_rung == c->bottom;
    samples.noise = 0;
    samples.rungs_left = RUNGS - 1 - c->bottom;
    for (int side = 0; side < LADDER_SIDES; side++) {
        for (int i = 0; i < samples.count; i++) {
            samples.sides[side][i] = sample_at(c, c->top + i, side, track, index);
        }
        samples.deepest[side] = sample_at(c, RUNGS - 1, side, track, index);
        const double beside = samples.can_confirm && c->jittered[side] ? c->jittered[side][track][index] : NAN;
        samples.noise = fmax(samples.noise, fabs(beside - samples.sides[side][samples.count - 1]));
    }
    const double least_size = c->ladder->tracks[track].least_size;
    const double last = fmax(fabs(samples.sides[0][samples.count - 1]), fabs(samples.sides[1][samples.count - 1]));
    const bool is_noise =
        c->ladder->tracks[track].is_all_noise && (samples.noise >= 1e-3 * last || last <= 1e-6 * c->size_of_noise);
    return limit_of(&samples, c->ladder->accepted, is_noise ? c->size_of_noise : least_size);
}

static bool is_sharp(const Climb *c, const Track *track, const Limit *limit) {
    return limit->kind == LIMIT_FOUND && limit_is_within(limit, c->ladder->sought, track->least_size);
}

/* A number that has converged, even roughly, gives way only to a sharper limit that agrees with it. At shorter steps
 * whole terms round away, and the samples can then settle on a wrong value. */
static void improve(Limit *limit, Limit candidate) {
    const bool has_converged =
        limit->kind == LIMIT_FOUND || (limit->kind == LIMIT_UNKNOWN && limit->error < 1e-3 * limit->size);
    const bool is_estimate =
        candidate.kind == LIMIT_FOUND || (candidate.kind == LIMIT_UNKNOWN && limit->kind != LIMIT_FOUND);
    const bool refines =
        is_estimate && candidate.error <= limit->error && fabs(candidate.value - limit->value) <= 10 * limit->error;
    const bool is_open = limit->kind == LIMIT_UNKNOWN || limit->kind == LIMIT_SUSPECT;
    if (has_converged ? refines : is_open || candidate.kind == LIMIT_FOUND) {
        *limit = candidate;
    }
}

/* Returns whether the track's least size grew, which may settle more of its limits. */
static bool update_track(const Climb *c, int index) {
    Track *track = &c->ladder->tracks[index];
    double largest = 0;
    for (int64_t i = 0; i < track->count; i++) {
        Limit *limit = &track->limits[i];
        if (!is_sharp(c, track, limit)) {
            improve(limit, limit_at(c, index, i));
        }
        if (limit->kind == LIMIT_UNKNOWN && limit_is_within(limit, c->ladder->accepted, track->least_size)) {
            limit->kind = LIMIT_FOUND;
        }
        largest = limit->kind == LIMIT_FOUND ? fmax(largest, limit->size) : largest;
    }
    const bool grows = LEAST_SHARE * largest > 2 * track->least_size;
    track->least_size = fmax(track->least_size, LEAST_SHARE * largest);
    return grows;
}

static Needs update(const Climb *c) {
    Needs needs = {0};
    for (int index = 0; index < c->ladder->track_count; index++) {
        const Track *track = &c->ladder->tracks[index];
        if (update_track(c, index)) {
            update_track(c, index);
        }
        for (int64_t i = 0; i < track->count; i++) {
            const Limit *limit = &track->limits[i];
            const bool is_needed = track->is_needed && track->is_needed[i];
            needs.has_unknown |= is_needed && limit->kind == LIMIT_UNKNOWN;
            needs.has_rough |= is_needed && limit->kind == LIMIT_FOUND && !is_sharp(c, track, limit);
            needs.has_suspect |= limit->kind == LIMIT_SUSPECT;
        }
    }
    return needs;
}

/* In the end, an error is measured against the tensor's largest number. A derivative that vanishes throughout is all
 * noise, and its witnesses lend it a size: a small share of how much they change, or a tiny one of their values. */
static void measure_leniently(Climb *c) {
    const Ladder *ladder = c->ladder;
    double size = 0;
    for (int t = 0; t < ladder->track_count; t++) {
        for (int64_t i = 0; !ladder->tracks[t].is_needed && i < ladder->tracks[t].count; i++) {
            const Limit *limit = &ladder->tracks[t].limits[i];
            const double change = fabs(sample_at(c, c->top, 0, t, i) - limit->value);
            size = limit->kind == LIMIT_FOUND ? fmax(size, fmax(1e-3 * change, 1e-6 * fabs(limit->value))) : size;
        }
    }
    for (Track *track = ladder->tracks; track < ladder->tracks + ladder->track_count; track++) {
        track->is_all_noise = true;
        for (int64_t i = 0; i < track->count; i++) {
            track->is_all_noise &= !(fabs(track->limits[i].value) > 1e3 * track->limits[i].error);
        }
        track->least_size /= LEAST_SHARE;
    }
    c->size_of_noise = size;
    take_confirmations(c);
    update(c);
}

/* Returns how far the targets are from their values at the point. That is 0 if it is only rounding, and the largest
 * float if both sides have left the domain. */
static double departure_at(const Climb *c, int rung) {
    double departure = 0;
    for (int t = 0; t < c->ladder->track_count; t++) {
        const Track *track = &c->ladder->tracks[t];
        for (int64_t i = 0; track->at_point && i < track->count; i++) {
            const double value = track->at_point[i];
            const double gap =
                fmax(fabs(sample_at(c, rung, 0, t, i) - value), fabs(sample_at(c, rung, 1, t, i) - value));
            if (isfinite(value) && !(gap <= 1e-12 * fabs(value))) {
                departure = fmax(departure, fmin(gap, DBL_MAX));
            }
        }
    }
    return departure;
}

/* A smooth function departs as a low power of the step, and one at a branch point as its root. */
static bool approaches_below(const Climb *c, int rung) {
    const double near = departure_at(c, rung + 1);
    const double far = departure_at(c, rung);
    return near == 0 || (far >= 1.8 * near && far <= 200 * near);
}

static bool take_window(Climb *c, int top) {
    c->top = top;
    c->bottom = top + FIRST_RUNGS - 1;
    c->lowest = (int)min_i64(c->bottom + FURTHER_RUNGS, RUNGS - 1);
    bool approaches = true;
    for (int rung = c->top; rung <= c->bottom; rung++) {
        take(c, rung);
        approaches &= rung == c->top || approaches_below(c, rung - 1);
    }
    return approaches;
}

/* Steps that are wider than some feature of the function make it look broken, or flat. That shows in targets which do
 * not approach their values, although they have arrived on the last rung. The first window then moves down. */
static void choose_window(Climb *c) {
    const int usual = c->ladder->order == 1 ? 5 : c->ladder->order == 2 ? 3 : 1;
    c->follows_targets = take_window(c, usual);
    if (c->follows_targets) {
        return;
    }
    take(c, RUNGS - 1);
    const bool arrives = departure_at(c, RUNGS - 1) < 0.1 * departure_at(c, c->bottom);
    for (int top = usual + 1; arrives && !c->follows_targets && top + FIRST_RUNGS <= RUNGS; top++) {
        c->follows_targets = take_window(c, top);
    }
    if (!c->follows_targets) {
        take_window(c, usual);
    }
}

static bool can_rise(Climb *c) {
    if (c->top > 0) {
        take(c, c->top - 1);
    }
    return c->top > 0 && (!c->follows_targets || approaches_below(c, c->top - 1));
}

/* Longer steps have less noise, and shorter ones resolve narrower features, so the two take turns. */
static bool extend(Climb *c, int turn) {
    const bool can_sink = c->bottom < c->lowest;
    if ((turn % 2 == 0 || !can_sink) && can_rise(c)) {
        c->top--;
        return true;
    }
    if (can_sink) {
        take(c, ++c->bottom);
    }
    return can_sink;
}

void ladder_climb(Arena *arena, const Ladder *ladder) {
    Climb c = {ladder, arena_child(arena)};
    for (Track *track = ladder->tracks; track < ladder->tracks + ladder->track_count; track++) {
        track->limits = NEW_ARRAY(arena, Limit, track->count);
        track->least_size = 0;
        track->is_all_noise = false;
    }
    choose_window(&c);
    for (int turn = 0;;) {
        const Needs needs = update(&c);
        if (needs.has_suspect) {
            take_confirmations(&c);
        } else if (!needs.has_unknown && !(needs.has_rough && turn < REFINEMENTS)) {
            break;
        } else if (!extend(&c, turn++)) {
            measure_leniently(&c);
            break;
        }
    }
    arena_free(c.arena);
}
