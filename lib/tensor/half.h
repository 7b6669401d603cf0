/* float16 and bfloat16 to and from float32. Narrowing rounds to nearest, ties to even. */
#ifndef GTAPE_TENSOR_HALF_H
#define GTAPE_TENSOR_HALF_H

#include <stdint.h>

typedef union FloatBits {
    float value;
    uint32_t bits;
} FloatBits;

static inline float from_bfloat16(uint16_t half) {
    return (FloatBits){.bits = (uint32_t)half << 16}.value;
}

static inline uint16_t to_bfloat16(float value) {
    const uint32_t bits = (FloatBits){value}.bits;
    return value != value ? 0x7FC0 : (uint16_t)((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

static inline float from_float16(uint16_t half) {
    const uint32_t magnitude = half & 0x7FFFU;
    /* Scaling corrects the exponent's bias, and normalises a subnormal. */
    FloatBits result = {(FloatBits){.bits = magnitude << 13}.value * 0x1p112F};
    result.bits |= magnitude >= 0x7C00 ? 0x7F800000U : 0;
    result.bits |= (half & 0x8000U) << 16;
    return result.value;
}

static inline uint16_t to_float16(float value) {
    const uint32_t sign = (FloatBits){value}.bits >> 16 & 0x8000U;
    const FloatBits size = {.bits = (FloatBits){value}.bits & 0x7FFFFFFFU};
    if (!(size.value < 65520.0F)) {
        return (uint16_t)(sign | (value != value ? 0x7E00 : 0x7C00));
    }
    if (size.value < 0x1p-14F) {
        /* Floats near 0.5 are 2^-24 apart, as float16's subnormals are. */
        return (uint16_t)(sign | ((FloatBits){size.value + 0.5F}.bits & 0x7FF));
    }
    return (uint16_t)(sign | (size.bits - (112U << 23) + 0xFFF + (size.bits >> 13 & 1)) >> 13);
}

#endif
