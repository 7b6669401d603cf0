#include "tests/cuda/doubles/cublas/handle.h"

#include "tests/cuda/doubles/driver/memory.h"

#include <cblas.h>

CudaEnum check_blas_handle(cublasHandle_t handle, Needs needs) {
    if (check_needs(needs)) {
        return CUBLAS_STATUS_EXECUTION_FAILED;
    }
    return check_handle(handle, BLAS_HANDLE) ? CUBLAS_STATUS_NOT_INITIALIZED : CUBLAS_STATUS_SUCCESS;
}

const char *cublasGetStatusString(CudaEnum status) {
    announce_call(__func__);
    static const char *const words[] = {CUBLAS_STATUSES(STATUS_WORDS)};
    return status < sizeof words / sizeof *words && words[status] ? words[status] : "<unknown>";
}

CudaEnum cublasCreate_v2(cublasHandle_t *handle) {
    LOCK_DRIVER();
    if (announce_call(__func__)) {
        return CUBLAS_STATUS_ALLOC_FAILED;
    }
    /* The real one allocates device memory. */
    if (check_needs(NEEDS_NO_CAPTURE)) {
        return CUBLAS_STATUS_NOT_INITIALIZED;
    }
    openblas_set_num_threads(1);
    *handle = create_object(BLAS_HANDLE, sizeof **handle, NULL);
    return CUBLAS_STATUS_SUCCESS;
}

CudaEnum cublasDestroy_v2(cublasHandle_t handle) {
    ENTER_BLAS(handle, NEEDS_IDLE_DEVICE);
    destroy_object(&handle->object);
    return CUBLAS_STATUS_SUCCESS;
}

CudaEnum cublasSetStream_v2(cublasHandle_t handle, CUstream stream) {
    ENTER_BLAS(handle, NEEDS_CONTEXT);
    if (stream && check_handle(stream, STREAM)) {
        return CUBLAS_STATUS_INVALID_VALUE;
    }
    *handle = (struct cublasContext){handle->object, stream};
    return CUBLAS_STATUS_SUCCESS;
}

CudaEnum cublasSetWorkspace_v2(cublasHandle_t handle, void *workspace, size_t size) {
    ENTER_BLAS(handle, NEEDS_CONTEXT);
    if ((uintptr_t)workspace % ALLOCATION_ALIGNMENT != 0) {
        return REFUSE(CUBLAS_STATUS_INVALID_VALUE, "the workspace is not aligned to %d bytes", ALLOCATION_ALIGNMENT);
    }
    if (size && check_range(DEVICE_MEMORY, workspace, size, "the workspace")) {
        return CUBLAS_STATUS_INVALID_VALUE;
    }
    handle->workspace = size ? workspace : NULL;
    handle->workspace_size = size;
    return CUBLAS_STATUS_SUCCESS;
}

CudaEnum cublasSetMathMode(cublasHandle_t handle, CudaEnum mode) {
    ENTER_BLAS(handle, NEEDS_CONTEXT);
    enum { DISALLOW_REDUCED_PRECISION_REDUCTION = 16 };
    const CudaEnum precision = mode & ~(CudaEnum)DISALLOW_REDUCED_PRECISION_REDUCTION;
    if (precision != NV_CUBLAS_DEFAULT_MATH && precision != NV_CUBLAS_PEDANTIC_MATH) {
        return REFUSE(CUBLAS_STATUS_INVALID_VALUE, "math mode %u allows TF32 or emulation, or is unknown", mode);
    }
    return CUBLAS_STATUS_SUCCESS;
}
