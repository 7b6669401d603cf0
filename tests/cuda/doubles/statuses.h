/* The statuses that the doubles return, as X(name, value, words). */
#ifndef GTAPE_TESTS_CUDA_DOUBLES_STATUSES_H
#define GTAPE_TESTS_CUDA_DOUBLES_STATUSES_H

#define DRIVER_STATUSES(X)                                                                                            \
    X(CUDA_SUCCESS, 0, "no error")                                                                                    \
    X(CUDA_ERROR_INVALID_VALUE, 1, "invalid argument")                                                                \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2, "out of memory")                                                                   \
    X(CUDA_ERROR_NOT_INITIALIZED, 3, "initialization error")                                                          \
    X(CUDA_ERROR_NO_DEVICE, 100, "no CUDA-capable device is detected")                                                \
    X(CUDA_ERROR_INVALID_DEVICE, 101, "invalid device ordinal")                                                       \
    X(CUDA_ERROR_INVALID_IMAGE, 200, "device kernel image is invalid")                                                \
    X(CUDA_ERROR_INVALID_CONTEXT, 201, "invalid device context")                                                      \
    X(CUDA_ERROR_NO_BINARY_FOR_GPU, 209, "no kernel image is available for execution on the device")                  \
    X(CUDA_ERROR_INVALID_PTX, 218, "a PTX JIT compilation failed")                                                    \
    X(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, 222, "the PTX was compiled with an unsupported toolchain")                  \
    X(CUDA_ERROR_OPERATING_SYSTEM, 304, "OS call failed or operation not supported on this OS")                       \
    X(CUDA_ERROR_INVALID_HANDLE, 400, "invalid resource handle")                                                      \
    X(CUDA_ERROR_ILLEGAL_STATE, 401, "the operation cannot be performed in the present state")                        \
    X(CUDA_ERROR_NOT_FOUND, 500, "named symbol not found")                                                            \
    X(CUDA_ERROR_ILLEGAL_ADDRESS, 700, "an illegal memory access was encountered")                                    \
    X(CUDA_ERROR_CONTEXT_IS_DESTROYED, 709, "context is destroyed")                                                   \
    X(CUDA_ERROR_MISALIGNED_ADDRESS, 716, "misaligned address")                                                       \
    X(CUDA_ERROR_LAUNCH_FAILED, 719, "unspecified launch failure")                                                    \
    X(CUDA_ERROR_NOT_SUPPORTED, 801, "operation not supported")                                                       \
    X(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, 900, "operation not permitted when stream is capturing")                 \
    X(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, 901, "operation failed due to a previous error during capture")          \
    X(CUDA_ERROR_STREAM_CAPTURE_MERGE, 902, "operation would merge separate captures")                                \
    X(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, 903, "the capture did not begin in this stream")                           \
    X(CUDA_ERROR_STREAM_CAPTURE_UNJOINED, 904, "capturing stream has unjoined work")                                  \
    X(CUDA_ERROR_STREAM_CAPTURE_ISOLATION, 905, "dependency created on uncaptured work in another stream")            \
    X(CUDA_ERROR_CAPTURED_EVENT, 907, "operation not permitted on an event last recorded in a capturing stream")      \
    X(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, 908, "attempt to terminate a thread-local capture from another thread") \
    X(CUDA_ERROR_UNKNOWN, 999, "unknown error")

#define NVRTC_STATUSES(X)                                            \
    X(NVRTC_SUCCESS, 0, "NVRTC_SUCCESS")                             \
    X(NVRTC_ERROR_INVALID_INPUT, 3, "NVRTC_ERROR_INVALID_INPUT")     \
    X(NVRTC_ERROR_INVALID_PROGRAM, 4, "NVRTC_ERROR_INVALID_PROGRAM") \
    X(NVRTC_ERROR_INVALID_OPTION, 5, "NVRTC_ERROR_INVALID_OPTION")   \
    X(NVRTC_ERROR_COMPILATION, 6, "NVRTC_ERROR_COMPILATION")         \
    X(NVRTC_ERROR_INTERNAL_ERROR, 11, "NVRTC_ERROR_INTERNAL_ERROR")

#define CUBLAS_STATUSES(X)                                                                            \
    X(CUBLAS_STATUS_SUCCESS, 0, "success")                                                            \
    X(CUBLAS_STATUS_NOT_INITIALIZED, 1, "the library was not initialized")                            \
    X(CUBLAS_STATUS_ALLOC_FAILED, 3, "the resource allocation failed")                                \
    X(CUBLAS_STATUS_INVALID_VALUE, 7, "an unsupported value or parameter was passed to the function") \
    X(CUBLAS_STATUS_ARCH_MISMATCH, 8, "the device lacks a feature that the function needs")           \
    X(CUBLAS_STATUS_EXECUTION_FAILED, 13, "the function failed to launch on the GPU")                 \
    X(CUBLAS_STATUS_NOT_SUPPORTED, 15, "the requested functionality is not supported")

#define CUDNN_STATUSES(X)                                                                         \
    X(CUDNN_STATUS_SUCCESS, 0, "CUDNN_STATUS_SUCCESS")                                            \
    X(CUDNN_STATUS_NOT_INITIALIZED, 1001, "CUDNN_STATUS_NOT_INITIALIZED")                         \
    X(CUDNN_STATUS_BAD_PARAM, 2000, "CUDNN_STATUS_BAD_PARAM")                                     \
    X(CUDNN_STATUS_NOT_SUPPORTED, 3000, "CUDNN_STATUS_NOT_SUPPORTED")                             \
    X(CUDNN_STATUS_NOT_SUPPORTED_ARCH_MISMATCH, 3007, "CUDNN_STATUS_NOT_SUPPORTED_ARCH_MISMATCH") \
    X(CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED, 4004,                                 \
      "CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED")                                     \
    X(CUDNN_STATUS_EXECUTION_FAILED, 5000, "CUDNN_STATUS_EXECUTION_FAILED")

/* cuFFT and cuSOLVER have no function that gives words. */
#define CUFFT_STATUSES(X)         \
    X(CUFFT_SUCCESS, 0, "")       \
    X(CUFFT_INVALID_PLAN, 1, "")  \
    X(CUFFT_ALLOC_FAILED, 2, "")  \
    X(CUFFT_INVALID_TYPE, 3, "")  \
    X(CUFFT_INVALID_VALUE, 4, "") \
    X(CUFFT_EXEC_FAILED, 6, "")   \
    X(CUFFT_SETUP_FAILED, 7, "")  \
    X(CUFFT_INVALID_SIZE, 8, "")  \
    X(CUFFT_NO_WORKSPACE, 13, "") \
    X(CUFFT_NOT_SUPPORTED, 16, "")

#define CUSOLVER_STATUSES(X)                   \
    X(CUSOLVER_STATUS_SUCCESS, 0, "")          \
    X(CUSOLVER_STATUS_NOT_INITIALIZED, 1, "")  \
    X(CUSOLVER_STATUS_ALLOC_FAILED, 2, "")     \
    X(CUSOLVER_STATUS_INVALID_VALUE, 3, "")    \
    X(CUSOLVER_STATUS_ARCH_MISMATCH, 4, "")    \
    X(CUSOLVER_STATUS_EXECUTION_FAILED, 6, "") \
    X(CUSOLVER_STATUS_NOT_SUPPORTED, 9, "")

#define ALL_STATUSES(X) \
    DRIVER_STATUSES(X) NVRTC_STATUSES(X) CUBLAS_STATUSES(X) CUDNN_STATUSES(X) CUFFT_STATUSES(X) CUSOLVER_STATUSES(X)

#endif
