/* The meaning of the scalar instructions that are more than a C operator. */
#ifndef GTAPE_KERNELS_MATH_SCALAR_H
#define GTAPE_KERNELS_MATH_SCALAR_H

#include <math.h>

/* A NaN on either side wins. */
#define MAXIMUM(a, b) ((((a) > (b)) | ((a) != (a))) ? (a) : (b))
#define MINIMUM(a, b) ((((a) < (b)) | ((a) != (a))) ? (a) : (b))

#define SIGN(a) ((a) > 0 ? 1 : (a) < 0 ? -1 : (a))

/* The zero rule. An infinite divisor is a zero factor. */
#define MUL_OR_ZERO(a, b) ((((a) == 0) | ((b) == 0)) ? 0 : (a) * (b))
#define DIV_OR_ZERO(a, b) ((((a) == 0) | ((b) == INFINITY) | ((b) == -INFINITY)) ? 0 : (a) / (b))

/* Turns a remainder with the dividend's sign into one with the divisor's. */
#define IS_OFF_BY_ONE(remainder, b) ((remainder) != 0 && ((remainder) < 0) != ((b) < 0))
#define FLOORED(remainder, b) (IS_OFF_BY_ONE(remainder, b) ? (remainder) + (b) : (remainder))

/* Integer division that never traps. A zero divisor is reported by a step of its own. */
#define SAFE_QUOTIENT(a, b) ((b) == 0 ? 0 : (b) < 0 && (b) + 1 == 0 ? -(a) : (a) / (b))
#define SAFE_REMAINDER(a, b) ((b) == 0 || ((b) < 0 && (b) + 1 == 0) ? 0 : (a) % (b))

/* Wraps, as the products do. */
static inline unsigned long long integer_power(unsigned long long base, unsigned long long exponent) {
    unsigned long long power = 1;
    for (; exponent; exponent >>= 1, base *= base) {
        power *= exponent & 1 ? base : 1;
    }
    return power;
}

#endif
