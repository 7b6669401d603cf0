/* Vector loops for the scalar instructions on complex numbers. Transcendental functions are computed in complex128. */

#define PART_c64 f32
#define PART_c128 f64
#define COMPLEX_OF(T, real, imaginary) __builtin_complex((PART_##T)(real), (PART_##T)(imaginary))

/* C's own complex multiplication checks each result for infinities, which keeps a loop from being vectorized. */
#define TIMES(T, a, b)                                                   \
    COMPLEX_OF(T, __real__(a) * __real__(b) - __imag__(a) * __imag__(b), \
               __real__(a) * __imag__(b) + __imag__(a) * __real__(b))

static bool is_infinite(c128 z) {
    return isinf(creal(z)) || isinf(cimag(z));
}

static c128 crsqrt(c128 z) {
    return 1 / csqrt(z);
}

static c128 csigmoid(c128 z) {
    return 1 / (1 + cexp(-z));
}

/* Near zero, cexpm1 and clog1p keep the digits that adding 1 would lose. */
static c128 cexpm1(c128 z) {
    if (!(cabs(z) < 1)) {
        return cexp(z) - 1;
    }
    const double half_sine = sin(cimag(z) / 2);
    return COMPLEX_OF(c128, expm1(creal(z)) * cos(cimag(z)) - 2 * half_sine * half_sine, exp(creal(z)) * sin(cimag(z)));
}

static c128 clog1p(c128 z) {
    if (!(cabs(z) < 0.5)) {
        return clog(1 + z);
    }
    return COMPLEX_OF(c128, log1p(creal(z) * (2 + creal(z)) + cimag(z) * cimag(z)) / 2, carg(1 + z));
}

/* cpow goes through the logarithm, which is undefined at zero, so a zero base or exponent is handled first. */
static c128 complex_power(c128 base, c128 exponent) {
    return exponent == 0 ? 1 : base == 0 && creal(exponent) > 0 ? 0 : cpow(base, exponent);
}

#define COMPLEX_LOOPS(T)                                                 \
    VALUE_LOOPS(T)                                                       \
    UNARY(neg_##T, T, T, -a)                                             \
    UNARY(conj_##T, T, T, conj(a))                                       \
    UNARY(abs_##T, T, PART_##T, cabs(a))                                 \
    UNARY(real_##T, T, PART_##T, __real__ a)                             \
    UNARY(imag_##T, T, PART_##T, __imag__ a)                             \
    UNARY(real_to_##T, PART_##T, T, a)                                   \
    UNARY(T##_to_c64, T, c64, a)                                         \
    UNARY(T##_to_c128, T, c128, a)                                       \
    BINARY(parts_to_##T, PART_##T, T, COMPLEX_OF(T, a, b))               \
    BINARY(add_##T, T, T, a + b)                                         \
    BINARY(sub_##T, T, T, a - b)                                         \
    BINARY(mul_##T, T, T, TIMES(T, a, b))                                \
    BINARY(div_##T, T, T, a / b)                                         \
    BINARY(mul_or_zero_##T, T, T, a == 0 || b == 0 ? 0 : TIMES(T, a, b)) \
    BINARY(div_or_zero_##T, T, T, a == 0 || is_infinite(b) ? 0 : a / b)  \
    BINARY(pow_##T, T, T, complex_power(a, b))

#define COMPLEX_FUNCTION(name) UNARY(name##_c64, c64, c64, c##name(a)) UNARY(name##_c128, c128, c128, c##name(a))

COMPLEX_LOOPS(c64)
COMPLEX_LOOPS(c128)
COMPLEX_FUNCTION(sqrt)
COMPLEX_FUNCTION(rsqrt)
COMPLEX_FUNCTION(exp)
COMPLEX_FUNCTION(expm1)
COMPLEX_FUNCTION(log)
COMPLEX_FUNCTION(log1p)
COMPLEX_FUNCTION(sigmoid)
TRIGONOMETRY(COMPLEX_FUNCTION)
