/* Special functions that are defined by integrals, and the inverse error functions. Each gives NaN outside its
 * domain. */
#ifndef GTAPE_KERNELS_MATH_INTEGRALS_H
#define GTAPE_KERNELS_MATH_INTEGRALS_H

#include <float.h>
#include <math.h>

enum { NEWTON_STEPS = 4 };

/* Inverts erf by Newton's method, for |y| <= 1/2. */
static inline double central_inverse_erf(double y) {
    double x = y / M_2_SQRTPI;
    for (int i = 0; i < NEWTON_STEPS; i++) {
        x -= (erf(x) - y) * exp(x * x) / M_2_SQRTPI;
    }
    return x;
}

/* Inverts erfc, for y <= 1/2. It starts from Winitzki's approximation, and applies Newton's method to the logarithm of
 * erfc, which is nearly a parabola. */
static inline double inverse_erfc(double y) {
    if (!(y > 0)) {
        return y == 0 ? INFINITY : NAN;
    }
    const double fit = 0.147;
    const double depth = -log(y * (2 - y));
    const double middle = M_2_PI / fit - depth / 2;
    double x = sqrt(sqrt(middle * middle + depth / fit) - middle);
    for (int i = 0; i < NEWTON_STEPS; i++) {
        /* Where erfc underflows, its asymptotic series gives the logarithm. */
        const double r = 0.5 / (x * x);
        const double series = 1 - r * (1 - 3 * r * (1 - 5 * r * (1 - 7 * r)));
        const double scaled_log = x < 26 ? log(erfc(x)) + x * x : log(series * M_2_SQRTPI / (2 * x));
        x += (scaled_log - x * x - log(y)) * exp(scaled_log) / M_2_SQRTPI;
    }
    return x;
}

static inline double inverse_erf(double y) {
    return fabs(y) <= 0.5 ? central_inverse_erf(y) : copysign(inverse_erfc(1 - fabs(y)), y);
}

static inline double normal_quantile(double p) {
    return M_SQRT2 * (p < 0.25 ? -inverse_erfc(2 * p) : inverse_erf(2 * p - 1));
}

/* Dawson's integral is exp(-x^2) times the integral of exp(t^2) from 0 to x. */
static inline double dawson(double x) {
    double term = 1;
    double sum = 1;
    if (fabs(x) > 6.5) {
        for (int k = 1; term > DBL_EPSILON / 8; k++) {
            term *= (k - 0.5) / (x * x);
            sum += term;
        }
        return sum / 2 / x;
    }
    for (int k = 1; term > sum * DBL_EPSILON; k++) {
        term *= x * x / k;
        sum += term / (2 * k + 1);
    }
    return x * sum * exp(-x * x);
}

/* Computes Ei(x). As in TensorFlow, its domain is x >= 0. */
static inline double exponential_integral(double x) {
    const double euler_gamma = 0.57721566490153286061;
    double term = 1;
    double sum = 0;
    if (!(x > 0 && x < INFINITY)) {
        return log(x);
    }
    if (x > 45) {
        for (int k = 1; term > DBL_EPSILON / 8; k++) {
            sum += term;
            term *= k / x;
        }
        return exp(x / 2) * (sum / x) * exp(x / 2);
    }
    for (int k = 1; term > sum * DBL_EPSILON; k++) {
        term *= x / k;
        sum += term / k;
    }
    return euler_gamma + log(x) + sum;
}

/* The Fresnel integrals, which are those of the cosine and the sine of pi t^2 / 2 from 0 to x. */
typedef struct Fresnel {
    double cosine;
    double sine;
} Fresnel;

static inline Fresnel fresnel_by_series(double x) {
    const double phase = M_PI_2 * x * x;
    Fresnel sum = {0, 0};
    double term = x;
    for (int k = 0; k < 36; k += 2) {
        sum.cosine += term / (2 * k + 1);
        term *= phase / (k + 1);
        sum.sine += term / (2 * k + 3);
        term *= -phase / (k + 2);
    }
    return sum;
}

/* cosine + i sine = (1 + i) / 2 - x exp(i pi x^2 / 2) / (1 - w - 1 * 2 / (5 - w - 3 * 4 / (9 - w - ...))), where
 * w = i pi x^2. */
static inline Fresnel fresnel_by_fraction(double x) {
    double re = 1;
    double im = 0;
    for (int k = 60; k > 0; k--) {
        const double factor = (2 * k - 1) * (2 * k) / (re * re + im * im);
        re = 4 * k - 3 - factor * re;
        im = factor * im - M_PI * x * x;
    }
    /* x^2 is reduced modulo the period exactly; the fma recovers the rounding error of the square. */
    const double phase = M_PI_2 * (fmod(x * x, 4) + fma(x, x, -x * x));
    const double scale = x / (re * re + im * im);
    const double limit = copysign(0.5, x);
    const Fresnel sum = {limit - scale * (cos(phase) * re + sin(phase) * im),
                         limit - scale * (sin(phase) * re - cos(phase) * im)};
    return sum;
}

static inline Fresnel fresnel(double x) {
    if (fabs(x) > 1 / DBL_EPSILON) {
        const Fresnel limits = {copysign(0.5, x), copysign(0.5, x)};
        return limits;
    }
    return fabs(x) < 1.6 ? fresnel_by_series(x) : fresnel_by_fraction(x);
}

/* Sums the power series, for |x| <= 1/2. */
static inline double dilogarithm(double x) {
    double sum = 0;
    for (int k = 48; k > 0; k--) {
        sum = (sum + 1.0 / (k * k)) * x;
    }
    return sum;
}

/* Spence's function is the dilogarithm of 1 - x, for x >= 0. */
static inline double spence(double x) {
    const double near = x > 1.5 ? 1 / x : x;
    const double logarithms = near == 0 ? 0 : log(near) * log1p(-near);
    const double value = near < 0.5 ? M_PI * M_PI / 6 - logarithms - dilogarithm(near) : dilogarithm(1 - near);
    return x > 1.5 ? -log(x) * log(x) / 2 - value : value;
}

#endif
