/* One GPU with its CUDA context and stream, and error checking for calls to the driver. */
#ifndef GTAPE_KERNELS_CUDA_GPU_H
#define GTAPE_KERNELS_CUDA_GPU_H

#include "base/hash_map.h"
#include "base/pool.h"
#include "kernels/cuda/libraries.h"
#include "step/device.h"

typedef struct Gpu {
    Device device;
    Remote remote;
    Pool *pool;
    Driver driver;
    int driver_major;
    int architecture; /* 90 for compute capability 9.0 */
    int64_t total_bytes;
    CUdevice handle;
    CUcontext context;
    CUstream stream;
    bool is_capturing;
    bool is_broken; /* a call has failed, so later failures in clean-up are not reported */
    char *stage;    /* the pinned staging buffer that uploads pass through */
    int64_t staged_bytes;
    HashMap constants; /* the large constants, which plans share */
    struct NvrtcCompiler *compiler;
    struct CublasState *multiplier; /* cuBLAS; NULL until a plan has a matmul */
} Gpu;

static inline Gpu *gpu_of(Device *device) {
    return (Gpu *)device;
}

static inline CUdeviceptr device_pointer(const void *memory) {
    return (uintptr_t)memory;
}

/* Opens the driver, a context and a stream, until the device's arena is freed. */
void gpu_open(Gpu *gpu, int number);

/* Makes the CUDA context current on this thread, and returns the GPU. Every entry point calls this first. */
Gpu *gpu_enter(Device *device);

/* Abandons any graph capture in progress, and fails with a message that names the CUDA function. */
_Noreturn void gpu_fail(Gpu *gpu, bool lacks_memory, const char *function, const char *cause);

void gpu_check(Gpu *gpu, CudaEnum status, const char *function);
/* Calls a function of the driver, and fails if it returns an error. */
#define DRIVE(gpu, function, ...) gpu_check(gpu, (gpu)->driver.function(__VA_ARGS__), #function)

/* Clean-up code must not fail, so these only warn. It should begin with `gpu_settle`, which waits until no queued work
 * uses any memory. */
void gpu_settle(Gpu *gpu);
void gpu_check_release(Gpu *gpu, CudaEnum status, const char *function);
#define RELEASE(gpu, function, ...) gpu_check_release(gpu, (gpu)->driver.function(__VA_ARGS__), #function)

#endif
