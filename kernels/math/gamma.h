/* Log-gamma, digamma, and the incomplete gamma and beta functions. Each gives NaN outside its domain. */
#ifndef GTAPE_KERNELS_MATH_GAMMA_H
#define GTAPE_KERNELS_MATH_GAMMA_H

#include <float.h>
#include <math.h>
#include <stdbool.h>

/* A series or continued fraction that has not converged after this many terms gives NaN. */
enum { MAX_SERIES_TERMS = 1000000 };

/* libm's `lgamma` writes to a global, so it is not thread-safe. */
static inline double log_gamma(double x) {
    int sign = 0;
    return lgamma_r(x, &sign);
}

/* Uses reflection and recurrence to reach x >= 12, and then the asymptotic series. */
static inline double digamma(double x) {
    if (x <= 0 && x == floor(x)) {
        return NAN;
    }
    double sum = 0;
    if (x < 0) {
        sum = -M_PI / tan(M_PI * (x - rint(x)));
        x = 1 - x;
    }
    while (x < 12) {
        sum -= 1 / x;
        x += 1;
    }
    const double r = 1 / (x * x);
    const double late = 1.0 / 240 - r * (1.0 / 132 - r * (691.0 / 32760 - r / 12));
    return sum + log(x) - 0.5 / x - r * (1.0 / 12 - r * (1.0 / 120 - r * (1.0 / 252 - r * late)));
}

/* The continued fraction b0 + a1 / (b1 + a2 / (b2 + ...)), evaluated from the front by Lentz's method. */
typedef struct ContinuedFraction {
    double value;
    double numerators;   /* the ratio of the last two convergents' numerators */
    double denominators; /* the inverse ratio of their denominators */
} ContinuedFraction;

static inline double off_zero(double x) {
    return x == 0 ? 1e-300 : x;
}

/* Adds one more level to the fraction, and returns whether that still changed its value. */
static inline bool fraction_deepen(ContinuedFraction *f, double a, double b) {
    f->numerators = off_zero(b + a / f->numerators);
    f->denominators = 1 / off_zero(b + a * f->denominators);
    f->value *= f->numerators * f->denominators;
    return fabs(f->numerators * f->denominators - 1) > 2 * DBL_EPSILON;
}

/* Computes log(1 + d) - d, given that logarithm. Near d = 0 the two terms cancel, so a series is used there. */
static inline double log_deficit(double logarithm, double d) {
    if (fabs(d) > 0.1) {
        return logarithm - d;
    }
    double sum = 0;
    for (int k = 18; k >= 2; k--) {
        sum = 1.0 / k - d * sum;
    }
    return -d * d * sum;
}

/* Stirling's series serves from LARGE_SHAPE on. Above HUGE_SHAPE, series and fractions converge too slowly. */
enum { LARGE_SHAPE = 30, HUGE_SHAPE = 100000000 };

/* Computes log(gamma(a)) minus Stirling's formula, for a >= LARGE_SHAPE. */
static inline double stirling_error(double a) {
    const double r = 1 / (a * a);
    return (1.0 / 12 - r * (1.0 / 360 - r * (1.0 / 1260 - r / 1680))) / a;
}

/* A shape this small puts nearly all the mass next to 0, so the upper tail cannot be found as 1 minus the lower. */
static inline bool is_tiny_shape(double a) {
    return a < 0.01;
}

/* Computes log(gamma(z + h) / gamma(z)) for z >= 1 and a tiny h, which z + h would round away. It integrates digamma by
 * Gauss's rule of three points. */
static inline double log_gamma_rise(double z, double h) {
    const double middle = z + h / 2;
    const double offset = h * sqrt(0.15);
    return h * (8 * digamma(middle) + 5 * (digamma(middle - offset) + digamma(middle + offset))) / 18;
}

/* Computes log(x^a exp(-x) / gamma(a)). The caller gives log(x) and x - a, since it may know them better than x. */
static inline double log_gamma_weight(double a, double x, double log_x, double excess) {
    if (a < LARGE_SHAPE) {
        return a * log_x - x - log_gamma(a);
    }
    return a * log_deficit(log(x / a), excess / a) + log(a / (2 * M_PI)) / 2 - stirling_error(a);
}

static inline double lower_gamma_by_series(double a, double x) {
    double term = 1;
    double sum = 1;
    for (int k = 1; term > sum * DBL_EPSILON / 8; k++) {
        term *= x / (a + k);
        sum += term;
    }
    return exp(log_gamma_weight(a, x, log(x), x - a) - log(a)) * sum;
}

/* Computes log(P(a, x)) for a tiny `a` and x <= 1. Every term is a multiple of `a`, so none of its digits is lost. */
static inline double log_lower_gamma_of_tiny(double a, double x) {
    double term = 1;
    double sum = 0;
    for (int k = 1; fabs(term) > DBL_EPSILON / 8; k++) {
        term *= -x / k;
        sum += term / (a + k);
    }
    return a * log(x) - log_gamma_rise(1, a) + log1p(a * sum);
}

static inline double upper_gamma_by_fraction(double a, double x) {
    const double weight = exp(log_gamma_weight(a, x, log(x), x - a));
    ContinuedFraction f = {x - a + 1, x - a + 1, 0};
    for (int k = 1; k < MAX_SERIES_TERMS; k++) {
        if (weight == 0 || !fraction_deepen(&f, k * (a - k), x - a + 1 + 2 * k)) {
            return weight / f.value;
        }
    }
    return NAN;
}

/* Computes the mass below a point of a nearly normal distribution, by the leading terms of Temme's expansion. The point
 * lies `z` standard deviations above the mean, and its log weight lies `drop` below the mean's. */
static inline double lower_tail_by_normal(double z, double drop, double skewness) {
    const double root = copysign(sqrt(2 * drop), z);
    const double correction = fabs(z) < 1e-4 ? skewness / 6 : 1 / root - 1 / z;
    return erfc(-root / M_SQRT2) / 2 + correction * exp(-drop) / sqrt(2 * M_PI);
}

/* The regularized incomplete gamma function: the mass of a gamma distribution below x, or above it. */
static inline double incomplete_gamma(double a, double x, bool is_upper) {
    if (!(a > 0 && x >= 0) || (isinf(a) && isinf(x))) {
        return NAN;
    }
    if (x == 0 || isinf(a) || isinf(x)) {
        return (x < a) == is_upper;
    }
    if (a > HUGE_SHAPE) {
        const double scale = (is_upper ? -1 : 1) / sqrt(a);
        return lower_tail_by_normal((x - a) * scale, -a * log_deficit(log(x / a), (x - a) / a), 2 * scale);
    }
    if (is_tiny_shape(a) && x <= 1) {
        const double log_lower = log_lower_gamma_of_tiny(a, x);
        return is_upper ? -expm1(log_lower) : exp(log_lower);
    }
    const bool finds_upper = x > 1 && x > a;
    const double tail = finds_upper ? upper_gamma_by_fraction(a, x) : lower_gamma_by_series(a, x);
    return finds_upper == is_upper ? tail : 1 - tail;
}

/* A point x of a beta distribution. Where y = 1 - x is rounded, `excess` still has every digit. */
typedef struct BetaPoint {
    double a;
    double b;
    double x;
    double y;
    double excess; /* (a + b) x - a */
} BetaPoint;

static inline BetaPoint beta_point(double a, double b, double x) {
    const double total = a + b;
    const double rounded_away = fmin(a, b) - (total - fmax(a, b));
    const BetaPoint p = {a, b, x, 1 - x, fma(total, x, -a) + rounded_away * x};
    return p;
}

/* The mass above a point is the mass below its mirror image. */
static inline BetaPoint beta_mirrored(BetaPoint p) {
    const BetaPoint mirrored = {p.b, p.a, p.y, p.x, -p.excess};
    return mirrored;
}

/* Computes log(x^a y^b / beta(a, b)). Going through gamma weights avoids cancelling large logarithms. */
static inline double log_beta_weight(BetaPoint p) {
    const double total = p.a + p.b;
    const double log_total = log(total);
    return log_gamma_weight(p.a, total * p.x, log_total + log(p.x), p.excess) +
           log_gamma_weight(p.b, total * p.y, log_total + log(p.y), -p.excess) -
           log_gamma_weight(total, total, log_total, 0);
}

/* This is the even part of the usual continued fraction, as DiDonato and Morris give it, times (a + 1) / a. It takes
 * from `excess` what would cancel for an x near 1, and converges quickly for an x below the mean. */
static inline double lower_beta_by_fraction(BetaPoint p) {
    const double weight = exp(log_beta_weight(p) + log1p(p.a) - log(p.a));
    ContinuedFraction f = {1 - p.excess, 1 - p.excess, 0};
    for (int k = 1; k < MAX_SERIES_TERMS; k++) {
        const double m = p.a + (2 * k - 1);
        const double shared = (p.b - k) * p.x / m * k;
        const double above = shared * ((p.a + p.b + (k - 1)) * p.x) * (k == 1 ? 1 : (p.a + (k - 1)) / m);
        const double below = k + shared + (p.a + k) / (m + 2) * (1 - p.excess + k * (1 + p.y));
        if (weight == 0 || !fraction_deepen(&f, above, below)) {
            return weight / f.value;
        }
    }
    return NAN;
}

/* Computes log(I(a, b, x)) for a tiny `a` and x < (a + 1) / (a + b + 2). Every term vanishes with `a`. */
static inline double log_lower_beta_of_tiny(BetaPoint p) {
    double term = 1;
    double sum = 0;
    for (int k = 1; fabs(term) > DBL_EPSILON / 8; k++) {
        term *= (k - p.b) * p.x / k;
        sum += term / (p.a + k);
    }
    const double log_scale = log_gamma_rise(p.b + 1, p.a) - log_gamma_rise(1, p.a) - log1p(p.a / p.b);
    return p.a * log(p.x) + log_scale + log1p(p.a * sum);
}

static inline double lower_beta_by_normal(BetaPoint p) {
    const double total = p.a + p.b;
    const double deviation = sqrt(p.a / total * p.b);
    const double drop = -p.a * log_deficit(log(total * p.x / p.a), p.excess / p.a) -
                        p.b * log_deficit(log(total * p.y / p.b), -p.excess / p.b);
    return lower_tail_by_normal(p.excess / deviation, drop, (p.b - p.a) / total * 2 / deviation);
}

/* The regularized incomplete beta function. */
static inline double incomplete_beta(double a, double b, double x) {
    if (!(a > 0 && b > 0 && x >= 0 && x <= 1)) {
        return NAN;
    }
    if (x == 0 || x == 1) {
        return x;
    }
    if (isinf(a + b)) {
        return NAN;
    }
    const BetaPoint p = beta_point(a, b, x);
    if (a > HUGE_SHAPE && b > HUGE_SHAPE) {
        return lower_beta_by_normal(p);
    }
    if (p.excess < p.y - p.x) { /* that is, x < (a + 1) / (a + b + 2) */
        return is_tiny_shape(a) && a < b ? exp(log_lower_beta_of_tiny(p)) : lower_beta_by_fraction(p);
    }
    const BetaPoint mirrored = beta_mirrored(p);
    return is_tiny_shape(b) ? -expm1(log_lower_beta_of_tiny(mirrored)) : 1 - lower_beta_by_fraction(mirrored);
}

#endif
