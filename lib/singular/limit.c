#include "singular/limit.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { DEEPEST_COLUMN = 5 };

/* Each side must have converged this far before the two can be said to agree or to differ. */
static const double ROUGH = 1e-3;

static const Limit NO_LIMIT = {LIMIT_UNKNOWN, NAN, INFINITY, 0};

static Limit better(Limit a, Limit b) {
    return b.error < a.error ? b : a;
}

static double largest_of(const double *numbers, int count) {
    double largest = 0;
    for (int i = 0; i < count; i++) {
        largest = fmax(largest, fabs(numbers[i]));
    }
    return largest;
}

/* Extrapolates samples whose errors are a series in step^power. An entry's error takes two differences in its column,
 * since among many noisy numbers some would have one that is small by chance. */
static Limit extrapolated(const double *samples, int count, int power) {
    const double base = power == 1 ? RUNG_RATIO : RUNG_RATIO * RUNG_RATIO;
    double column[RUNGS];
    memcpy(column, samples, count * sizeof(double));
    Limit best = NO_LIMIT;
    double ratio = base;
    for (int depth = 0; depth + 3 <= count && depth <= DEEPEST_COLUMN; depth++, ratio *= base) {
        for (int i = 0; i + depth + 3 <= count; i++) {
            const double last = column[i + 2] - column[i + 1];
            const double error = fabs(last) + fabs(column[i + 1] - column[i]) / ratio + DBL_EPSILON * fabs(column[i]);
            if (error < best.error) {
                best = (Limit){LIMIT_UNKNOWN, column[i + 2] + last / (ratio - 1), error,
                               largest_of(samples + i, depth + 3)};
            }
        }
        for (int i = 0; i + depth + 1 < count; i++) {
            column[i] = column[i + 1] + (column[i + 1] - column[i]) / (ratio - 1);
        }
    }
    return best;
}

/* At a branch point the error is a fractional power of the step, which Aitken's method removes without knowing it. */
static Limit side_limit(const double *samples, int count) {
    double accelerated[RUNGS];
    for (int i = 0; i + 2 < count; i++) {
        const double last = samples[i + 2] - samples[i + 1];
        const double ratio = last / (samples[i + 1] - samples[i]);
        accelerated[i] = ratio > 0 && ratio < 0.9 ? samples[i + 2] + last * ratio / (1 - ratio) : NAN;
    }
    Limit fractional = count > 2 ? extrapolated(accelerated, count - 2, 1) : NO_LIMIT;
    fractional.size = fmax(fractional.size, fmin(fabs(samples[0]), fabs(samples[count - 1])));
    return better(extrapolated(samples, count, 1), fractional);
}

/* Noise grows too as the step shrinks, and among many numbers some would do so by a steady factor. A growth that the
 * last rung does not bear out is the flank of some narrow feature. */
static bool diverges(const RungSamples *samples, int side) {
    const double *s = samples->sides[side];
    for (int i = 0; i + 4 <= samples->count; i++) {
        const double last = s[i + 3] - s[i + 2];
        const double growth = last / (s[i + 2] - s[i + 1]);
        const double earlier_growth = (s[i + 2] - s[i + 1]) / (s[i + 1] - s[i]);
        const double foreseen = last * pow(growth, samples->count - (i + 4) + samples->rungs_left);
        const double borne_out = (samples->deepest[side] - s[i + 3]) / foreseen;
        const bool is_real = fabs(last) > 1e4 * samples->noise && !(borne_out < 0.03 || borne_out > 100);
        if (growth > 0.95 && fabs(growth / earlier_growth - 1) < 0.05 && (!samples->can_confirm || is_real)) {
            return true;
        }
    }
    return false;
}

static bool has_samples(const RungSamples *samples, int side) {
    for (int i = 0; i < samples->count; i++) {
        if (isfinite(samples->sides[side][i])) {
            return true;
        }
    }
    return false;
}

bool limit_is_within(const Limit *limit, double tolerance, double least_size) {
    return limit->error <= tolerance * fmax(limit->size, least_size);
}

bool limits_differ(const Limit *a, const Limit *b, double least_size) {
    return fabs(a->value - b->value) > 30 * (a->error + b->error) + 1e-4 * fmax(fmax(a->size, b->size), least_size);
}

/* In the mean of the two sides, the odd powers of a smooth function's series cancel. */
static Limit two_sided_limit(const RungSamples *samples, Limit plus, Limit minus) {
    double means[RUNGS];
    for (int i = 0; i < samples->count; i++) {
        means[i] = samples->sides[0][i] / 2 + samples->sides[1][i] / 2;
    }
    const Limit joint = {LIMIT_UNKNOWN, plus.value / 2 + minus.value / 2,
                         plus.error + minus.error + fabs(plus.value - minus.value) / 2};
    Limit limit = better(extrapolated(means, samples->count, 2), joint);
    limit.size = fmax(plus.size, minus.size);
    return limit;
}

Limit limit_of(const RungSamples *samples, double tolerance, double least_size) {
    const Limit plus = side_limit(samples->sides[0], samples->count);
    const Limit minus = side_limit(samples->sides[1], samples->count);
    Limit limit = NO_LIMIT;
    if (!has_samples(samples, 0) || !has_samples(samples, 1)) {
        limit = better(plus, minus);
    } else if (limit_is_within(&plus, ROUGH, least_size) && limit_is_within(&minus, ROUGH, least_size)) {
        if (limits_differ(&plus, &minus, least_size)) {
            return (Limit){LIMIT_JUMPS, plus.value / 2 + minus.value / 2, fabs(plus.value - minus.value) / 2};
        }
        limit = two_sided_limit(samples, plus, minus);
    }
    if (limit_is_within(&limit, tolerance, least_size)) {
        limit.kind = LIMIT_FOUND;
    } else if (diverges(samples, 0) || diverges(samples, 1)) {
        limit.kind = samples->can_confirm ? LIMIT_DIVERGES : LIMIT_SUSPECT;
    } else if (!has_samples(samples, 0) && !has_samples(samples, 1)) {
        const bool is_nearer = isfinite(samples->deepest[0]) || isfinite(samples->deepest[1]);
        limit.kind = !samples->can_confirm ? LIMIT_SUSPECT : is_nearer ? LIMIT_UNKNOWN : LIMIT_ABSENT;
    }
    return limit;
}
