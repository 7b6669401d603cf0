/* What the driver double says of itself and of its devices. */
#include "tests/cuda/doubles/driver/context.h"

#include <stdio.h>

int card_architecture(void) {
    return (int)knob("DOUBLE_ARCHITECTURE", 90);
}

int driver_version(void) {
    return (int)knob("DOUBLE_DRIVER_VERSION", 13000);
}

CudaEnum cuDriverGetVersion(int *version) {
    ENTER_DRIVER(NEEDS_NOTHING, CUDA_ERROR_UNKNOWN);
    *version = driver_version();
    return CUDA_SUCCESS;
}

CudaEnum cuGetErrorString(CudaEnum status, const char **text) {
    *text = NULL;
    ENTER_DRIVER(NEEDS_NOTHING, CUDA_ERROR_INVALID_VALUE);
    static const char *const words[] = {DRIVER_STATUSES(STATUS_WORDS)};
    *text = status < sizeof words / sizeof *words ? words[status] : NULL;
    return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CudaEnum cuDeviceGet(CUdevice *device, int ordinal) {
    ENTER_DRIVER(NEEDS_INIT, CUDA_ERROR_UNKNOWN);
    RETURN_IF_FAILED(check_device(ordinal));
    *device = ordinal;
    return CUDA_SUCCESS;
}

CudaEnum cuDeviceGetName(char *name, int size, CUdevice device) {
    ENTER_DRIVER(NEEDS_INIT, CUDA_ERROR_UNKNOWN);
    RETURN_IF_FAILED(check_device(device));
    if (size <= 0) {
        return REFUSE(CUDA_ERROR_INVALID_VALUE, "there is no room for the name");
    }
    snprintf(name, size, "Test double");
    return CUDA_SUCCESS;
}

CudaEnum cuDeviceGetAttribute(int *value, CudaEnum attribute, CUdevice device) {
    ENTER_DRIVER(NEEDS_INIT, CUDA_ERROR_UNKNOWN);
    RETURN_IF_FAILED(check_device(device));
    switch (attribute) {
    case NV_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        *value = card_architecture() / 10;
        return CUDA_SUCCESS;
    case NV_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        *value = card_architecture() % 10;
        return CUDA_SUCCESS;
    default:
        return REFUSE(CUDA_ERROR_INVALID_VALUE, "attribute %u is not modelled", attribute);
    }
}
