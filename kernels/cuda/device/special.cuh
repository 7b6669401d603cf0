/* The GPU's scalar instructions for the special functions, which are computed in float64. */
#pragma once

#include "kernels/cuda/device/complex.cuh"
#include "kernels/math/bessel.h"
#include "kernels/math/gamma.h"
#include "kernels/math/integrals.h"

/* Returns J + iY of order 0 or 1 for x > 8, where CUDA's own Bessel functions have only eleven digits. It is Hankel's
 * integral of exp(-s^2) s^(2 order) (1 + i s^2 / 2x)^(order - 1/2), which is so smooth that the trapezoid rule gives
 * every digit. */
inline c128 hankel(int order, f64 x) {
    const f64 step = 0.375;
    c128 sum = {order ? 0 : 0.5, 0};
    for (int k = 1; k <= 18; k++) {
        const f64 square = k * k * step * step;
        const c128 base = {1, square / 2 / x};
        const c128 weight = {exp(-square) * (order ? 2 * square : 1), 0};
        sum = op_add(sum, op_mul(weight, order ? complex_sqrt(base) : complex_rsqrt(base)));
    }
    const f64 size = M_2_PI * step / sqrt(x);
    return op_mul(op_mul(sum, c128{order ? -size : size, -size}), c128{cos(x), sin(x)});
}

inline bool is_far(f64 x) {
    return x > 8 && x < INFINITY;
}

ON_ANY(T, lgamma, (T a), log_gamma(a))
ON_ANY(T, digamma, (T a), digamma(a))
ON_ANY(T, erfinv, (T a), inverse_erf(a))
ON_ANY(T, ndtri, (T a), normal_quantile(a))
ON_ANY(T, bessel_j0, (T a), is_far(fabs(a)) ? hankel(0, fabs(a)).re : j0((f64)a))
ON_ANY(T, bessel_j1, (T a), is_far(fabs(a)) ? hankel(1, fabs(a)).re *op_sign(a) : j1((f64)a))
ON_ANY(T, bessel_y0, (T a), is_far(a) ? hankel(0, a).im : y0((f64)a))
ON_ANY(T, bessel_y1, (T a), is_far(a) ? hankel(1, a).im : y1((f64)a))
ON_ANY(T, bessel_i0e, (T a), scaled_bessel_i(0, a))
ON_ANY(T, bessel_i1e, (T a), scaled_bessel_i(1, a))
ON_ANY(T, bessel_k0e, (T a), scaled_bessel_k(0, a))
ON_ANY(T, bessel_k1e, (T a), scaled_bessel_k(1, a))
ON_ANY(T, dawson, (T a), dawson(a))
ON_ANY(T, expint, (T a), exponential_integral(a))
ON_ANY(T, fresnel_cos, (T a), fresnel(a).cosine)
ON_ANY(T, fresnel_sin, (T a), fresnel(a).sine)
ON_ANY(T, spence, (T a), spence(a))
ON_ANY(T, igamma, (T a, T b), incomplete_gamma(a, b, false))
ON_ANY(T, igammac, (T a, T b), incomplete_gamma(a, b, true))
ON_ANY(T, betainc, (T a, T b, T c), incomplete_beta(a, b, c))
