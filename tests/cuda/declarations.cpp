/* Compiles only if gtape's declarations agree with the toolkit's. The script `declarations` writes names.inc. */
#include <cublas_v2.h>
#include <cuda.h>
#include <cudnn.h>
#include <cufft.h>
#include <cusolverDn.h>
#include <nvrtc.h>

#include <string_view>
#include <type_traits>

#define QUOTE(name) #name
#define CHECK_TYPE_EXISTS(name) using Toolkit##name = name;
#define CHECK_VERSION(name, symbol) \
    static_assert(std::string_view(QUOTE(name)) == symbol, #name " means " QUOTE(name) ", not " symbol);
#include "names.inc"

/* C++ lets a typedef be repeated only with the same type. */
#include HEADER
#include "tests/cuda/doubles/statuses.h"

/* A type with each enumeration replaced by the integer that it is passed as. */
template <class T, bool = std::is_enum_v<T>> struct Abi { using Type = T; };
template <class T> struct Abi<T, true> { using Type = std::underlying_type_t<T>; };
template <class Result, class... Parameter> struct Abi<Result(Parameter...), false> {
    using Type = typename Abi<Result>::Type(typename Abi<Parameter>::Type...);
};

#define CHECK_FUNCTION(symbol, result, parameters) \
    static_assert(std::is_same_v<Abi<decltype(symbol)>::Type, result parameters>, #symbol " has another type");
DRIVER_FUNCTIONS(CHECK_FUNCTION)
NVRTC_FUNCTIONS(CHECK_FUNCTION)
CUBLAS_FUNCTIONS(CHECK_FUNCTION)
CUDNN_FUNCTIONS(CHECK_FUNCTION)
CUFFT_FUNCTIONS(CHECK_FUNCTION)
CUSOLVER_FUNCTIONS(CHECK_FUNCTION)

#define CHECK_CONSTANT(name, value) static_assert(name == (value), #name " has another value");
NVIDIA_CONSTANTS(CHECK_CONSTANT)

#define CHECK_STATUS(name, value, words) CHECK_CONSTANT(name, value)
ALL_STATUSES(CHECK_STATUS)
