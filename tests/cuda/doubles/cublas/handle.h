/* The cuBLAS double's handle. */
#ifndef GTAPE_TESTS_CUDA_DOUBLES_CUBLAS_HANDLE_H
#define GTAPE_TESTS_CUDA_DOUBLES_CUBLAS_HANDLE_H

#include "tests/cuda/doubles/library/routine.h"

#include <cblas.h>

struct cublasContext {
    Handle base;
    void *workspace;
    size_t workspace_size; /* 0 until the caller gives one */
    bool is_pedantic;
};

static inline enum CBLAS_TRANSPOSE cblas_transpose(CudaEnum operation) {
    return operation == NV_CUBLAS_OP_N ? CblasNoTrans : operation == NV_CUBLAS_OP_T ? CblasTrans : CblasConjTrans;
}

/* Adds the handle's workspace to the routine, and submits it. */
CudaEnum submit_blas(cublasHandle_t handle, Routine *routine, size_t size);

#endif
