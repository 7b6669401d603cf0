/* The scalar instructions of a map, which is a fused elementwise loop. The functions below depend on their order. */
#ifndef GTAPE_STEP_SCALAR_H
#define GTAPE_STEP_SCALAR_H

#include "tensor/dtype.h"

typedef enum {
    SCALAR_LOAD,

    /* These take one operand. */
    SCALAR_CAST,
    SCALAR_NEG,
    SCALAR_ABS,
    SCALAR_SIGN,
    SCALAR_CONJ,
    SCALAR_IMAG, /* The real part needs no instruction, since a cast gives it. */
    SCALAR_FLOOR,
    SCALAR_CEIL,
    SCALAR_ROUND,
    SCALAR_NOT, /* NOT, AND and OR are logical on booleans, and bitwise on integers. */
    SCALAR_COUNT_BITS,
    SCALAR_IS_NAN,
    SCALAR_IS_INF,
    SCALAR_IS_FINITE,
    SCALAR_SQRT,
    SCALAR_RSQRT,
    SCALAR_EXP,
    SCALAR_EXPM1,
    SCALAR_LOG,
    SCALAR_LOG1P,
    SCALAR_SIN,
    SCALAR_COS,
    SCALAR_TAN,
    SCALAR_SINH,
    SCALAR_COSH,
    SCALAR_TANH,
    SCALAR_ASIN,
    SCALAR_ACOS,
    SCALAR_ATAN,
    SCALAR_ASINH,
    SCALAR_ACOSH,
    SCALAR_ATANH,
    SCALAR_SIGMOID,
    SCALAR_ERF,
    SCALAR_ERFC,
    SCALAR_LGAMMA,
    SCALAR_DIGAMMA,
    SCALAR_ERFINV,
    SCALAR_NDTRI,
    SCALAR_BESSEL_J0,
    SCALAR_BESSEL_J1,
    SCALAR_BESSEL_Y0,
    SCALAR_BESSEL_Y1,
    SCALAR_BESSEL_I0E,
    SCALAR_BESSEL_I1E,
    SCALAR_BESSEL_K0E,
    SCALAR_BESSEL_K1E,
    SCALAR_DAWSON,
    SCALAR_EXPINT,
    SCALAR_FRESNEL_COS,
    SCALAR_FRESNEL_SIN,
    SCALAR_SPENCE,

    /* These take two operands. */
    SCALAR_ADD,
    SCALAR_SUB,
    SCALAR_MUL,
    SCALAR_MUL_OR_ZERO,
    SCALAR_COMPLEX,
    SCALAR_MAXIMUM,
    SCALAR_MINIMUM,
    SCALAR_AND,
    SCALAR_OR,
    SCALAR_XOR,
    SCALAR_SHIFT_LEFT,
    SCALAR_SHIFT_RIGHT,
    SCALAR_EQUAL,
    SCALAR_NOT_EQUAL,
    SCALAR_LESS,
    SCALAR_LESS_EQUAL,
    SCALAR_DIV,
    SCALAR_DIV_OR_ZERO,
    SCALAR_FLOOR_DIV,
    SCALAR_FLOOR_MOD,
    SCALAR_MOD,
    SCALAR_POW,
    SCALAR_ATAN2,
    SCALAR_NEXT_AFTER,
    SCALAR_IGAMMA,
    SCALAR_IGAMMAC,

    /* These take three operands. */
    SCALAR_SELECT,
    SCALAR_BETAINC,

    SCALAR_COUNT
} Scalar;

typedef enum { REDUCE_NONE, REDUCE_SUM, REDUCE_PRODUCT, REDUCE_MAX, REDUCE_MIN, REDUCE_COUNT } Reduction;

enum { MAX_OPERANDS = 3 };

static inline int scalar_arity(Scalar scalar) {
    return scalar == SCALAR_LOAD ? 0 : scalar < SCALAR_ADD ? 1 : scalar < SCALAR_SELECT ? 2 : 3;
}

/* Returns the type of the result, given the type of the last operand. This does not apply to a cast. */
static inline DType scalar_result_type(Scalar scalar, DType type) {
    if ((scalar >= SCALAR_IS_NAN && scalar <= SCALAR_IS_FINITE) ||
        (scalar >= SCALAR_EQUAL && scalar <= SCALAR_LESS_EQUAL)) {
        return TYPE_BOOL;
    }
    if (scalar == SCALAR_ABS || scalar == SCALAR_IMAG) {
        return type_real_part(type);
    }
    return scalar == SCALAR_COMPLEX ? type_complex(type) : type;
}

/* Whether computing an instruction twice costs less than storing its result and reading that back. */
static inline bool scalar_is_cheap(Scalar scalar) {
    return scalar < SCALAR_SQRT || (scalar >= SCALAR_ADD && scalar < SCALAR_DIV) || scalar == SCALAR_SELECT;
}

#endif
