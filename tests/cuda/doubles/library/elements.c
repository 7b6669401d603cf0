#include "tests/cuda/doubles/library/elements.h"

#include "tensor/half.h"

CudaEnum real_type(CudaEnum type) {
    return type == NV_CUDA_C_32F ? NV_CUDA_R_32F : type == NV_CUDA_C_64F ? NV_CUDA_R_64F : type;
}

size_t element_size(CudaEnum type) {
    const CudaEnum part = real_type(type);
    const size_t size = part == NV_CUDA_R_64F   ? sizeof(double)
                        : part == NV_CUDA_R_32F ? sizeof(float)
                                                : sizeof(uint16_t);
    return is_complex(type) ? 2 * size : size;
}

double complex load_element(CudaEnum type, const void *array, int64_t index) {
    switch (type) {
    case NV_CUDA_R_16F:
        return from_float16(((const uint16_t *)array)[index]);
    case NV_CUDA_R_16BF:
        return from_bfloat16(((const uint16_t *)array)[index]);
    case NV_CUDA_R_32F:
        return ((const float *)array)[index];
    case NV_CUDA_R_64F:
        return ((const double *)array)[index];
    case NV_CUDA_C_32F:
        return ((const float complex *)array)[index];
    default:
        return ((const double complex *)array)[index];
    }
}

void store_element(CudaEnum type, void *array, int64_t index, double complex value) {
    switch (type) {
    case NV_CUDA_R_16F:
        ((uint16_t *)array)[index] = to_float16((float)creal(value));
        break;
    case NV_CUDA_R_16BF:
        ((uint16_t *)array)[index] = to_bfloat16((float)creal(value));
        break;
    case NV_CUDA_R_32F:
        ((float *)array)[index] = (float)creal(value);
        break;
    case NV_CUDA_R_64F:
        ((double *)array)[index] = creal(value);
        break;
    case NV_CUDA_C_32F:
        ((float complex *)array)[index] = (float complex)value;
        break;
    default:
        ((double complex *)array)[index] = value;
    }
}

float round_to_tf32(float value) {
    enum { LAST_PLACE = 1 << 13 };
    return isfinite(value) ? float_of((bits_of(value) + LAST_PLACE / 2) / LAST_PLACE * LAST_PLACE) : value;
}
