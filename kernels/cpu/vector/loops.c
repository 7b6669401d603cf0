/* The MapLoops: a loop for each scalar instruction and type, written in plain C for the compiler to vectorize. */
#include "kernels/cpu/vector/isa.h"
#include "kernels/math/bessel.h"
#include "kernels/math/gamma.h"
#include "kernels/math/integrals.h"
#include "kernels/math/scalar.h"
#include "tensor/half.h"

#include <complex.h>

/* NOLINTBEGIN(misc-redundant-expression): a != a finds NaN */

#define LOOP(name, Out, operands, expression)                                                  \
    static void name(int64_t count, void *y, const void *x0, const void *x1, const void *x2) { \
        INDEPENDENT for (int64_t i = 0; i < count; i++) {                                      \
            operands;                                                                          \
            ((Out *)y)[i] = (Out)(expression);                                                 \
        }                                                                                      \
    }
#define OPERAND(T, name, array) const T name = ((const T *)array)[i]
#define UNARY(name, In, Out, expression) LOOP(name, Out, OPERAND(In, a, x0), expression)
#define BINARY(name, In, Out, expression) LOOP(name, Out, OPERAND(In, a, x0); OPERAND(In, b, x1), expression)
#define TERNARY(name, In, Out, expression) \
    LOOP(name, Out, OPERAND(In, a, x0); OPERAND(In, b, x1); OPERAND(In, c, x2), expression)

#define LIBM_f32(name) name##f
#define LIBM_f64(name) name

#define VALUE_LOOPS(T)                   \
    BINARY(equal_##T, T, u8, a == b)     \
    BINARY(not_equal_##T, T, u8, a != b) \
    LOOP(select_##T, T, OPERAND(u8, a, x0); OPERAND(T, b, x1); OPERAND(T, c, x2), a ? b : c)

#define REAL_LOOPS(T)                        \
    VALUE_LOOPS(T)                           \
    UNARY(neg_##T, T, T, -a)                 \
    UNARY(sign_##T, T, T, SIGN(a))           \
    BINARY(add_##T, T, T, a + b)             \
    BINARY(sub_##T, T, T, a - b)             \
    BINARY(mul_##T, T, T, a *b)              \
    BINARY(maximum_##T, T, T, MAXIMUM(a, b)) \
    BINARY(minimum_##T, T, T, MINIMUM(a, b)) \
    BINARY(less_##T, T, u8, a < b)           \
    BINARY(less_equal_##T, T, u8, a <= b)

#define FLOAT_LOOPS(T)                                        \
    REAL_LOOPS(T)                                             \
    UNARY(abs_##T, T, T, LIBM_##T(fabs)(a))                   \
    UNARY(floor_##T, T, T, LIBM_##T(floor)(a))                \
    UNARY(ceil_##T, T, T, LIBM_##T(ceil)(a))                  \
    UNARY(round_##T, T, T, LIBM_##T(rint)(a))                 \
    UNARY(sqrt_##T, T, T, LIBM_##T(sqrt)(a))                  \
    UNARY(rsqrt_##T, T, T, 1 / LIBM_##T(sqrt)(a))             \
    UNARY(is_nan_##T, T, u8, a != a)                          \
    UNARY(is_inf_##T, T, u8, LIBM_##T(fabs)(a) == INFINITY)   \
    UNARY(is_finite_##T, T, u8, LIBM_##T(fabs)(a) < INFINITY) \
    BINARY(div_##T, T, T, a / b)                              \
    BINARY(mul_or_zero_##T, T, T, MUL_OR_ZERO(a, b))          \
    BINARY(div_or_zero_##T, T, T, DIV_OR_ZERO(a, b))          \
    BINARY(floor_div_##T, T, T, LIBM_##T(floor)(a / b))       \
    BINARY(mod_##T, T, T, LIBM_##T(fmod)(a, b))               \
    BINARY(next_after_##T, T, T, LIBM_##T(nextafter)(a, b))   \
    BINARY(floor_mod_##T, T, T, FLOORED(LIBM_##T(fmod)(a, b), b))

#define INTEGER_LOOPS(T)                                                                      \
    REAL_LOOPS(T)                                                                             \
    UNARY(abs_##T, T, T, a < 0 ? -a : a)                                                      \
    UNARY(round_##T, T, T, a)                                                                 \
    BINARY(div_##T, T, T, SAFE_QUOTIENT(a, b))                                                \
    BINARY(floor_div_##T, T, T, SAFE_QUOTIENT(a, b) - IS_OFF_BY_ONE(SAFE_REMAINDER(a, b), b)) \
    BINARY(floor_mod_##T, T, T, FLOORED(SAFE_REMAINDER(a, b), b))                             \
    BINARY(mod_##T, T, T, SAFE_REMAINDER(a, b))                                               \
    UNARY(not_##T, T, T, ~a)                                                                  \
    BINARY(and_##T, T, T, a &b)                                                               \
    BINARY(or_##T, T, T, a | b)                                                               \
    BINARY(xor_##T, T, T, a ^ b)                                                              \
    BINARY(shift_left_##T, T, T, (uint64_t)a << b)                                            \
    BINARY(shift_right_##T, T, T, a >> b)                                                     \
    BINARY(pow_##T, T, T, integer_power(a, b))

/* uint64 uses the same expressions as the signed types, which would cause these warnings. */
#pragma GCC diagnostic ignored "-Wtype-limits"
#pragma GCC diagnostic ignored "-Wsign-compare"

FLOAT_LOOPS(f32)
FLOAT_LOOPS(f64)
INTEGER_LOOPS(i32)
INTEGER_LOOPS(i64)
INTEGER_LOOPS(u64)
VALUE_LOOPS(u8)
UNARY(count_bits_u64, u64, u64, __builtin_popcountll(a))
UNARY(not_u8, u8, u8, !a)
BINARY(and_u8, u8, u8, a &b)
BINARY(or_u8, u8, u8, a | b)

#include "kernels/cpu/vector/functions.inc"
/* These files use macros from functions.inc, so they must come after it. */
#include "kernels/cpu/vector/complexes.inc"
#include "kernels/cpu/vector/reducers.inc"
#include "kernels/cpu/vector/special.inc"

/* A float outside an integer type's range becomes its lowest value, as on x86. */
#define TRUNCATED(a, low, end) ((a) >= (low) && (a) < (end) ? (a) : (low))
#define AS_IS(a, low, end) (a)

#define CASTS_FROM(T, integral)                               \
    UNARY(T##_to_f32, T, f32, a)                              \
    UNARY(T##_to_f64, T, f64, a)                              \
    UNARY(T##_to_i32, T, i32, integral(a, -0x1p31F, 0x1p31F)) \
    UNARY(T##_to_i64, T, i64, integral(a, -0x1p63F, 0x1p63F)) \
    UNARY(T##_to_u64, T, u64, integral(a, 0, 0x1p64F))        \
    UNARY(T##_to_bool, T, u8, a != 0)

CASTS_FROM(f32, TRUNCATED)
CASTS_FROM(f64, TRUNCATED)
CASTS_FROM(i32, AS_IS)
CASTS_FROM(i64, AS_IS)
CASTS_FROM(u64, AS_IS)
CASTS_FROM(u8, AS_IS)
UNARY(widen_float16, u16, f32, from_float16(a))
UNARY(widen_bfloat16, u16, f32, from_bfloat16(a))
UNARY(widen_i8, i8, i32, a) // NOLINT(bugprone-signed-char-misuse): it is a number
UNARY(widen_i16, i16, i32, a)
UNARY(widen_u16, u16, i32, a)
UNARY(widen_u32, u32, i64, a)
UNARY(narrow_float16, f32, u16, to_float16(a))
UNARY(narrow_bfloat16, f32, u16, to_bfloat16(a))
UNARY(narrow_8, i32, u8, a)
UNARY(narrow_16, i32, u16, a)
UNARY(narrow_32, i64, u32, a)

typedef struct Pair {
    u64 parts[2];
} Pair;

#define COPY_TILE(T)                                                          \
    static void copy_##T(Tile to, Tile from, int64_t rows, int64_t columns) { \
        for (int64_t row = 0; row < rows; row++) {                            \
            T *y = (T *)to.data + row * to.row_stride;                        \
            const T *x = (const T *)from.data + row * from.row_stride;        \
            if (to.column_stride == 1 && from.column_stride == 1) {           \
                INDEPENDENT for (int64_t i = 0; i < columns; i++) {           \
                    y[i] = x[i];                                              \
                }                                                             \
            } else if (to.column_stride == 1 && from.column_stride == 0) {    \
                const T value = *x;                                           \
                for (int64_t i = 0; i < columns; i++) {                       \
                    y[i] = value;                                             \
                }                                                             \
            } else {                                                          \
                for (int64_t i = 0; i < columns; i++) {                       \
                    y[i * to.column_stride] = x[i * from.column_stride];      \
                }                                                             \
            }                                                                 \
        }                                                                     \
    }

COPY_TILE(u8)
COPY_TILE(u16)
COPY_TILE(u32)
COPY_TILE(u64)
COPY_TILE(Pair)

static void copy(const Tile *to, const Tile *from, int64_t rows, int64_t columns, int size) {
    (size == 4   ? copy_u32
     : size == 8 ? copy_u64
     : size == 1 ? copy_u8
     : size == 2 ? copy_u16
                 : copy_Pair)(*to, *from, rows, columns);
}

#define FOR_FLOATS(name) [TYPE_FLOAT32] = name##_f32, [TYPE_FLOAT64] = name##_f64
#define FOR_COMPLEXES(name) [TYPE_COMPLEX64] = name##_c64, [TYPE_COMPLEX128] = name##_c128
#define FOR_INTEGERS(name) [TYPE_INT32] = name##_i32, [TYPE_INT64] = name##_i64, [TYPE_UINT64] = name##_u64
#define FOR_TRAINABLE(name) FOR_FLOATS(name), FOR_COMPLEXES(name)
#define FOR_REALS(name) FOR_FLOATS(name), FOR_INTEGERS(name)
#define FOR_NUMBERS(name) FOR_REALS(name), FOR_COMPLEXES(name)
#define FOR_ALL(name) FOR_NUMBERS(name), [TYPE_BOOL] = name##_u8
#define CASTS(T) FOR_REALS(T##_to), [TYPE_BOOL] = T##_to_bool

#define REDUCER_OF(name, T, type, total_type) [TYPE_##type] = {TYPE_##total_type, start_##name##_##T, take_##name##_##T}
#define REDUCERS_OF(name)                                                                                              \
    REDUCER_OF(name, f64, FLOAT64, FLOAT64), REDUCER_OF(name, i32, INT32, INT32), REDUCER_OF(name, i64, INT64, INT64), \
        REDUCER_OF(name, u64, UINT64, UINT64)
#define TOTALS_OF(name)                                                                                       \
    REDUCERS_OF(name), REDUCER_OF(name, f32, FLOAT32, FLOAT64), REDUCER_OF(name, c64, COMPLEX64, COMPLEX128), \
        REDUCER_OF(name, c128, COMPLEX128, COMPLEX128)
#define EXTREMES_OF(name) REDUCERS_OF(name), REDUCER_OF(name, f32, FLOAT32, FLOAT32), REDUCER_OF(name, u8, BOOL, BOOL)

/* NOLINTEND(misc-redundant-expression) */

const MapLoops
    FOR_ISA(map_loops) =
        {
            .scalars =
                {
                    [SCALAR_NEG] = {FOR_NUMBERS(neg)},
                    [SCALAR_ABS] = {FOR_NUMBERS(abs)},
                    [SCALAR_SIGN] = {FOR_REALS(sign)},
                    [SCALAR_CONJ] = {FOR_COMPLEXES(conj)},
                    [SCALAR_IMAG] = {FOR_COMPLEXES(imag)},
                    [SCALAR_FLOOR] = {FOR_FLOATS(floor)},
                    [SCALAR_CEIL] = {FOR_FLOATS(ceil)},
                    [SCALAR_ROUND] = {FOR_REALS(round)},
                    [SCALAR_NOT] = {FOR_INTEGERS(not ), [TYPE_BOOL] = not_u8},
                    [SCALAR_COUNT_BITS] = {[TYPE_UINT64] = count_bits_u64},
                    [SCALAR_IS_NAN] = {FOR_FLOATS(is_nan)},
                    [SCALAR_IS_INF] = {FOR_FLOATS(is_inf)},
                    [SCALAR_IS_FINITE] = {FOR_FLOATS(is_finite)},
                    [SCALAR_SQRT] = {FOR_TRAINABLE(sqrt)},
                    [SCALAR_RSQRT] = {FOR_TRAINABLE(rsqrt)},
                    [SCALAR_EXP] = {FOR_TRAINABLE(exp)},
                    [SCALAR_EXPM1] = {FOR_TRAINABLE(expm1)},
                    [SCALAR_LOG] = {FOR_TRAINABLE(log)},
                    [SCALAR_LOG1P] = {FOR_TRAINABLE(log1p)},
                    [SCALAR_SIN] = {FOR_TRAINABLE(sin)},
                    [SCALAR_COS] = {FOR_TRAINABLE(cos)},
                    [SCALAR_TAN] = {FOR_TRAINABLE(tan)},
                    [SCALAR_SINH] = {FOR_TRAINABLE(sinh)},
                    [SCALAR_COSH] = {FOR_TRAINABLE(cosh)},
                    [SCALAR_TANH] = {FOR_TRAINABLE(tanh)},
                    [SCALAR_ASIN] = {FOR_TRAINABLE(asin)},
                    [SCALAR_ACOS] = {FOR_TRAINABLE(acos)},
                    [SCALAR_ATAN] = {FOR_TRAINABLE(atan)},
                    [SCALAR_ASINH] = {FOR_TRAINABLE(asinh)},
                    [SCALAR_ACOSH] = {FOR_TRAINABLE(acosh)},
                    [SCALAR_ATANH] = {FOR_TRAINABLE(atanh)},
                    [SCALAR_SIGMOID] = {FOR_TRAINABLE(sigmoid)},
                    [SCALAR_ERF] = {FOR_FLOATS(erf)},
                    [SCALAR_ERFC] = {FOR_FLOATS(erfc)},
                    [SCALAR_LGAMMA] = {FOR_FLOATS(lgamma)},
                    [SCALAR_DIGAMMA] = {FOR_FLOATS(digamma)},
                    [SCALAR_ERFINV] = {FOR_FLOATS(erfinv)},
                    [SCALAR_NDTRI] = {FOR_FLOATS(ndtri)},
                    [SCALAR_BESSEL_J0] = {FOR_FLOATS(bessel_j0)},
                    [SCALAR_BESSEL_J1] = {FOR_FLOATS(bessel_j1)},
                    [SCALAR_BESSEL_Y0] = {FOR_FLOATS(bessel_y0)},
                    [SCALAR_BESSEL_Y1] = {FOR_FLOATS(bessel_y1)},
                    [SCALAR_BESSEL_I0E] = {FOR_FLOATS(bessel_i0e)},
                    [SCALAR_BESSEL_I1E] = {FOR_FLOATS(bessel_i1e)},
                    [SCALAR_BESSEL_K0E] = {FOR_FLOATS(bessel_k0e)},
                    [SCALAR_BESSEL_K1E] = {FOR_FLOATS(bessel_k1e)},
                    [SCALAR_DAWSON] = {FOR_FLOATS(dawson)},
                    [SCALAR_EXPINT] = {FOR_FLOATS(expint)},
                    [SCALAR_FRESNEL_COS] = {FOR_FLOATS(fresnel_cos)},
                    [SCALAR_FRESNEL_SIN] = {FOR_FLOATS(fresnel_sin)},
                    [SCALAR_SPENCE] = {FOR_FLOATS(spence)},
                    [SCALAR_ADD] = {FOR_NUMBERS(add)},
                    [SCALAR_SUB] = {FOR_NUMBERS(sub)},
                    [SCALAR_MUL] = {FOR_NUMBERS(mul)},
                    [SCALAR_MUL_OR_ZERO] = {FOR_TRAINABLE(mul_or_zero)},
                    [SCALAR_COMPLEX] = {[TYPE_FLOAT32] = parts_to_c64, [TYPE_FLOAT64] = parts_to_c128},
                    [SCALAR_MAXIMUM] = {FOR_REALS(maximum)},
                    [SCALAR_MINIMUM] = {FOR_REALS(minimum)},
                    [SCALAR_AND] = {FOR_INTEGERS(and), [TYPE_BOOL] = and_u8},
                    [SCALAR_OR] = {FOR_INTEGERS(or), [TYPE_BOOL] = or_u8},
                    [SCALAR_XOR] = {FOR_INTEGERS(xor)},
                    [SCALAR_SHIFT_LEFT] = {FOR_INTEGERS(shift_left)},
                    [SCALAR_SHIFT_RIGHT] = {FOR_INTEGERS(shift_right)},
                    [SCALAR_EQUAL] = {FOR_ALL(equal)},
                    [SCALAR_NOT_EQUAL] = {FOR_ALL(not_equal)},
                    [SCALAR_LESS] = {FOR_REALS(less)},
                    [SCALAR_LESS_EQUAL] = {FOR_REALS(less_equal)},
                    [SCALAR_DIV] = {FOR_NUMBERS(div)},
                    [SCALAR_DIV_OR_ZERO] = {FOR_TRAINABLE(div_or_zero)},
                    [SCALAR_FLOOR_DIV] = {FOR_REALS(floor_div)},
                    [SCALAR_FLOOR_MOD] = {FOR_REALS(floor_mod)},
                    [SCALAR_MOD] = {FOR_REALS(mod)},
                    [SCALAR_POW] = {FOR_NUMBERS(pow)},
                    [SCALAR_ATAN2] = {FOR_FLOATS(atan2)},
                    [SCALAR_NEXT_AFTER] = {FOR_FLOATS(next_after)},
                    [SCALAR_IGAMMA] = {FOR_FLOATS(igamma)},
                    [SCALAR_IGAMMAC] = {FOR_FLOATS(igammac)},
                    [SCALAR_SELECT] = {FOR_ALL(select)},
                    [SCALAR_BETAINC] = {FOR_FLOATS(betainc)},
                },
            .casts =
                {
                    [TYPE_FLOAT32] = {CASTS(f32), [TYPE_COMPLEX64] = real_to_c64, [TYPE_FLOAT16] = narrow_float16,
                                      [TYPE_BFLOAT16] = narrow_bfloat16},
                    [TYPE_FLOAT64] = {CASTS(f64), [TYPE_COMPLEX128] = real_to_c128},
                    [TYPE_COMPLEX64] = {FOR_COMPLEXES(c64_to), [TYPE_FLOAT32] = real_c64},
                    [TYPE_COMPLEX128] = {FOR_COMPLEXES(c128_to), [TYPE_FLOAT64] = real_c128},
                    [TYPE_INT32] = {CASTS(i32), [TYPE_INT8] = narrow_8, [TYPE_UINT8] = narrow_8,
                                    [TYPE_INT16] = narrow_16, [TYPE_UINT16] = narrow_16},
                    [TYPE_INT64] = {CASTS(i64), [TYPE_UINT32] = narrow_32},
                    [TYPE_UINT64] = {CASTS(u64)},
                    [TYPE_BOOL] = {CASTS(u8)},
                    [TYPE_FLOAT16] = {[TYPE_FLOAT32] = widen_float16},
                    [TYPE_BFLOAT16] = {[TYPE_FLOAT32] = widen_bfloat16},
                    [TYPE_INT8] = {[TYPE_INT32] = widen_i8},
                    [TYPE_UINT8] = {[TYPE_INT32] = u8_to_i32},
                    [TYPE_INT16] = {[TYPE_INT32] = widen_i16},
                    [TYPE_UINT16] = {[TYPE_INT32] = widen_u16},
                    [TYPE_UINT32] = {[TYPE_INT64] = widen_u32},
                },
            .reducers =
                {
                    [REDUCE_SUM] = {TOTALS_OF(sum)},
                    [REDUCE_PRODUCT] = {TOTALS_OF(product)},
                    [REDUCE_MAX] = {EXTREMES_OF(max)},
                    [REDUCE_MIN] = {EXTREMES_OF(min)},
                },
            .copy = copy,
};
