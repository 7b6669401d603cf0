/* Adds calls of cuBLAS to a launch's commands. */
#ifndef GTAPE_KERNELS_CUDA_CUBLAS_H
#define GTAPE_KERNELS_CUDA_CUBLAS_H

#include "kernels/cuda/command.h"

/* A matrix is row-major, or column-major if it is transposed. Strides count elements. */
typedef struct CublasMatrix {
    GpuOperand start;
    int64_t leading_stride;
    int64_t batch_stride;
    bool is_transposed;
} CublasMatrix;

/* Computes c = a b, or c += a b if `adds`, for each item of a batch. c is never transposed. */
typedef struct CublasGemm {
    int64_t rows;
    int64_t columns;
    int64_t depth;
    int64_t batch;
    CublasMatrix a;
    CublasMatrix b;
    CublasMatrix c;
    bool adds;
    /* Factors of float32 are then rounded to TF32. Those of 16 bits need this, and have a float32 result. */
    bool uses_tensor_cores;
} CublasGemm;

/* Overwrites the column-major b [rows, width] with the solution for a triangular a, as `task` describes it. */
typedef struct CublasTrsm {
    Factorization task;
    DType type;
    int rows;
    int width;
} CublasTrsm;

/* Opens cuBLAS unless it is open. That is the slowest part of start-up, so it waits for the first call. */
void gpu_open_cublas(Gpu *gpu);

void add_gemm(GpuCommands *c, CublasGemm gemm);
void add_trsm(GpuCommands *c, CublasTrsm trsm, GpuOperand a, GpuOperand b);

/* Returns the cudaDataType of a float or a complex type. */
CudaEnum nvidia_type(DType type);

/* Returns the operation that a solver applies to its matrix. */
CudaEnum solver_operation(const Factorization *task, DType type);

#endif
