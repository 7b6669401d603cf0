/* Converts float16 and bfloat16 to and from float32. Narrowing rounds to nearest, with ties to even. */
#ifndef GTAPE_TENSOR_HALF_H
#define GTAPE_TENSOR_HALF_H

#include <stdint.h>

typedef union FloatBits {
    float value;
    uint32_t bits;
} FloatBits;

/* NVRTC compiles this header as C++, so it uses no compound literals. */
static inline uint32_t bits_of(float value) {
    const FloatBits both = {value};
    return both.bits;
}

static inline float float_of(uint32_t bits) {
    const FloatBits both = {.bits = bits};
    return both.value;
}

static inline float from_bfloat16(uint16_t half) {
    return float_of((uint32_t)half << 16);
}

static inline uint16_t to_bfloat16(float value) {
    const uint32_t bits = bits_of(value);
    return value != value ? 0x7FC0 : (uint16_t)((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

static inline float from_float16(uint16_t half) {
    const uint32_t magnitude = half & 0x7FFFU;
    /* Scaling corrects the exponent's bias, and normalises a subnormal. */
    const uint32_t size = bits_of(float_of(magnitude << 13) * 0x1p112F);
    return float_of(size | (magnitude >= 0x7C00 ? 0x7F800000U : 0) | (half & 0x8000U) << 16);
}

static inline uint16_t to_float16(float value) {
    const uint32_t sign = bits_of(value) >> 16 & 0x8000U;
    const uint32_t size = bits_of(value) & 0x7FFFFFFFU;
    if (!(float_of(size) < 65520.0F)) {
        return (uint16_t)(sign | (value != value ? 0x7E00 : 0x7C00));
    }
    if (float_of(size) < 0x1p-14F) {
        /* Adding 0.5 rounds to a subnormal, since floats near 0.5 are 2^-24 apart, as float16's subnormals are. */
        return (uint16_t)(sign | (bits_of(float_of(size) + 0.5F) & 0x7FF));
    }
    return (uint16_t)(sign | (size - (112U << 23) + 0xFFF + (size >> 13 & 1)) >> 13);
}

#endif
