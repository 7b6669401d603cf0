/* Vector loops for libm's functions. They use glibc's libmvec where it is available, and else call libm per element. */

#if defined(__AVX2__) && defined(__GLIBC__) && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 35)

#if VECTOR_BYTES == 64
#define SYMBOL_f32(arguments, name) "_ZGVeN16" #arguments "_" #name "f"
#define SYMBOL_f64(arguments, name) "_ZGVeN8" #arguments "_" #name
#else
#define SYMBOL_f32(arguments, name) "_ZGVdN8" #arguments "_" #name "f"
#define SYMBOL_f64(arguments, name) "_ZGVdN4" #arguments "_" #name
#endif

/* The remainder is padded and goes through the same vector function, so that a result does not depend on its
 * position. */
#define VECTOR_LOOP(name, T, arity, expression)                                                      \
    static void name##_##T(int64_t count, void *y, const void *x0, const void *x1, const void *x2) { \
        const int64_t whole = count * (int64_t)sizeof(T) / VECTOR_BYTES;                             \
        const size_t rest = count * sizeof(T) % VECTOR_BYTES;                                        \
        const T##_vector *as = x0;                                                                   \
        const T##_vector *bs = (arity) == 2 ? x1 : x0;                                               \
        for (int64_t i = 0; i < whole; i++) {                                                        \
            const T##_vector a = as[i];                                                              \
            const T##_vector b __attribute__((unused)) = bs[i];                                      \
            ((T##_vector *)y)[i] = (expression);                                                     \
        }                                                                                            \
        if (rest) {                                                                                  \
            T##_vector a = 1 - (T##_vector){0};                                                      \
            T##_vector b = a;                                                                        \
            memcpy(&a, as + whole, rest);                                                            \
            memcpy(&b, bs + whole, rest);                                                            \
            a = (expression);                                                                        \
            memcpy((T##_vector *)y + whole, &a, rest);                                               \
        }                                                                                            \
    }

#define FUNCTION_LOOP(name, T)                                               \
    T##_vector vector_##name##_##T(T##_vector) __asm__(SYMBOL_##T(v, name)); \
    VECTOR_LOOP(name, T, 1, vector_##name##_##T(a))

#define BINARY_FUNCTION_LOOP(name, T)                                                     \
    T##_vector vector_##name##_##T(T##_vector, T##_vector) __asm__(SYMBOL_##T(vv, name)); \
    VECTOR_LOOP(name, T, 2, vector_##name##_##T(a, b))

/* libmvec's exp takes a slow path below the underflow point, where masked logits lie. So those lanes are set to 0
 * here. */
#define EXPONENTIAL_LOOPS(T, underflow)                                                         \
    T##_vector vector_exp_##T(T##_vector) __asm__(SYMBOL_##T(v, exp));                          \
    INLINE T##_vector guarded_exp_##T(T##_vector x) {                                           \
        const T##_mask kept = ~(T##_mask)(x < (underflow));                                     \
        return (T##_vector)((T##_mask)vector_exp_##T((T##_vector)((T##_mask)x & kept)) & kept); \
    }                                                                                           \
    VECTOR_LOOP(exp, T, 1, guarded_exp_##T(a))                                                  \
    VECTOR_LOOP(sigmoid, T, 1, 1 / (1 + guarded_exp_##T(-a)))

#else

#define FUNCTION_LOOP(name, T) UNARY(name##_##T, T, T, LIBM_##T(name)(a))
#define BINARY_FUNCTION_LOOP(name, T) BINARY(name##_##T, T, T, LIBM_##T(name)(a, b))
#define EXPONENTIAL_LOOPS(T, underflow) \
    FUNCTION_LOOP(exp, T)               \
    UNARY(sigmoid_##T, T, T, 1 / (1 + LIBM_##T(exp)(-a)))

#endif

#define FUNCTION_LOOPS(name) FUNCTION_LOOP(name, f32) FUNCTION_LOOP(name, f64)
#define BINARY_FUNCTION_LOOPS(name) BINARY_FUNCTION_LOOP(name, f32) BINARY_FUNCTION_LOOP(name, f64)
#define TRIGONOMETRY(X) X(sin) X(cos) X(tan) X(sinh) X(cosh) X(tanh) X(asin) X(acos) X(atan) X(asinh) X(acosh) X(atanh)

EXPONENTIAL_LOOPS(f32, -104)
EXPONENTIAL_LOOPS(f64, -746)
FUNCTION_LOOPS(expm1)
FUNCTION_LOOPS(log)
FUNCTION_LOOPS(log1p)
FUNCTION_LOOPS(erf)
FUNCTION_LOOPS(erfc)
TRIGONOMETRY(FUNCTION_LOOPS)
BINARY_FUNCTION_LOOPS(pow)
BINARY_FUNCTION_LOOPS(atan2)
