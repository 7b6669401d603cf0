/* What NVRTC gives a program without any include, for the host's GCC. It stands for the part of CUDA C++ that
 * gtape's kernels use. */
typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;

namespace test_double {

#include "module_abi.h"

/* Initialised, because the driver takes whatever is in .bss for shared memory. */
static KernelState state = {.threads = 1};

struct Index {
    unsigned x;
};

template <class T> constexpr char parameter_letter = 'i';
template <class T> constexpr char parameter_letter<T *> = 'p';

template <size_t... I> struct Indices {};

constexpr unsigned most_threads(unsigned threads, unsigned least_blocks = 0) {
    return threads;
}

template <auto kernel, class Type = decltype(kernel)> struct Entry;
template <auto kernel, class... Parameter> struct Entry<kernel, void (*)(Parameter...)> {
    static_assert(((sizeof(Parameter) == sizeof(KernelArgument)) && ...), "a parameter must have 64 bits");
    static_assert(sizeof...(Parameter) * sizeof(KernelArgument) <= MAX_PARAMETER_BYTES, "too many parameters");

    static constexpr char parameters[] = {parameter_letter<Parameter>..., '\0'};

    template <size_t... I> [[gnu::always_inline]] static void call(const KernelArgument *arguments, Indices<I...>) {
        kernel(__builtin_bit_cast(Parameter, arguments[I])...);
    }
    static void run_thread(const KernelArgument *arguments) {
        call(arguments, Indices<__integer_pack(sizeof...(Parameter))...>{});
    }
};

/* The sanitizers' checks call these, with a record that starts with the place in the source. */
struct Place {
    const char *file;
    unsigned line;
};
[[gnu::used]] void on_misaligned(const Place *place) __asm__("__ubsan_handle_type_mismatch_v1_abort");
[[gnu::used]] void on_out_of_bounds(const Place *place) __asm__("__ubsan_handle_out_of_bounds_abort");
[[gnu::no_sanitize("undefined")]] void on_misaligned(const Place *place) {
    state.fault(KERNEL_FAULT_MISALIGNED, place->file, place->line);
}
[[gnu::no_sanitize("undefined")]] void on_out_of_bounds(const Place *place) {
    state.fault(KERNEL_FAULT_OUT_OF_BOUNDS, place->file, place->line);
}

} // namespace test_double

/* The double writes one of these after the source for each kernel. */
#define DOUBLE_ENTRY(name, bounds)                                                                   \
    extern "C" [[gnu::visibility("default")]] const test_double::KernelEntry double_entry_##name = { \
        test_double::Entry<name>::run_thread, &test_double::state, test_double::most_threads bounds, \
        test_double::Entry<name>::parameters};

#define __global__
#define __device__
#define __launch_bounds__(...)
#define __forceinline__ inline __attribute__((always_inline))
#define __noinline__ __attribute__((noinline))
/* Without `used`, an array that no thread writes would be folded to zeros. */
#define __shared__ static __attribute__((used))
#define __shared_alignas__(...) alignas(__VA_ARGS__) __shared__

#define threadIdx (test_double::Index{test_double::state.thread})
#define blockIdx (test_double::Index{test_double::state.block})
#define blockDim (test_double::Index{test_double::state.threads})
#define gridDim (test_double::Index{test_double::state.blocks})
#define __syncthreads() test_double::state.barrier(__LINE__)

/* Threads change turns only at barriers, so any operation is atomic. */
inline unsigned long long atomicMax(unsigned long long *address, unsigned long long value) {
    const unsigned long long old = *address;
    *address = old < value ? value : old;
    return old;
}

inline int __popcll(unsigned long long bits) {
    return __builtin_popcountll(bits);
}

extern "C" void *memcpy(void *, const void *, size_t);

#define DOUBLE_BIT_CAST(name, To, From)       \
    __forceinline__ To name(From value) {     \
        return __builtin_bit_cast(To, value); \
    }
DOUBLE_BIT_CAST(__longlong_as_double, double, long long)
DOUBLE_BIT_CAST(__double_as_longlong, long long, double)
DOUBLE_BIT_CAST(__int_as_float, float, int)
DOUBLE_BIT_CAST(__float_as_int, int, float)

/* As in CUDA, the C name is overloaded for float. */
#define DOUBLE_MATH(name, PARAMETERS, ...)          \
    extern "C" double name(PARAMETERS(double));     \
    extern "C" float name##f(PARAMETERS(float));    \
    __forceinline__ float name(PARAMETERS(float)) { \
        return name##f(__VA_ARGS__);                \
    }
#define DOUBLE_ONE(Real) Real x
#define DOUBLE_TWO(Real) Real x, Real y
#define DOUBLE_THREE(Real) Real x, Real y, Real z
#define DOUBLE_SCALED(Real) Real x, int y
#define DOUBLE_UNARY(name) DOUBLE_MATH(name, DOUBLE_ONE, x)
#define DOUBLE_BINARY(name) DOUBLE_MATH(name, DOUBLE_TWO, x, y)

#define DOUBLE_PREDICATE(name)            \
    __forceinline__ bool name(float x) {  \
        return __builtin_##name(x);       \
    }                                     \
    __forceinline__ bool name(double x) { \
        return __builtin_##name(x);       \
    }

// clang-format off
DOUBLE_UNARY(fabs) DOUBLE_UNARY(floor) DOUBLE_UNARY(ceil) DOUBLE_UNARY(rint) DOUBLE_UNARY(trunc) DOUBLE_UNARY(sqrt)
DOUBLE_UNARY(exp) DOUBLE_UNARY(expm1) DOUBLE_UNARY(log) DOUBLE_UNARY(log1p)
DOUBLE_UNARY(sin) DOUBLE_UNARY(cos) DOUBLE_UNARY(tan) DOUBLE_UNARY(sinh) DOUBLE_UNARY(cosh) DOUBLE_UNARY(tanh)
DOUBLE_UNARY(asin) DOUBLE_UNARY(acos) DOUBLE_UNARY(atan) DOUBLE_UNARY(asinh) DOUBLE_UNARY(acosh) DOUBLE_UNARY(atanh)
DOUBLE_UNARY(erf) DOUBLE_UNARY(erfc) DOUBLE_UNARY(lgamma)
DOUBLE_UNARY(j0) DOUBLE_UNARY(j1) DOUBLE_UNARY(y0) DOUBLE_UNARY(y1)
DOUBLE_BINARY(pow) DOUBLE_BINARY(atan2) DOUBLE_BINARY(fmod) DOUBLE_BINARY(nextafter) DOUBLE_BINARY(hypot)
DOUBLE_BINARY(copysign) DOUBLE_BINARY(fmin) DOUBLE_BINARY(fmax)
DOUBLE_MATH(fma, DOUBLE_THREE, x, y, z) DOUBLE_MATH(scalbn, DOUBLE_SCALED, x, y)
DOUBLE_PREDICATE(isnan) DOUBLE_PREDICATE(isinf) DOUBLE_PREDICATE(isfinite) DOUBLE_PREDICATE(signbit)
    // clang-format on
