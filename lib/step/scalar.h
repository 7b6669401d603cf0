/* The instructions of a fused map. */
#ifndef GTAPE_STEP_SCALAR_H
#define GTAPE_STEP_SCALAR_H

#include <stdbool.h>

typedef enum {
    SCALAR_LOAD,

    /* One operand. */
    SCALAR_CAST,
    SCALAR_NEG,
    SCALAR_ABS,
    SCALAR_SIGN,
    SCALAR_FLOOR,
    SCALAR_CEIL,
    SCALAR_ROUND,
    SCALAR_NOT,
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
    SCALAR_TANH,
    SCALAR_SIGMOID,
    SCALAR_ERF,
    SCALAR_ERFC,

    /* Two operands. */
    SCALAR_ADD,
    SCALAR_SUB,
    SCALAR_MUL,
    SCALAR_MUL_OR_ZERO,
    SCALAR_MAXIMUM,
    SCALAR_MINIMUM,
    SCALAR_AND,
    SCALAR_OR,
    SCALAR_EQUAL,
    SCALAR_NOT_EQUAL,
    SCALAR_LESS,
    SCALAR_LESS_EQUAL,
    SCALAR_DIV,
    SCALAR_DIV_OR_ZERO,
    SCALAR_FLOOR_DIV,
    SCALAR_FLOOR_MOD,
    SCALAR_POW,

    /* Three operands. */
    SCALAR_SELECT,

    SCALAR_COUNT
} Scalar;

typedef enum { REDUCE_NONE, REDUCE_SUM, REDUCE_PRODUCT, REDUCE_MAX, REDUCE_MIN, REDUCE_COUNT } Reduction;

enum { MAX_OPERANDS = 3 };

static inline int scalar_arity(Scalar scalar) {
    return scalar == SCALAR_LOAD ? 0 : scalar < SCALAR_ADD ? 1 : scalar < SCALAR_SELECT ? 2 : 3;
}

static inline bool scalar_gives_bool(Scalar scalar) {
    return (scalar >= SCALAR_NOT && scalar <= SCALAR_IS_FINITE) ||
           (scalar >= SCALAR_AND && scalar <= SCALAR_LESS_EQUAL);
}

/* Whether doing it again costs less than storing its result and reading that back. */
static inline bool scalar_is_cheap(Scalar scalar) {
    return scalar < SCALAR_SQRT || (scalar >= SCALAR_ADD && scalar < SCALAR_DIV) || scalar == SCALAR_SELECT;
}

#endif
