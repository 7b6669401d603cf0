/* The scalar instructions on real numbers and booleans. kernels/cuda/steps/scalars.c maps each instruction to its op_
 * name. */
#pragma once

#include "kernels/cuda/device/types.cuh"
#include "kernels/math/scalar.h"

#define ON_ANY(Result, name, parameters, expression)        \
    template <class T> inline Result op_##name parameters { \
        return (Result)(expression);                        \
    }

/* Overload resolution prefers a plain function to a template, so the template of the same name handles only
 * integers. */
#define ON_TYPE(T, name, parameters, expression) \
    inline T op_##name parameters {              \
        return (T)(expression);                  \
    }
#define UNARY_ON_FLOATS(name, single, twice) ON_TYPE(f32, name, (f32 a), single) ON_TYPE(f64, name, (f64 a), twice)
#define BINARY_ON_FLOATS(name, single, twice) \
    ON_TYPE(f32, name, (f32 a, f32 b), single) ON_TYPE(f64, name, (f64 a, f64 b), twice)
#define UNARY_LIBM(name, function) UNARY_ON_FLOATS(name, function##f(a), function(a))
#define BINARY_LIBM(name, function) BINARY_ON_FLOATS(name, function##f(a, b), function(a, b))

/* Integers are computed as u64, so that they wrap. */
#define ARITHMETIC(name, operator)                      \
    ON_ANY(T, name, (T a, T b), (u64)a operator(u64) b) \
    BINARY_ON_FLOATS(name, a operator b, a operator b)

ARITHMETIC(add, +)
ARITHMETIC(sub, -)
ARITHMETIC(mul, *)

ON_ANY(T, neg, (T a), 0 - (u64)a)
UNARY_ON_FLOATS(neg, -a, -a)

/* This avoids `a < 0`, which the compiler would warn about for unsigned types. */
ON_ANY(bool, is_negative, (T a), !(a > 0) && a != 0)
ON_ANY(T, abs, (T a), op_is_negative(a) ? op_neg(a) : a)
ON_ANY(T, sign, (T a), SIGN(a))
ON_TYPE(u64, sign, (u64 a), a != 0)
ON_ANY(T, round, (T a), a)
ON_ANY(T, not, (T a), ~a)
ON_TYPE(bool, not, (bool a), !a)
ON_TYPE(u64, count_bits, (u64 a), __popcll(a))
ON_ANY(T, and, (T a, T b), a &b)
ON_ANY(T, or, (T a, T b), a | b)
ON_ANY(T, xor, (T a, T b), a ^ b)
ON_ANY(T, shift_left, (T a, T b), (u64)a << b)
ON_ANY(T, shift_right, (T a, T b), a >> b)
ON_ANY(T, maximum, (T a, T b), MAXIMUM(a, b))
ON_ANY(T, minimum, (T a, T b), MINIMUM(a, b))
ON_ANY(T, mul_or_zero, (T a, T b), MUL_OR_ZERO(a, b))
ON_ANY(T, div_or_zero, (T a, T b), DIV_OR_ZERO(a, b))
ON_ANY(T, pow, (T a, T b), integer_power(a, b))
ON_ANY(bool, equal, (T a, T b), a == b)
ON_ANY(bool, not_equal, (T a, T b), !(a == b))
ON_ANY(bool, less, (T a, T b), a < b)
ON_ANY(bool, less_equal, (T a, T b), a <= b)

template <class T> inline T op_select(bool a, T b, T c) {
    return a ? b : c;
}

ON_ANY(T, div, (T a, T b), b == -1 ? op_neg(a) : SAFE_QUOTIENT(a, b))
ON_ANY(T, mod, (T a, T b), SAFE_REMAINDER(a, b))
ON_ANY(T, floor_div, (T a, T b), op_div(a, b) - IS_OFF_BY_ONE(op_mod(a, b), b))
ON_TYPE(u64, div, (u64 a, u64 b), b ? a / b : 0)
ON_TYPE(u64, mod, (u64 a, u64 b), b ? a % b : 0)
ON_TYPE(u64, floor_div, (u64 a, u64 b), op_div(a, b))
ON_TYPE(u64, floor_mod, (u64 a, u64 b), op_mod(a, b))
BINARY_ON_FLOATS(div, a / b, a / b)
BINARY_ON_FLOATS(floor_div, floorf(a / b), floor(a / b))
BINARY_LIBM(mod, fmod)
ON_ANY(T, floor_mod, (T a, T b), FLOORED(op_mod(a, b), b))

UNARY_LIBM(abs, fabs)
UNARY_LIBM(round, rint)
BINARY_LIBM(pow, pow)
BINARY_LIBM(atan2, atan2)
BINARY_LIBM(next_after, nextafter)
ON_ANY(bool, is_nan, (T a), a != a)
ON_ANY(bool, is_inf, (T a), op_abs(a) == INFINITY)
ON_ANY(bool, is_finite, (T a), op_abs(a) < INFINITY)

/* clang-format off */
#define TRIGONOMETRY(X) X(sin) X(cos) X(tan) X(sinh) X(cosh) X(tanh) X(asin) X(acos) X(atan) X(asinh) X(acosh) X(atanh)
#define NAMED_ALIKE(X) X(floor) X(ceil) X(sqrt) X(exp) X(expm1) X(log) X(log1p) X(erf) X(erfc) TRIGONOMETRY(X)
/* clang-format on */
#define SAME_IN_LIBM(name) UNARY_LIBM(name, name)

NAMED_ALIKE(SAME_IN_LIBM)
UNARY_ON_FLOATS(rsqrt, 1 / sqrtf(a), 1 / sqrt(a))
UNARY_ON_FLOATS(sigmoid, 1 / (1 + expf(-a)), 1 / (1 + exp(-a)))
