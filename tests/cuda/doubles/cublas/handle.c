#include "tests/cuda/doubles/cublas/handle.h"

#include "tests/cuda/doubles/driver/memory.h"
#include "tests/cuda/doubles/driver/stream.h"

const Library library = {.handle_kind = BLAS_HANDLE,
                         .handle_size = sizeof(struct cublasContext),
                         .not_started = CUBLAS_STATUS_NOT_INITIALIZED,
                         .no_memory = CUBLAS_STATUS_ALLOC_FAILED,
                         .old_card = CUBLAS_STATUS_ARCH_MISMATCH,
                         .bad_handle = CUBLAS_STATUS_NOT_INITIALIZED,
                         .bad_value = CUBLAS_STATUS_INVALID_VALUE,
                         .unsupported = CUBLAS_STATUS_NOT_SUPPORTED,
                         .failed = CUBLAS_STATUS_EXECUTION_FAILED};

CudaEnum submit_blas(cublasHandle_t handle, Routine *routine, size_t size) {
    if ((!handle->base.stream || !handle->workspace_size) && invalidate_thread_captures()) {
        return REFUSE(CUBLAS_STATUS_EXECUTION_FAILED, "under capture, set a stream and then a workspace");
    }
    add_workspace(routine, handle->workspace, handle->workspace_size);
    return submit_routine(&handle->base, routine, size);
}

const char *cublasGetStatusString(CudaEnum status) {
    announce_call(__func__);
    static const char *const words[] = {CUBLAS_STATUSES(STATUS_WORDS)};
    return status < sizeof words / sizeof *words && words[status] ? words[status] : "<unknown>";
}

CudaEnum cublasCreate_v2(cublasHandle_t *handle) {
    ENTER_CREATION();
    *handle = create_handle();
    return CUBLAS_STATUS_SUCCESS;
}

CudaEnum cublasDestroy_v2(cublasHandle_t handle) {
    ENTER_LIBRARY(handle, NEEDS_IDLE_DEVICE);
    destroy_object(&handle->base.object);
    return CUBLAS_STATUS_SUCCESS;
}

CudaEnum cublasSetStream_v2(cublasHandle_t handle, CUstream stream) {
    ENTER_LIBRARY(handle, NEEDS_CONTEXT);
    handle->workspace_size = 0;
    return set_stream(&handle->base, stream);
}

CudaEnum cublasSetWorkspace_v2(cublasHandle_t handle, void *workspace, size_t size) {
    ENTER_LIBRARY(handle, NEEDS_CONTEXT);
    if ((uintptr_t)workspace % ALLOCATION_ALIGNMENT != 0) {
        return REFUSE(CUBLAS_STATUS_INVALID_VALUE, "the workspace is not aligned to %d bytes", ALLOCATION_ALIGNMENT);
    }
    if (size && check_range(DEVICE_MEMORY, workspace, size, "the workspace")) {
        return CUBLAS_STATUS_INVALID_VALUE;
    }
    handle->workspace = workspace;
    handle->workspace_size = size;
    return CUBLAS_STATUS_SUCCESS;
}

CudaEnum cublasSetMathMode(cublasHandle_t handle, CudaEnum mode) {
    ENTER_LIBRARY(handle, NEEDS_CONTEXT);
    const CudaEnum precision = mode & ~(CudaEnum)NV_CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
    if (precision != NV_CUBLAS_DEFAULT_MATH && precision != NV_CUBLAS_PEDANTIC_MATH) {
        return REFUSE(CUBLAS_STATUS_INVALID_VALUE, "math mode %u allows TF32 or emulation, or is unknown", mode);
    }
    handle->is_pedantic = precision == NV_CUBLAS_PEDANTIC_MATH;
    return CUBLAS_STATUS_SUCCESS;
}
