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

/* Computes log(x / a) - (x - a) / a. Near x = a the two terms cancel, so a series is used there. */
static inline double log_ratio_deficit(double x, double a) {
    const double d = (x - a) / a;
    if (fabs(d) > 0.1) {
        return log(x / a) - d;
    }
    double sum = 0;
    for (int k = 18; k >= 2; k--) {
        sum = 1.0 / k - d * sum;
    }
    return -d * d * sum;
}

/* stirling_error computes log(gamma(a)) minus Stirling's formula, for a >= LARGE_SHAPE. */
enum { LARGE_SHAPE = 30 };

static inline double stirling_error(double a) {
    const double r = 1 / (a * a);
    return (1.0 / 12 - r * (1.0 / 360 - r * (1.0 / 1260 - r / 1680))) / a;
}

/* Computes x^a exp(-x) / gamma(a). */
static inline double gamma_weight(double a, double x) {
    if (a < LARGE_SHAPE) {
        return exp(a * log(x) - x - log_gamma(a));
    }
    return sqrt(a / (2 * M_PI)) * exp(a * log_ratio_deficit(x, a) - stirling_error(a));
}

static inline double lower_gamma_by_series(double a, double x) {
    double term = 1;
    double sum = 1;
    for (int k = 1; term > sum * DBL_EPSILON / 8; k++) {
        term *= x / (a + k);
        sum += term;
    }
    return gamma_weight(a, x) * sum / a;
}

static inline double upper_gamma_by_fraction(double a, double x) {
    ContinuedFraction f = {x - a + 1, x - a + 1, 0};
    for (int k = 1; k < MAX_SERIES_TERMS; k++) {
        if (!fraction_deepen(&f, k * (a - k), x - a + 1 + 2 * k)) {
            return gamma_weight(a, x) / f.value;
        }
    }
    return NAN;
}

/* Uses the leading terms of Temme's asymptotic expansion, for an `a` so large that the series and the fraction converge
 * too slowly. `side` is 1 for the upper tail and -1 for the lower. */
static inline double gamma_tail_by_normal(double a, double x, double side) {
    const double d = (x - a) / a;
    const double eta = copysign(sqrt(-2 * log_ratio_deficit(x, a)), d);
    const double skew = fabs(d) < 1e-5 ? eta / 12 - 1.0 / 3 : 1 / d - 1 / eta;
    return erfc(side * eta * sqrt(a / 2)) / 2 + side * skew * exp(-a * eta * eta / 2) / sqrt(2 * M_PI * a);
}

/* The regularized incomplete gamma function: the mass of a gamma distribution below x, or above it. */
static inline double incomplete_gamma(double a, double x, bool is_upper) {
    if (!(a > 0 && x >= 0) || (isinf(a) && isinf(x))) {
        return NAN;
    }
    if (x == 0 || isinf(a) || isinf(x)) {
        return (x < a) == is_upper;
    }
    if (a > 1e8) {
        return gamma_tail_by_normal(a, x, is_upper ? 1 : -1);
    }
    const bool finds_upper = x > 1 && x > a;
    const double tail = finds_upper ? upper_gamma_by_fraction(a, x) : lower_gamma_by_series(a, x);
    return finds_upper == is_upper ? tail : 1 - tail;
}

/* Computes x^a y^b / beta(a, b), where y = 1 - x. Going through gamma_weight avoids cancelling large logarithms. */
static inline double beta_weight(double a, double b, double x, double y) {
    return gamma_weight(a, (a + b) * x) / gamma_weight(a + b, a + b) * gamma_weight(b, (a + b) * y);
}

/* This continued fraction converges quickly for an x below the mean. */
static inline double lower_beta_by_fraction(double a, double b, double x, double y) {
    ContinuedFraction f = {1, 1, 0};
    for (int k = 0; k < MAX_SERIES_TERMS; k++) {
        const double m = a + 2 * k;
        const bool odd_moved = fraction_deepen(&f, -x * (a + k) * (a + b + k) / (m * (m + 1)), 1);
        const bool even_moved = fraction_deepen(&f, x * (k + 1) * (b - k - 1) / ((m + 1) * (m + 2)), 1);
        if (!odd_moved && !even_moved) {
            return beta_weight(a, b, x, y) / (a * f.value);
        }
    }
    return NAN;
}

/* The regularized incomplete beta function. */
static inline double incomplete_beta(double a, double b, double x) {
    if (!(a > 0 && b > 0 && x >= 0 && x <= 1)) {
        return NAN;
    }
    if (x == 0 || x == 1) {
        return x;
    }
    return x * (a + b + 2) < a + 1 ? lower_beta_by_fraction(a, b, x, 1 - x)
                                   : 1 - lower_beta_by_fraction(b, a, 1 - x, x);
}

#endif
