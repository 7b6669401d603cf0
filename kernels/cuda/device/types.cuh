/* The GPU's element types, casts between them, and packs, which are short vectors of elements. */
#pragma once

#include "kernels/cuda/device/libc.cuh"
#include "tensor/half.h"

typedef float f32;
typedef double f64;
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;

struct f16 {
    u16 bits;
};

struct bf16 {
    u16 bits;
};

template <class Part> struct alignas(2 * sizeof(Part)) Complex {
    Part re;
    Part im;
};

typedef Complex<f32> c64;
typedef Complex<f64> c128;

template <class A, class B> constexpr bool is_same = false;
template <class A> constexpr bool is_same<A, A> = true;
template <class T> constexpr bool is_float = is_same<T, f32> || is_same<T, f64>;
template <class T> constexpr bool is_complex = is_same<T, c64> || is_same<T, c128>;
template <class T> constexpr bool is_index = is_same<T, i32> || is_same<T, i64>;

/* highest and lowest are defined for the types that arithmetic is done in. */
template <class T> inline T highest() {
    if constexpr (is_float<T>) {
        return INFINITY;
    } else {
        return (T)(~0ULL >> (is_index<T> ? 65 - 8 * sizeof(T) : 0));
    }
}

template <class T> inline T lowest() {
    if constexpr (is_float<T> || is_index<T>) {
        return -highest<T>() - 1;
    } else {
        return 0;
    }
}

template <class To, class From> inline To cast(From a) {
    if constexpr (is_same<To, From>) {
        return a;
    } else if constexpr (is_same<From, f16>) {
        return from_float16(a.bits);
    } else if constexpr (is_same<From, bf16>) {
        return from_bfloat16(a.bits);
    } else if constexpr (is_same<To, f16>) {
        return {to_float16(a)};
    } else if constexpr (is_same<To, bf16>) {
        return {to_bfloat16(a)};
    } else if constexpr (is_complex<To> && is_complex<From>) {
        return {(decltype(To::re))a.re, (decltype(To::re))a.im};
    } else if constexpr (is_complex<To>) {
        return {(decltype(To::re))a, 0};
    } else if constexpr (is_complex<From>) {
        return a.re;
    } else if constexpr (is_float<From> && (is_index<To> || is_same<To, u64>)) {
        /* A float outside an integer type's range becomes its lowest value, as on the CPU. */
        const From end = (From)(highest<To>() / 2 + 1) * 2;
        return a >= (From)lowest<To>() && a < end ? (To)a : lowest<To>();
    } else {
        return (To)a;
    }
}

/* A pack is the adjacent elements that one thread takes. An aligned pack is loaded or stored by one instruction. */
template <class T, int LANES> struct alignas(sizeof(T) * LANES < 16 ? sizeof(T) * LANES : 16) Pack {
    T lanes[LANES];

    T &operator[](int lane) {
        return lanes[lane];
    }
};

#define FOR_LANES(count) _Pragma("unroll") for (int lane = 0; lane < (count); lane++)

template <int LANES, class T> inline Pack<T, LANES> &pack_at(T *first) {
    return *(Pack<T, LANES> *)first;
}

template <int LANES, class T> inline Pack<T, LANES> repeated(T value) {
    Pack<T, LANES> pack;
    FOR_LANES(LANES) {
        pack[lane] = value;
    }
    return pack;
}

template <int LANES, class T> inline Pack<T, LANES> load_strided(const T *first, i64 stride) {
    Pack<T, LANES> pack;
    FOR_LANES(LANES) {
        pack[lane] = first[lane * stride];
    }
    return pack;
}

template <int LANES, class To, class From> inline void store_strided(To *first, i64 stride, Pack<From, LANES> pack) {
    FOR_LANES(LANES) {
        first[lane * stride] = cast<To>(pack[lane]);
    }
}
