/* One GPU with its context and its stream, and the checking of the driver's calls. */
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
    bool is_broken; /* a call has failed, so that more failures are no news */
    char *stage;    /* pinned memory, which uploads pass through */
    int64_t staged_bytes;
    HashMap constants; /* the large ones, which plans share */
    struct Compiler *compiler;
    struct Multiplier *multiplier; /* NULL until a plan has a product */
} Gpu;

static inline Gpu *gpu_of(Device *device) {
    return (Gpu *)device;
}

static inline CUdeviceptr device_pointer(const void *memory) {
    return (uintptr_t)memory;
}

/* Opens the driver, a context and a stream, until the device's arena is freed. */
void gpu_open(Gpu *gpu, int number);

/* Makes the context this thread's, and returns the GPU. Whatever is called from outside starts so. */
Gpu *gpu_enter(Device *device);

/* Drops the work in hand, and fails. */
_Noreturn void gpu_fail(Gpu *gpu, bool lacks_memory, const char *function, const char *cause);

void gpu_check(Gpu *gpu, CudaEnum status, const char *function);
#define DRIVE(gpu, function, ...) gpu_check(gpu, (gpu)->driver.function(__VA_ARGS__), #function)

/* A clean-up cannot fail, so these only warn. It starts with `gpu_settle`, after which nothing queued uses memory. */
void gpu_settle(Gpu *gpu);
void gpu_check_release(Gpu *gpu, CudaEnum status, const char *function);
#define RELEASE(gpu, function, ...) gpu_check_release(gpu, (gpu)->driver.function(__VA_ARGS__), #function)

#endif
