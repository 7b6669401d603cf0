/* The scalar instructions on complex numbers. Quotients and functions are computed in complex128. The inverse functions
 * follow Kahan, "Branch cuts for complex elementary functions", so the sign of a zero picks the side of a cut. */
#pragma once

#include "kernels/cuda/device/arithmetic.cuh"

#define ON_COMPLEX(name, parameters, ...)                       \
    template <class T> inline Complex<T> op_##name parameters { \
        return __VA_ARGS__;                                     \
    }

template <class T> inline bool operator==(Complex<T> a, Complex<T> b) {
    return a.re == b.re && a.im == b.im;
}

template <class T> inline bool is_zero(Complex<T> z) {
    return z.re == 0 && z.im == 0;
}

template <class T> inline bool is_infinite(Complex<T> z) {
    return op_is_inf(z.re) || op_is_inf(z.im);
}

ON_COMPLEX(complex, (T a, T b), {a, b})
ON_COMPLEX(neg, (Complex<T> a), {-a.re, -a.im})
ON_COMPLEX(conj, (Complex<T> a), {a.re, -a.im})
ON_COMPLEX(add, (Complex<T> a, Complex<T> b), {a.re + b.re, a.im + b.im})
ON_COMPLEX(sub, (Complex<T> a, Complex<T> b), {a.re - b.re, a.im - b.im})
ON_COMPLEX(mul, (Complex<T> a, Complex<T> b), {a.re * b.re - a.im * b.im, a.re *b.im + a.im *b.re})
ON_ANY(T, imag, (Complex<T> a), a.im)
ON_ANY(T, abs, (Complex<T> a), hypot((f64)a.re, (f64)a.im))

/* This is Smith's method, which avoids overflow because it squares nothing. */
inline c128 quotient(c128 a, c128 b) {
    if (is_zero(b)) {
        return {a.re / b.re, a.im / b.re};
    }
    if (is_infinite(b)) {
        return op_mul(a, c128{0, 0});
    }
    if (fabs(b.re) < fabs(b.im)) {
        a = {a.im, -a.re};
        b = {b.im, -b.re};
    }
    if (fmax(fmax(fabs(a.re), fabs(a.im)), fabs(b.re)) > 0x1p1022) { /* a sum below could overflow */
        a = {a.re / 2, a.im / 2};
        b = {b.re / 2, b.im / 2};
    }
    const f64 ratio = b.im / b.re;
    const f64 size = b.re + b.im * ratio;
    if (b.im == 0) {
        return {a.re / size, a.im / size};
    }
    return {(a.re + a.im * ratio) / size, (a.im - a.re * ratio) / size};
}

inline c128 one_plus(c128 z) {
    return {1 + z.re, z.im};
}

inline c128 times_i(c128 z) {
    return {-z.im, z.re};
}

inline c128 over_i(c128 z) {
    return {z.im, -z.re};
}

inline c128 complex_sqrt(c128 z) {
    if (is_zero(z) || op_is_inf(z.im)) {
        return {fabs(z.im), z.im};
    }
    const f64 scale = fmax(fabs(z.re), fabs(z.im)) > 1 ? 0.25 : 4; /* so that the sum neither overflows nor vanishes */
    const f64 larger = sqrt((fabs(z.re * scale) + hypot(z.re * scale, z.im * scale)) / 2) / sqrt(scale);
    const f64 smaller = fabs(z.im) / (2 * larger);
    return z.re >= 0 ? c128{larger, copysign(smaller, z.im)} : c128{smaller, copysign(larger, z.im)};
}

inline c128 complex_rsqrt(c128 z) {
    return quotient({1, 0}, complex_sqrt(z));
}

inline c128 complex_exp(c128 z) {
    if (z.re == -INFINITY) {
        return {0, 0};
    }
    const f64 root = exp(z.re / 2);
    return {root * cos(z.im) * root, z.im == 0 ? z.im : root * sin(z.im) * root};
}

inline c128 complex_expm1(c128 z) {
    if (!(op_abs(z) < 1)) {
        return op_sub(complex_exp(z), c128{1, 0});
    }
    const f64 half_sine = sin(z.im / 2);
    return {expm1(z.re) * cos(z.im) - 2 * half_sine * half_sine, exp(z.re) * sin(z.im)};
}

inline c128 complex_log(c128 z) {
    const f64 size = op_abs(z);
    const f64 larger = fmax(fabs(z.re), fabs(z.im));
    const f64 smaller = fmin(fabs(z.re), fabs(z.im));
    return {size > 0.7 && size < 1.4 ? log1p((larger - 1) * (larger + 1) + smaller * smaller) / 2 : log(size),
            atan2(z.im, z.re)};
}

inline c128 complex_log1p(c128 z) {
    if (!(op_abs(z) < 0.5)) {
        return complex_log(one_plus(z));
    }
    return {log1p(z.re * (2 + z.re) + z.im * z.im) / 2, atan2(z.im, 1 + z.re)};
}

inline c128 complex_sigmoid(c128 z) {
    return quotient({1, 0}, one_plus(complex_exp(op_neg(z))));
}

/* For a large real part, sinh and cosh both approach this exponential. It is computed from a square root, so that it
 * overflows only when the result does. */
inline c128 half_exp(f64 re, f64 im) {
    const f64 root = exp(fabs(re) / 2);
    return {root / 2 * cos(im) * root, im == 0 ? im : root / 2 * sin(im) * root};
}

inline c128 complex_sinh(c128 z) {
    if (fabs(z.re) > 700) {
        return z.re > 0 ? half_exp(z.re, z.im) : op_neg(half_exp(z.re, -z.im));
    }
    return {sinh(z.re) * cos(z.im), cosh(z.re) * sin(z.im)};
}

inline c128 complex_cosh(c128 z) {
    if (fabs(z.re) > 700) {
        return half_exp(z.re, z.re > 0 ? z.im : -z.im);
    }
    return {cosh(z.re) * cos(z.im), sinh(z.re) * sin(z.im)};
}

inline c128 complex_tanh(c128 z) {
    if (fabs(z.re) > 22) {
        return {copysign(1.0, z.re), 2 * sin(2 * z.im) * exp(-2 * fabs(z.re))};
    }
    const f64 tangent = tan(z.im);
    const f64 secant_squared = 1 + tangent * tangent;
    const f64 sine = sinh(z.re);
    const f64 divisor = 1 + secant_squared * sine * sine;
    return {secant_squared * sqrt(1 + sine * sine) * sine / divisor, tangent / divisor};
}

/* For such a large argument the inverse functions equal their asymptotes, and the products below could overflow. */
inline bool is_huge(c128 z) {
    return fmax(fabs(z.re), fabs(z.im)) > 0x1p100;
}

inline f64 log_of_twice(c128 z) {
    return log(hypot(z.re / 2, z.im / 2)) + log(4.0);
}

inline c128 complex_asin(c128 z) {
    if (is_huge(z)) {
        return {atan2(z.re, fabs(z.im)), copysign(log_of_twice(z), z.im)};
    }
    const c128 below = complex_sqrt(one_plus(op_neg(z)));
    const c128 above = complex_sqrt(one_plus(z));
    return {atan2(z.re, op_mul(below, above).re), asinh(op_mul(op_conj(below), above).im)};
}

inline c128 complex_acos(c128 z) {
    if (is_huge(z)) {
        return {atan2(fabs(z.im), z.re), copysign(log_of_twice(z), -z.im)};
    }
    const c128 below = complex_sqrt(one_plus(op_neg(z)));
    const c128 above = complex_sqrt(one_plus(z));
    return {2 * atan2(below.re, above.re), asinh(op_mul(op_conj(above), below).im)};
}

inline c128 complex_acosh(c128 z) {
    if (is_huge(z)) {
        return {log_of_twice(z), atan2(z.im, z.re)};
    }
    const c128 below = complex_sqrt({z.re - 1, z.im});
    const c128 above = complex_sqrt(one_plus(z));
    return {asinh(op_mul(op_conj(below), above).re), 2 * atan2(below.im, above.re)};
}

inline c128 complex_atanh(c128 z) {
    if (is_huge(z)) {
        return {quotient({1, 0}, z).re, copysign(M_PI_2, z.im)};
    }
    const f64 x = fabs(z.re);
    const f64 distance = hypot(1 - x, z.im);
    return {copysign(log1p(x / distance / distance * 4) / 4, z.re),
            atan2(2 * z.im, (1 - x) * (1 + x) - z.im * z.im) / 2};
}

/* Defines f(z) = partner(i z) / i, which relates each trigonometric function to its hyperbolic partner. */
#define BY_ROTATION(name, partner)                    \
    inline c128 complex_##name(c128 z) {              \
        return over_i(complex_##partner(times_i(z))); \
    }

BY_ROTATION(sin, sinh)
BY_ROTATION(tan, tanh)
BY_ROTATION(asinh, asin)
BY_ROTATION(atan, atanh)

inline c128 complex_cos(c128 z) {
    return complex_cosh(times_i(z));
}

/* A zero base has no logarithm, so it is handled first. */
inline c128 complex_power(c128 base, c128 exponent) {
    return is_zero(exponent)                  ? c128{1, 0}
           : is_zero(base) && exponent.re > 0 ? c128{0, 0}
                                              : complex_exp(op_mul(exponent, complex_log(base)));
}

#define IN_COMPLEX128(name, function) \
    ON_COMPLEX(name, (Complex<T> a, Complex<T> b), cast<Complex<T>>(function(cast<c128>(a), cast<c128>(b))))
#define COMPLEX_FUNCTION(name) ON_COMPLEX(name, (Complex<T> a), cast<Complex<T>>(complex_##name(cast<c128>(a))))

IN_COMPLEX128(div, quotient)
IN_COMPLEX128(pow, complex_power)
ON_COMPLEX(mul_or_zero, (Complex<T> a, Complex<T> b), is_zero(a) || is_zero(b) ? Complex<T>{0, 0} : op_mul(a, b))
ON_COMPLEX(div_or_zero, (Complex<T> a, Complex<T> b), is_zero(a) || is_infinite(b) ? Complex<T>{0, 0} : op_div(a, b))
COMPLEX_FUNCTION(sqrt)
COMPLEX_FUNCTION(rsqrt)
COMPLEX_FUNCTION(exp)
COMPLEX_FUNCTION(expm1)
COMPLEX_FUNCTION(log)
COMPLEX_FUNCTION(log1p)
COMPLEX_FUNCTION(sigmoid)
TRIGONOMETRY(COMPLEX_FUNCTION)
