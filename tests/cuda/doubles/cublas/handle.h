/* The cuBLAS double's handle. It is an object of the driver double, whose streams run its GEMMs. */
#ifndef GTAPE_TESTS_CUDA_DOUBLES_CUBLAS_HANDLE_H
#define GTAPE_TESTS_CUDA_DOUBLES_CUBLAS_HANDLE_H

#include "tests/cuda/doubles/driver/context.h"

struct cublasContext {
    Object object;
    CUstream stream;
    void *workspace; /* null until the caller gives one */
    size_t workspace_size;
};

CudaEnum check_blas_handle(cublasHandle_t handle, Needs needs);

/* Opens a function of cuBLAS that takes a handle. */
#define ENTER_BLAS(handle, needs) \
    LOCK_DRIVER();                \
    RETURN_IF_FAILED(announce_call(__func__) ? CUBLAS_STATUS_EXECUTION_FAILED : check_blas_handle(handle, needs))

#endif
