/* The cuSOLVER double's handle, which is a plain Handle, and its parameters, which hold nothing. */
#include "tests/cuda/doubles/library/handle.h"

#include <stdlib.h>

const Library library = {.handle_kind = SOLVER_HANDLE,
                         .handle_size = sizeof(Handle),
                         .not_started = CUSOLVER_STATUS_NOT_INITIALIZED,
                         .no_memory = CUSOLVER_STATUS_ALLOC_FAILED,
                         .old_card = CUSOLVER_STATUS_ARCH_MISMATCH,
                         .bad_handle = CUSOLVER_STATUS_NOT_INITIALIZED,
                         .bad_value = CUSOLVER_STATUS_INVALID_VALUE,
                         .unsupported = CUSOLVER_STATUS_NOT_SUPPORTED,
                         .failed = CUSOLVER_STATUS_EXECUTION_FAILED};

CudaEnum cusolverDnCreate(cusolverDnHandle_t *handle) {
    ENTER_CREATION();
    *handle = create_handle();
    return CUSOLVER_STATUS_SUCCESS;
}

CudaEnum cusolverDnDestroy(cusolverDnHandle_t handle) {
    ENTER_LIBRARY(handle, NEEDS_IDLE_DEVICE);
    destroy_object((Object *)handle);
    return CUSOLVER_STATUS_SUCCESS;
}

CudaEnum cusolverDnSetStream(cusolverDnHandle_t handle, CUstream stream) {
    ENTER_LIBRARY(handle, NEEDS_CONTEXT);
    return set_stream((Handle *)handle, stream);
}

CudaEnum cusolverDnCreateParams(cusolverDnParams_t *parameters) {
    if (announce_call(__func__)) {
        return CUSOLVER_STATUS_ALLOC_FAILED;
    }
    *parameters = allocate(1);
    return CUSOLVER_STATUS_SUCCESS;
}

CudaEnum cusolverDnDestroyParams(cusolverDnParams_t parameters) {
    if (announce_call(__func__)) {
        return CUSOLVER_STATUS_EXECUTION_FAILED;
    }
    free(parameters);
    return CUSOLVER_STATUS_SUCCESS;
}
