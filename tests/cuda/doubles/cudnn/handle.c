/* The cuDNN double's handle, which is a plain Handle. */
#include "tests/cuda/doubles/library/handle.h"

const Library library = {.handle_kind = DNN_HANDLE,
                         .handle_size = sizeof(Handle),
                         .not_started = CUDNN_STATUS_NOT_INITIALIZED,
                         .no_memory = CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED,
                         .old_card = CUDNN_STATUS_NOT_SUPPORTED_ARCH_MISMATCH,
                         .bad_handle = CUDNN_STATUS_BAD_PARAM,
                         .bad_value = CUDNN_STATUS_BAD_PARAM,
                         .unsupported = CUDNN_STATUS_NOT_SUPPORTED,
                         .failed = CUDNN_STATUS_EXECUTION_FAILED};

size_t cudnnGetCudartVersion(void) {
    announce_call(__func__);
    return 13000;
}

const char *cudnnGetErrorString(CudaEnum status) {
    announce_call(__func__);
    static const char *const words[] = {CUDNN_STATUSES(STATUS_WORDS)};
    return status < sizeof words / sizeof *words && words[status] ? words[status] : "CUDNN_UNKNOWN_STATUS";
}

CudaEnum cudnnCreate(cudnnHandle_t *handle) {
    ENTER_CREATION();
    *handle = create_handle();
    return CUDNN_STATUS_SUCCESS;
}

CudaEnum cudnnDestroy(cudnnHandle_t handle) {
    ENTER_LIBRARY(handle, NEEDS_IDLE_DEVICE);
    destroy_object((Object *)handle);
    return CUDNN_STATUS_SUCCESS;
}

CudaEnum cudnnSetStream(cudnnHandle_t handle, CUstream stream) {
    ENTER_LIBRARY(handle, NEEDS_CONTEXT);
    return set_stream((Handle *)handle, stream);
}
