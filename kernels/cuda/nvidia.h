/* Declares what gtape uses of NVIDIA's driver, NVRTC and cuBLAS, so that it builds without their headers.
 * tests/cuda/declarations checks each line against the toolkit.
 *
 * A function is listed as X(symbol, result, parameters), with the symbol as the library exports it. */
#ifndef GTAPE_KERNELS_CUDA_NVIDIA_H
#define GTAPE_KERNELS_CUDA_NVIDIA_H

#include <stddef.h>
#include <stdint.h>

typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef struct CUctx_st *CUcontext;
typedef struct CUstream_st *CUstream;
typedef struct CUmod_st *CUmodule;
typedef struct CUfunc_st *CUfunction;
typedef struct CUgraph_st *CUgraph;
typedef struct CUgraphExec_st *CUgraphExec;
typedef struct _nvrtcProgram *nvrtcProgram; // NOLINT(bugprone-reserved-identifier): NVIDIA's name
typedef struct cublasContext *cublasHandle_t;

/* This type stands for any of NVIDIA's enums. In each status enum, 0 means success. */
typedef unsigned CudaEnum;

/* A constant is listed as X(name, value). gtape's name for it has the prefix NV_. */
#define NVIDIA_CONSTANTS(X)                             \
    X(CUDA_SUCCESS, 0)                                  \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2)                      \
    X(CUDA_ERROR_NO_DEVICE, 100)                        \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
    X(CU_STREAM_NON_BLOCKING, 1)                        \
    X(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, 1)           \
    X(NVRTC_SUCCESS, 0)                                 \
    X(CUBLAS_STATUS_SUCCESS, 0)                         \
    X(CUBLAS_STATUS_ALLOC_FAILED, 3)                    \
    X(CUBLAS_OP_N, 0)                                   \
    X(CUBLAS_OP_T, 1)                                   \
    X(CUBLAS_DEFAULT_MATH, 0)                           \
    X(CUBLAS_PEDANTIC_MATH, 2)

#define DEFINE_NVIDIA_CONSTANT(name, value) NV_##name = (value),
enum { NVIDIA_CONSTANTS(DEFINE_NVIDIA_CONSTANT) };

#define DRIVER_FUNCTIONS(X)                                                                \
    X(cuInit, CudaEnum, (unsigned))                                                        \
    X(cuDriverGetVersion, CudaEnum, (int *))                                               \
    X(cuGetErrorString, CudaEnum, (CudaEnum, const char **))                               \
    X(cuDeviceGetCount, CudaEnum, (int *))                                                 \
    X(cuDeviceGet, CudaEnum, (CUdevice *, int))                                            \
    X(cuDeviceGetName, CudaEnum, (char *, int, CUdevice))                                  \
    X(cuDeviceGetAttribute, CudaEnum, (int *, CudaEnum, CUdevice))                         \
    X(cuDevicePrimaryCtxRetain, CudaEnum, (CUcontext *, CUdevice))                         \
    X(cuDevicePrimaryCtxRelease_v2, CudaEnum, (CUdevice))                                  \
    X(cuCtxSetCurrent, CudaEnum, (CUcontext))                                              \
    X(cuMemGetInfo_v2, CudaEnum, (size_t *, size_t *))                                     \
    X(cuMemAlloc_v2, CudaEnum, (CUdeviceptr *, size_t))                                    \
    X(cuMemFree_v2, CudaEnum, (CUdeviceptr))                                               \
    X(cuMemHostAlloc, CudaEnum, (void **, size_t, unsigned))                               \
    X(cuMemFreeHost, CudaEnum, (void *))                                                   \
    X(cuMemcpyHtoDAsync_v2, CudaEnum, (CUdeviceptr, const void *, size_t, CUstream))       \
    X(cuMemcpyDtoHAsync_v2, CudaEnum, (void *, CUdeviceptr, size_t, CUstream))             \
    X(cuMemcpyDtoDAsync_v2, CudaEnum, (CUdeviceptr, CUdeviceptr, size_t, CUstream))        \
    X(cuMemsetD8Async, CudaEnum, (CUdeviceptr, unsigned char, size_t, CUstream))           \
    X(cuStreamCreate, CudaEnum, (CUstream *, unsigned))                                    \
    X(cuStreamDestroy_v2, CudaEnum, (CUstream))                                            \
    X(cuStreamSynchronize, CudaEnum, (CUstream))                                           \
    X(cuStreamBeginCapture_v2, CudaEnum, (CUstream, CudaEnum))                             \
    X(cuStreamEndCapture, CudaEnum, (CUstream, CUgraph *))                                 \
    X(cuGraphInstantiateWithFlags, CudaEnum, (CUgraphExec *, CUgraph, unsigned long long)) \
    X(cuGraphLaunch, CudaEnum, (CUgraphExec, CUstream))                                    \
    X(cuGraphDestroy, CudaEnum, (CUgraph))                                                 \
    X(cuGraphExecDestroy, CudaEnum, (CUgraphExec))                                         \
    X(cuModuleLoadData, CudaEnum, (CUmodule *, const void *))                              \
    X(cuModuleUnload, CudaEnum, (CUmodule))                                                \
    X(cuModuleGetFunction, CudaEnum, (CUfunction *, CUmodule, const char *))               \
    X(cuLaunchKernel, CudaEnum,                                                            \
      (CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream, void **, void **))

#define NVRTC_FUNCTIONS(X)                                                                         \
    X(nvrtcVersion, CudaEnum, (int *, int *))                                                      \
    X(nvrtcGetErrorString, const char *, (CudaEnum))                                               \
    X(nvrtcCreateProgram, CudaEnum,                                                                \
      (nvrtcProgram *, const char *, const char *, int, const char *const *, const char *const *)) \
    X(nvrtcDestroyProgram, CudaEnum, (nvrtcProgram *))                                             \
    X(nvrtcCompileProgram, CudaEnum, (nvrtcProgram, int, const char *const *))                     \
    X(nvrtcGetProgramLogSize, CudaEnum, (nvrtcProgram, size_t *))                                  \
    X(nvrtcGetProgramLog, CudaEnum, (nvrtcProgram, char *))                                        \
    X(nvrtcGetCUBINSize, CudaEnum, (nvrtcProgram, size_t *))                                       \
    X(nvrtcGetCUBIN, CudaEnum, (nvrtcProgram, char *))

/* The parameters are the handle, two transpose flags, m, n, k and alpha; then a, b, beta and c, each matrix with its
 * leading and batch strides; and last the batch size. */
#define GEMM_PARAMETERS(Real)                                                                                       \
    (cublasHandle_t, CudaEnum, CudaEnum, int64_t, int64_t, int64_t, const Real *, const Real *, int64_t, long long, \
     const Real *, int64_t, long long, const Real *, Real *, int64_t, long long, int64_t)

#define CUBLAS_FUNCTIONS(X)                                              \
    X(cublasGetStatusString, const char *, (CudaEnum))                   \
    X(cublasCreate_v2, CudaEnum, (cublasHandle_t *))                     \
    X(cublasDestroy_v2, CudaEnum, (cublasHandle_t))                      \
    X(cublasSetStream_v2, CudaEnum, (cublasHandle_t, CUstream))          \
    X(cublasSetWorkspace_v2, CudaEnum, (cublasHandle_t, void *, size_t)) \
    X(cublasSetMathMode, CudaEnum, (cublasHandle_t, CudaEnum))           \
    X(cublasSgemmStridedBatched_64, CudaEnum, GEMM_PARAMETERS(float))    \
    X(cublasDgemmStridedBatched_64, CudaEnum, GEMM_PARAMETERS(double))

#endif
