/* Declares what gtape uses of NVIDIA's driver and libraries, so that it builds without their headers.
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
typedef struct CUevent_st *CUevent;
typedef struct CUmod_st *CUmodule;
typedef struct CUfunc_st *CUfunction;
typedef struct CUgraph_st *CUgraph;
typedef struct CUgraphExec_st *CUgraphExec;
typedef struct _nvrtcProgram *nvrtcProgram; // NOLINT(bugprone-reserved-identifier): NVIDIA's name
typedef struct cublasContext *cublasHandle_t;
typedef struct cudnnContext *cudnnHandle_t;
typedef struct cudnnTensorStruct *cudnnTensorDescriptor_t;
typedef struct cudnnFilterStruct *cudnnFilterDescriptor_t;
typedef struct cudnnConvolutionStruct *cudnnConvolutionDescriptor_t;
typedef int cufftHandle;
typedef struct cusolverDnContext *cusolverDnHandle_t;
typedef struct cusolverDnParams *cusolverDnParams_t;
typedef struct float2 cuComplex;
typedef struct double2 cuDoubleComplex;

/* This type stands for any of NVIDIA's enums. In each status enum, 0 means success. */
typedef unsigned CudaEnum;

/* A constant is listed as X(name, value). gtape's name for it has the prefix NV_. */
#define NVIDIA_CONSTANTS(X)                                 \
    X(CUDA_SUCCESS, 0)                                      \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2)                          \
    X(CUDA_ERROR_NO_DEVICE, 100)                            \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)     \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)     \
    X(CU_STREAM_NON_BLOCKING, 1)                            \
    X(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, 1)               \
    X(CU_EVENT_DISABLE_TIMING, 2)                           \
    X(NVRTC_SUCCESS, 0)                                     \
    X(CUBLAS_STATUS_SUCCESS, 0)                             \
    X(CUBLAS_STATUS_ALLOC_FAILED, 3)                        \
    X(CUBLAS_OP_N, 0)                                       \
    X(CUBLAS_OP_T, 1)                                       \
    X(CUBLAS_DEFAULT_MATH, 0)                               \
    X(CUBLAS_PEDANTIC_MATH, 2)                              \
    X(CUBLAS_OP_C, 2)                                       \
    X(CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION, 16) \
    X(CUBLAS_COMPUTE_32F, 68)                               \
    X(CUBLAS_COMPUTE_64F, 70)                               \
    X(CUBLAS_COMPUTE_32F_FAST_TF32, 77)                     \
    X(CUBLAS_GEMM_DEFAULT, -1)                              \
    X(CUBLAS_SIDE_LEFT, 0)                                  \
    X(CUBLAS_FILL_MODE_LOWER, 0)                            \
    X(CUBLAS_FILL_MODE_UPPER, 1)                            \
    X(CUBLAS_DIAG_NON_UNIT, 0)                              \
    X(CUDA_R_32F, 0)                                        \
    X(CUDA_R_64F, 1)                                        \
    X(CUDA_R_16F, 2)                                        \
    X(CUDA_C_32F, 4)                                        \
    X(CUDA_C_64F, 5)                                        \
    X(CUDA_R_16BF, 14)                                      \
    X(CUDNN_STATUS_SUCCESS, 0)                              \
    X(CUDNN_DATA_FLOAT, 0)                                  \
    X(CUDNN_DATA_DOUBLE, 1)                                 \
    X(CUDNN_DATA_HALF, 2)                                   \
    X(CUDNN_DATA_BFLOAT16, 9)                               \
    X(CUDNN_TENSOR_NHWC, 1)                                 \
    X(CUDNN_CROSS_CORRELATION, 1)                           \
    X(CUDNN_TENSOR_OP_MATH, 1)                              \
    X(CUDNN_FMA_MATH, 3)                                    \
    X(CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, 0)          \
    X(CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, 1)  \
    X(CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, 1)                 \
    X(CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, 1)               \
    X(CUFFT_FORWARD, -1)                                    \
    X(CUFFT_INVERSE, 1)                                     \
    X(CUFFT_C2C, 0x29)                                      \
    X(CUFFT_R2C, 0x2A)                                      \
    X(CUFFT_C2R, 0x2C)                                      \
    X(CUFFT_Z2Z, 0x69)                                      \
    X(CUFFT_D2Z, 0x6A)                                      \
    X(CUFFT_Z2D, 0x6C)                                      \
    X(CUSOLVER_EIG_MODE_NOVECTOR, 0)                        \
    X(CUSOLVER_EIG_MODE_VECTOR, 1)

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
    X(cuStreamWaitEvent, CudaEnum, (CUstream, CUevent, unsigned))                          \
    X(cuEventCreate, CudaEnum, (CUevent *, unsigned))                                      \
    X(cuEventDestroy_v2, CudaEnum, (CUevent))                                              \
    X(cuEventRecord, CudaEnum, (CUevent, CUstream))                                        \
    X(cuEventSynchronize, CudaEnum, (CUevent))                                             \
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
    X(nvrtcGetNumSupportedArchs, CudaEnum, (int *))                                                \
    X(nvrtcGetSupportedArchs, CudaEnum, (int *))                                                   \
    X(nvrtcGetPTXSize, CudaEnum, (nvrtcProgram, size_t *))                                         \
    X(nvrtcGetPTX, CudaEnum, (nvrtcProgram, char *))                                               \
    X(nvrtcGetCUBINSize, CudaEnum, (nvrtcProgram, size_t *))                                       \
    X(nvrtcGetCUBIN, CudaEnum, (nvrtcProgram, char *))

/* The parameters are the handle, two transpose flags, m, n, k and alpha; then a, b, beta and c, each matrix with its
 * leading and batch strides; and last the batch size. */
#define GEMM_PARAMETERS(Real)                                                                                       \
    (cublasHandle_t, CudaEnum, CudaEnum, int64_t, int64_t, int64_t, const Real *, const Real *, int64_t, long long, \
     const Real *, int64_t, long long, const Real *, Real *, int64_t, long long, int64_t)

/* The parameters are the handle, the side, the triangle, a transpose flag, the kind of diagonal, m, n and alpha; then a
 * and b, each with its leading stride. */
#define TRSM_PARAMETERS(T) \
    (cublasHandle_t, CudaEnum, CudaEnum, CudaEnum, CudaEnum, int, int, const T *, const T *, int, T *, int)

#define CUBLAS_FUNCTIONS(X)                                                                                          \
    X(cublasGetStatusString, const char *, (CudaEnum))                                                               \
    X(cublasCreate_v2, CudaEnum, (cublasHandle_t *))                                                                 \
    X(cublasDestroy_v2, CudaEnum, (cublasHandle_t))                                                                  \
    X(cublasSetStream_v2, CudaEnum, (cublasHandle_t, CUstream))                                                      \
    X(cublasSetWorkspace_v2, CudaEnum, (cublasHandle_t, void *, size_t))                                             \
    X(cublasSetMathMode, CudaEnum, (cublasHandle_t, CudaEnum))                                                       \
    X(cublasSgemmStridedBatched_64, CudaEnum, GEMM_PARAMETERS(float))                                                \
    X(cublasDgemmStridedBatched_64, CudaEnum, GEMM_PARAMETERS(double))                                               \
    X(cublasGemmStridedBatchedEx_64, CudaEnum,                                                                       \
      (cublasHandle_t, CudaEnum, CudaEnum, int64_t, int64_t, int64_t, const void *, const void *, CudaEnum, int64_t, \
       long long, const void *, CudaEnum, int64_t, long long, const void *, void *, CudaEnum, int64_t, long long,    \
       int64_t, CudaEnum, int))                                                                                      \
    X(cublasStrsm_v2, CudaEnum, TRSM_PARAMETERS(float))                                                              \
    X(cublasDtrsm_v2, CudaEnum, TRSM_PARAMETERS(double))                                                             \
    X(cublasCtrsm_v2, CudaEnum, TRSM_PARAMETERS(cuComplex))                                                          \
    X(cublasZtrsm_v2, CudaEnum, TRSM_PARAMETERS(cuDoubleComplex))

/* A convolution or one of its gradients takes alpha, two operands, the convolution, the algorithm, the workspace and
 * its size, beta and the result. Each operand follows its descriptor. */
#define CONVOLVE_PARAMETERS(First, Second, Result)                                                                   \
    (cudnnHandle_t, const void *, First, const void *, Second, const void *, cudnnConvolutionDescriptor_t, CudaEnum, \
     void *, size_t, const void *, Result, void *)
#define CONVOLVE_SIZE_PARAMETERS(First, Second, Result) \
    (cudnnHandle_t, First, Second, cudnnConvolutionDescriptor_t, Result, CudaEnum, size_t *)

#define CUDNN_FUNCTIONS(X)                                                                                      \
    X(cudnnGetErrorString, const char *, (CudaEnum))                                                            \
    X(cudnnGetCudartVersion, size_t, (void))                                                                    \
    X(cudnnCreate, CudaEnum, (cudnnHandle_t *))                                                                 \
    X(cudnnDestroy, CudaEnum, (cudnnHandle_t))                                                                  \
    X(cudnnSetStream, CudaEnum, (cudnnHandle_t, CUstream))                                                      \
    X(cudnnCreateTensorDescriptor, CudaEnum, (cudnnTensorDescriptor_t *))                                       \
    X(cudnnDestroyTensorDescriptor, CudaEnum, (cudnnTensorDescriptor_t))                                        \
    X(cudnnSetTensorNdDescriptor, CudaEnum, (cudnnTensorDescriptor_t, CudaEnum, int, const int *, const int *)) \
    X(cudnnCreateFilterDescriptor, CudaEnum, (cudnnFilterDescriptor_t *))                                       \
    X(cudnnDestroyFilterDescriptor, CudaEnum, (cudnnFilterDescriptor_t))                                        \
    X(cudnnSetFilterNdDescriptor, CudaEnum, (cudnnFilterDescriptor_t, CudaEnum, CudaEnum, int, const int *))    \
    X(cudnnCreateConvolutionDescriptor, CudaEnum, (cudnnConvolutionDescriptor_t *))                             \
    X(cudnnDestroyConvolutionDescriptor, CudaEnum, (cudnnConvolutionDescriptor_t))                              \
    X(cudnnSetConvolutionNdDescriptor, CudaEnum,                                                                \
      (cudnnConvolutionDescriptor_t, int, const int *, const int *, const int *, CudaEnum, CudaEnum))           \
    X(cudnnSetConvolutionGroupCount, CudaEnum, (cudnnConvolutionDescriptor_t, int))                             \
    X(cudnnSetConvolutionMathType, CudaEnum, (cudnnConvolutionDescriptor_t, CudaEnum))                          \
    X(cudnnGetConvolutionForwardWorkspaceSize, CudaEnum,                                                        \
      CONVOLVE_SIZE_PARAMETERS(cudnnTensorDescriptor_t, cudnnFilterDescriptor_t, cudnnTensorDescriptor_t))      \
    X(cudnnConvolutionForward, CudaEnum,                                                                        \
      CONVOLVE_PARAMETERS(cudnnTensorDescriptor_t, cudnnFilterDescriptor_t, cudnnTensorDescriptor_t))           \
    X(cudnnGetConvolutionBackwardDataWorkspaceSize, CudaEnum,                                                   \
      CONVOLVE_SIZE_PARAMETERS(cudnnFilterDescriptor_t, cudnnTensorDescriptor_t, cudnnTensorDescriptor_t))      \
    X(cudnnConvolutionBackwardData, CudaEnum,                                                                   \
      CONVOLVE_PARAMETERS(cudnnFilterDescriptor_t, cudnnTensorDescriptor_t, cudnnTensorDescriptor_t))           \
    X(cudnnGetConvolutionBackwardFilterWorkspaceSize, CudaEnum,                                                 \
      CONVOLVE_SIZE_PARAMETERS(cudnnTensorDescriptor_t, cudnnTensorDescriptor_t, cudnnFilterDescriptor_t))      \
    X(cudnnConvolutionBackwardFilter, CudaEnum,                                                                 \
      CONVOLVE_PARAMETERS(cudnnTensorDescriptor_t, cudnnTensorDescriptor_t, cudnnFilterDescriptor_t))

#define CUFFT_FUNCTIONS(X)                                                                                            \
    X(cufftCreate, CudaEnum, (cufftHandle *))                                                                         \
    X(cufftDestroy, CudaEnum, (cufftHandle))                                                                          \
    X(cufftSetAutoAllocation, CudaEnum, (cufftHandle, int))                                                           \
    X(cufftSetStream, CudaEnum, (cufftHandle, CUstream))                                                              \
    X(cufftSetWorkArea, CudaEnum, (cufftHandle, void *))                                                              \
    X(cufftMakePlanMany64, CudaEnum,                                                                                  \
      (cufftHandle, int, long long *, long long *, long long, long long, long long *, long long, long long, CudaEnum, \
       long long, size_t *))                                                                                          \
    X(cufftExecC2C, CudaEnum, (cufftHandle, cuComplex *, cuComplex *, int))                                           \
    X(cufftExecR2C, CudaEnum, (cufftHandle, float *, cuComplex *))                                                    \
    X(cufftExecC2R, CudaEnum, (cufftHandle, cuComplex *, float *))                                                    \
    X(cufftExecZ2Z, CudaEnum, (cufftHandle, cuDoubleComplex *, cuDoubleComplex *, int))                               \
    X(cufftExecD2Z, CudaEnum, (cufftHandle, double *, cuDoubleComplex *))                                             \
    X(cufftExecZ2D, CudaEnum, (cufftHandle, cuDoubleComplex *, double *))

/* The parameters of cuSOLVER's generic functions end in the type to compute in, the workspaces on the device and on the
 * host, and LAPACK's `info`. Each matrix is a type, an address and a leading stride. */
#define SOLVER_PARAMETERS(...) \
    (cusolverDnHandle_t, cusolverDnParams_t, __VA_ARGS__, CudaEnum, void *, size_t, void *, size_t, int *)
#define SOLVER_SIZE_PARAMETERS(...) (cusolverDnHandle_t, cusolverDnParams_t, __VA_ARGS__, CudaEnum, size_t *, size_t *)
#define ORGQR_PARAMETERS(T) (cusolverDnHandle_t, int, int, int, T *, int, const T *, T *, int, int *)
#define ORGQR_SIZE_PARAMETERS(T) (cusolverDnHandle_t, int, int, int, const T *, int, const T *, int *)

#define CUSOLVER_FUNCTIONS(X)                                                                                       \
    X(cusolverDnCreate, CudaEnum, (cusolverDnHandle_t *))                                                           \
    X(cusolverDnDestroy, CudaEnum, (cusolverDnHandle_t))                                                            \
    X(cusolverDnSetStream, CudaEnum, (cusolverDnHandle_t, CUstream))                                                \
    X(cusolverDnCreateParams, CudaEnum, (cusolverDnParams_t *))                                                     \
    X(cusolverDnDestroyParams, CudaEnum, (cusolverDnParams_t))                                                      \
    X(cusolverDnXpotrf_bufferSize, CudaEnum,                                                                        \
      SOLVER_SIZE_PARAMETERS(CudaEnum, int64_t, CudaEnum, const void *, int64_t))                                   \
    X(cusolverDnXpotrf, CudaEnum, SOLVER_PARAMETERS(CudaEnum, int64_t, CudaEnum, void *, int64_t))                  \
    X(cusolverDnXgetrf_bufferSize, CudaEnum,                                                                        \
      SOLVER_SIZE_PARAMETERS(int64_t, int64_t, CudaEnum, const void *, int64_t))                                    \
    X(cusolverDnXgetrf, CudaEnum, SOLVER_PARAMETERS(int64_t, int64_t, CudaEnum, void *, int64_t, int64_t *))        \
    X(cusolverDnXgetrs, CudaEnum,                                                                                   \
      (cusolverDnHandle_t, cusolverDnParams_t, CudaEnum, int64_t, int64_t, CudaEnum, const void *, int64_t,         \
       const int64_t *, CudaEnum, void *, int64_t, int *))                                                          \
    X(cusolverDnXgeqrf_bufferSize, CudaEnum,                                                                        \
      SOLVER_SIZE_PARAMETERS(int64_t, int64_t, CudaEnum, const void *, int64_t, CudaEnum, const void *))            \
    X(cusolverDnXgeqrf, CudaEnum, SOLVER_PARAMETERS(int64_t, int64_t, CudaEnum, void *, int64_t, CudaEnum, void *)) \
    X(cusolverDnXsyevd_bufferSize, CudaEnum,                                                                        \
      SOLVER_SIZE_PARAMETERS(CudaEnum, CudaEnum, int64_t, CudaEnum, const void *, int64_t, CudaEnum, const void *)) \
    X(cusolverDnXsyevd, CudaEnum,                                                                                   \
      SOLVER_PARAMETERS(CudaEnum, CudaEnum, int64_t, CudaEnum, void *, int64_t, CudaEnum, void *))                  \
    X(cusolverDnXgesvd_bufferSize, CudaEnum,                                                                        \
      SOLVER_SIZE_PARAMETERS(signed char, signed char, int64_t, int64_t, CudaEnum, const void *, int64_t, CudaEnum, \
                             const void *, CudaEnum, const void *, int64_t, CudaEnum, const void *, int64_t))       \
    X(cusolverDnXgesvd, CudaEnum,                                                                                   \
      SOLVER_PARAMETERS(signed char, signed char, int64_t, int64_t, CudaEnum, void *, int64_t, CudaEnum, void *,    \
                        CudaEnum, void *, int64_t, CudaEnum, void *, int64_t))                                      \
    X(cusolverDnSorgqr_bufferSize, CudaEnum, ORGQR_SIZE_PARAMETERS(float))                                          \
    X(cusolverDnSorgqr, CudaEnum, ORGQR_PARAMETERS(float))                                                          \
    X(cusolverDnDorgqr_bufferSize, CudaEnum, ORGQR_SIZE_PARAMETERS(double))                                         \
    X(cusolverDnDorgqr, CudaEnum, ORGQR_PARAMETERS(double))                                                         \
    X(cusolverDnCungqr_bufferSize, CudaEnum, ORGQR_SIZE_PARAMETERS(cuComplex))                                      \
    X(cusolverDnCungqr, CudaEnum, ORGQR_PARAMETERS(cuComplex))                                                      \
    X(cusolverDnZungqr_bufferSize, CudaEnum, ORGQR_SIZE_PARAMETERS(cuDoubleComplex))                                \
    X(cusolverDnZungqr, CudaEnum, ORGQR_PARAMETERS(cuDoubleComplex))

#endif
