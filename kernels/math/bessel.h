/* The exponentially scaled modified Bessel functions of order 0 and 1. libm has the ordinary Bessel functions. */
#ifndef GTAPE_KERNELS_MATH_BESSEL_H
#define GTAPE_KERNELS_MATH_BESSEL_H

#include <float.h>
#include <math.h>

/* Computes exp(-|x|) I(x) by the power series, or for a large |x| by the asymptotic series. */
static inline double scaled_bessel_i(int order, double x) {
    const double size = fabs(x);
    const int is_near = size < 25;
    double term = 1;
    double sum = 1;
    for (int k = 1; fabs(term) > sum * DBL_EPSILON / 8; k++) {
        term *= is_near ? x * x / (4 * k * (k + order)) : ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * size);
        sum += term;
    }
    const double value = is_near ? sum * (order ? size / 2 : 1) * exp(-size) : sum / (sqrt(2 * M_PI) * sqrt(size));
    return order ? copysign(value, x) : value;
}

/* Computes exp(x) K(x), which is the integral of exp(x - x cosh(t)) cosh(order t) over t > 0. The integrand is so
 * smooth and decays so fast that the trapezoid rule gives every digit. */
static inline double scaled_bessel_k(int order, double x) {
    if (!(x > 0 && x < INFINITY)) {
        return x == 0 ? INFINITY : x > 0 ? 0 : NAN;
    }
    const double step = fmin(0.2, 0.6 / sqrt(x));
    double sum = step / 2;
    double decay = 0;
    for (int k = 1; decay < 42; k++) {
        const double half_sinh = sinh(k * step / 2);
        decay = 2 * (x * half_sinh) * half_sinh;
        sum += step * exp(-decay) * (1 + 2 * order * half_sinh * half_sinh);
    }
    return sum;
}

#endif
