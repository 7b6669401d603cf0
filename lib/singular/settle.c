#include "singular/settle.h"

#include "singular/ladder.h"

#include <float.h>
#include <math.h>

/* Below this step, rounding may leave the operands as singular as they are at the point. */
static const double STEP_THAT_SEPARATES = 1e-6;

/* A witness is continuous if its limit is its value to within this share. Rounding at the point itself may be poor. */
static const double WITNESS_TOLERANCE = 1e-4;

typedef struct Settling {
    const SingularPoint *point;
    Tensor *const *derivatives;
    int count; /* The derivatives have this many tracks, and the witnesses have the rest. */
    int track_count;
    bool **is_open;    /* For each derivative, this marks the numbers that have no limit yet. */
    bool **is_doubted; /* These were too noisy in an earlier attempt, so a frozen one cannot show that they have no
                          limit. */
    Probe probe;
    Settlement worst; /* This is about the numbers that the latest attempt left open. */
} Settling;

/* A frozen switch keeps its count at any step, but a tie that is still there has only been rounded back. */
static bool is_still_singular(const SingularPoint *point, const Reading *reading, Freezing freezing) {
    for (int i = 0; i < point->prober->sites.count; i++) {
        const bool should_part = freezing != FREEZE_ALL || point->prober->sites.items[i].kind == SITE_DEGENERATE;
        if (should_part && point->is_isolated[i] && reading->counts[i] >= point->reading.counts[i]) {
            return true;
        }
    }
    return false;
}

static const double *const *sample(void *argument, Arena *arena, double step) {
    Settling *s = argument;
    s->probe.step = step;
    const Reading reading = probe_run(s->point->prober, arena, s->probe);
    const bool is_suspect = fabs(step) < STEP_THAT_SEPARATES;
    if (!reading.counts || (is_suspect && is_still_singular(s->point, &reading, s->probe.changes.freezing))) {
        return NULL;
    }
    const double **tracks = NEW_ARRAY(arena, const double *, s->track_count);
    for (int i = 0; i < s->track_count; i++) {
        if (!shape_equal(&reading.tensors[i]->shape, &s->point->reading.tensors[i]->shape)) {
            return NULL;
        }
        tracks[i] = reading.tensors[i]->data;
    }
    return tracks;
}

static Track *limits_along(Arena *arena, Settling *s, int line) {
    Track *tracks = NEW_ARRAY(arena, Track, s->track_count);
    for (int t = 0; t < s->track_count; t++) {
        tracks[t].count = real_count(s->point->reading.tensors[t]);
        const bool is_target = t >= s->count && t < s->count + s->point->prober->target_count;
        tracks[t].at_point = is_target ? s->point->reading.tensors[t]->data : NULL;
        tracks[t].is_needed = t < s->count ? s->is_open[t] : NULL;
    }
    const Accuracy accuracy = s->point->accuracy;
    s->probe.line = line;
    ladder_climb(arena, &(Ladder){tracks, s->track_count, s->point->prober->singularities->order, accuracy.sought,
                                  accuracy.accepted, sample, s});
    return tracks;
}

static bool agrees(const Limit *limit, double number, double tolerance) {
    return isfinite(number) && fabs(limit->value - number) <= 4 * limit->error + tolerance * fabs(number);
}

static bool changes_any(const Settling *s, const Track *tracks) {
    for (int t = 0; t < s->count; t++) {
        for (int64_t i = 0; i < tracks[t].count; i++) {
            const Limit *limit = &tracks[t].limits[i];
            if (s->is_open[t][i] && limit->kind == LIMIT_FOUND &&
                !agrees(limit, real_at(s->derivatives[t], i), s->point->accuracy.sought)) {
                return true;
            }
        }
    }
    return false;
}

/* A limit that depends on the line is a jump. */
static void merge_lines(const Settling *s, const Track *tracks, const Track *others) {
    for (int t = 0; t < s->track_count; t++) {
        for (int64_t i = 0; i < tracks[t].count; i++) {
            Limit *limit = &tracks[t].limits[i];
            const Limit *other = &others[t].limits[i];
            const bool bears_out = other->kind == LIMIT_UNKNOWN && agrees(other, limit->value, 0) &&
                                   limit_is_within(other, 100 * s->point->accuracy.accepted, tracks[t].least_size);
            if (limit->kind != LIMIT_FOUND || bears_out) {
                continue;
            }
            if (other->kind == LIMIT_FOUND && limits_differ(limit, other, tracks[t].least_size)) {
                *limit =
                    (Limit){LIMIT_JUMPS, limit->value / 2 + other->value / 2, fabs(limit->value - other->value) / 2};
            } else if (other->kind != LIMIT_FOUND || other->error < limit->error) {
                *limit = *other;
            }
        }
    }
}

static bool is_broken(const Limit *limit) {
    return limit->kind == LIMIT_JUMPS || limit->kind == LIMIT_DIVERGES;
}

/* A lower derivative may be wrong at the point itself, and so is only compared from side to side. */
static bool witness_breaks(const Settling *s, const Track *tracks, int t, int64_t index) {
    const Limit *limit = &tracks[t].limits[index];
    const bool is_derivative = t - s->count >= s->point->prober->target_count;
    const double value = real_at(s->point->reading.tensors[t], index);
    return is_broken(limit) || (limit->kind == LIMIT_FOUND && !is_derivative && isfinite(value) &&
                                fabs(limit->value - value) >
                                    30 * limit->error + WITNESS_TOLERANCE * fmax(limit->size, tracks[t].least_size));
}

/* Marks the numbers of a derivative at which the function is not smooth. A witness of the same length is taken to
 * answer for the same places, as it does in an elementwise function, and any other for all. */
static const bool *vetoes(Arena *arena, const Settling *s, const Track *tracks, int derivative) {
    const int64_t count = tracks[derivative].count;
    bool *is_vetoed = NEW_ARRAY(arena, bool, count + 1);
    for (int t = s->count; t < s->track_count; t++) {
        for (int64_t i = 0; i < tracks[t].count; i++) {
            const bool breaks = witness_breaks(s, tracks, t, i);
            if (breaks && tracks[t].count != count) {
                memset(is_vetoed, true, count);
                return is_vetoed;
            }
            is_vetoed[breaks ? i : count] = true;
        }
    }
    return is_vetoed;
}

static bool breaks_anywhere(const Settling *s, const Track *tracks) {
    for (int t = 0; t < s->count; t++) {
        for (int64_t i = 0; i < tracks[t].count; i++) {
            if (is_broken(&tracks[t].limits[i])) {
                return true;
            }
        }
    }
    return false;
}

/* The plain run's number stays if the limit bears it out, since that is often the more exact of the two. */
static void accept(const Settling *s, int t, int64_t index, const Limit *limit) {
    if (!agrees(limit, real_at(s->derivatives[t], index), 4 * DBL_EPSILON)) {
        set_real(s->derivatives[t], index, agrees(limit, 0, 0) ? 0 : limit->value);
    }
    s->is_open[t][index] = false;
}

/* A NaN that is also a NaN nearby comes from the data, and misleads nobody. */
static Settlement settlement_of(const Limit *limit, double number) {
    const bool is_unknown = limit->kind == LIMIT_UNKNOWN || (limit->kind == LIMIT_ABSENT && isfinite(number));
    return limit->kind == LIMIT_DIVERGES ? UNBOUNDED : is_unknown ? UNSETTLED : KINKED;
}

static void accept_limits(Arena *arena, Settling *s, const Track *tracks, bool heeds_witnesses) {
    s->worst = SETTLED;
    for (int t = 0; t < s->count; t++) {
        const bool *is_vetoed = heeds_witnesses ? vetoes(arena, s, tracks, t) : NULL;
        for (int64_t i = 0; i < tracks[t].count; i++) {
            const Limit *limit = &tracks[t].limits[i];
            if (s->is_open[t][i] && limit->kind == LIMIT_FOUND && !(is_vetoed && is_vetoed[i])) {
                accept(s, t, i, limit);
            } else if (s->is_open[t][i]) {
                Settlement outcome = settlement_of(limit, real_at(s->derivatives[t], i));
                outcome = outcome == UNSETTLED && is_vetoed && is_vetoed[i] ? KINKED : outcome;
                s->is_doubted[t][i] |= outcome == UNSETTLED;
                outcome = s->is_doubted[t][i] ? UNSETTLED : outcome;
                s->worst = outcome > s->worst ? outcome : s->worst;
            }
        }
    }
}

static bool is_continuous(const Settling *s, const Track *tracks) {
    for (int t = s->count; t < s->track_count; t++) {
        for (int64_t i = 0; i < tracks[t].count; i++) {
            if (witness_breaks(s, tracks, t, i)) {
                return false;
            }
        }
    }
    return true;
}

/* A norm's kink cannot be frozen. If the plain run lies far outside the slopes on the two sides, it has also lost some
 * smooth term. The mean of the sides has that term, and for a norm it is the convention too. */
static void accept_means(Settling *s, const Track *tracks) {
    bool is_any_open = false;
    for (int t = 0; t < s->count; t++) {
        double spread = 0;
        double misfit = 0;
        for (int64_t i = 0; i < tracks[t].count; i++) {
            const Limit *limit = &tracks[t].limits[i];
            if (s->is_open[t][i] && limit->kind == LIMIT_JUMPS) {
                spread = fmax(spread, limit->error);
                misfit = fmax(misfit, fabs(limit->value - real_at(s->derivatives[t], i)));
            }
        }
        for (int64_t i = 0; i < tracks[t].count; i++) {
            if (s->is_open[t][i] && tracks[t].limits[i].kind == LIMIT_JUMPS && misfit > 2 * spread) {
                set_real(s->derivatives[t], i, tracks[t].limits[i].value);
                s->is_open[t][i] = false;
            }
            is_any_open |= s->is_open[t][i];
        }
    }
    s->worst = is_any_open ? s->worst : SETTLED;
}

static int frozen_under(const Settling *s, Freezing freezing) {
    VariantChanges changes = s->point->probe.changes;
    changes.freezing = freezing;
    return frozen_decisions(s->point->prober, changes);
}

/* Where several kinks meet, some number may happen to be the same on every line tried. So the attempt in which the
 * rules' own kinks are free counts only if it is smooth throughout. */
static void attempt_limits(Arena *arena, Settling *s, Freezing freezing) {
    s->probe = s->point->probe;
    s->probe.changes.freezing = freezing;
    if (freezing != FREEZE_NOTHING) {
        s->probe.holds = CLONE(arena, Holds, (&(Holds){arena}));
        probe_run(s->point->prober, arena, s->probe);
    }
    const Track *tracks = limits_along(arena, s, 0);
    const bool yields = freezing == FREEZE_NOTHING && frozen_under(s, FREEZE_RULES) > frozen_under(s, freezing);
    if (!(yields && breaks_anywhere(s, tracks)) && changes_any(s, tracks)) {
        merge_lines(s, tracks, limits_along(arena, s, 1));
    }
    if (yields && breaks_anywhere(s, tracks)) {
        return;
    }
    const int frozen = frozen_under(s, freezing);
    accept_limits(arena, s, tracks, frozen < frozen_under(s, FREEZE_ALL));
    if (frozen == frozen_under(s, FREEZE_KINKS) && s->point->prober->singularities->order == 1 &&
        is_continuous(s, tracks)) {
        accept_means(s, tracks);
    }
}

/* Whether the point has a site that is a switch, or with `is_switch` false, one that is not. */
static bool has_site(const SingularPoint *point, bool is_switch) {
    for (int i = 0; i < point->prober->sites.count; i++) {
        const SiteKind kind = point->prober->sites.items[i].kind;
        if ((kind == SITE_NEAR ? point->reading.counts[i] > 0 : point->is_isolated[i]) &&
            (kind == SITE_SWITCH) == is_switch) {
            return true;
        }
    }
    return false;
}

/* A frozen switch gives its convention, which is wrong unless the function is known not to be smooth. And if the point
 * has nothing but switches, the plain run has given that already. */
static bool may_freeze_all(const Settling *s) {
    return s->worst == UNSETTLED ? !has_site(s->point, true) : has_site(s->point, false);
}

Settlement settle(Arena *arena, const SingularPoint *point, Tensor *const *derivatives) {
    const int count = point->prober->derivatives.count;
    Settling s = {point,
                  derivatives,
                  count,
                  count + point->prober->witnesses.count,
                  NEW_ARRAY(arena, bool *, count),
                  NEW_ARRAY(arena, bool *, count),
                  .worst = UNSETTLED};
    for (int t = 0; t < count; t++) {
        s.is_open[t] = NEW_ARRAY(arena, bool, real_count(derivatives[t]) + 1);
        s.is_doubted[t] = NEW_ARRAY(arena, bool, real_count(derivatives[t]));
        memset(s.is_open[t], true, real_count(derivatives[t]));
    }
    for (Freezing freezing = FREEZE_NOTHING; freezing < FREEZINGS && s.worst != SETTLED; freezing++) {
        if (freezing == FREEZE_ALL && !may_freeze_all(&s)) {
            break;
        }
        if (freezing == FREEZE_NOTHING || frozen_under(&s, freezing) > frozen_under(&s, freezing - 1)) {
            Arena *scratch = arena_child(arena);
            attempt_limits(scratch, &s, freezing);
            arena_free(scratch);
        }
    }
    return s.worst;
}
