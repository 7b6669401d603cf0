/* The definitions, for both devices, of the scalar instructions that are more than a C operator. */
#ifndef GTAPE_KERNELS_MATH_SCALAR_H
#define GTAPE_KERNELS_MATH_SCALAR_H

#include <math.h>

/* MAXIMUM and MINIMUM give NaN if either operand is NaN. */
#define MAXIMUM(a, b) ((((a) > (b)) | ((a) != (a))) ? (a) : (b))
#define MINIMUM(a, b) ((((a) < (b)) | ((a) != (a))) ? (a) : (b))

#define SIGN(a) ((a) > 0 ? 1 : (a) < 0 ? -1 : (a))

/* These implement the zero rule: a zero factor gives 0, even if the other is infinite or NaN. An infinite divisor
 * counts as a zero factor. */
#define MUL_OR_ZERO(a, b) ((((a) == 0) | ((b) == 0)) ? 0 : (a) * (b))
#define DIV_OR_ZERO(a, b) ((((a) == 0) | ((b) == INFINITY) | ((b) == -INFINITY)) ? 0 : (a) / (b))

/* FLOORED turns C's remainder, which has the dividend's sign, into Python's, which has the divisor's. */
#define IS_OFF_BY_ONE(remainder, b) ((remainder) != 0 && ((remainder) < 0) != ((b) < 0))
#define FLOORED(remainder, b) (IS_OFF_BY_ONE(remainder, b) ? (remainder) + (b) : (remainder))

/* These integer divisions never trap. A separate step reports a zero divisor. */
#define SAFE_QUOTIENT(a, b) ((b) == 0 ? 0 : (b) < 0 && (b) + 1 == 0 ? -(a) : (a) / (b))
#define SAFE_REMAINDER(a, b) ((b) == 0 || ((b) < 0 && (b) + 1 == 0) ? 0 : (a) % (b))

/* The result wraps on overflow, as integer multiplication does. */
static inline unsigned long long integer_power(unsigned long long base, unsigned long long exponent) {
    unsigned long long power = 1;
    for (; exponent; exponent >>= 1, base *= base) {
        power *= exponent & 1 ? base : 1;
    }
    return power;
}

#endif
