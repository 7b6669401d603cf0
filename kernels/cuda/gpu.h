/* One GPU with its CUDA context and streams, and error checking for calls to the driver. */
#ifndef GTAPE_KERNELS_CUDA_GPU_H
#define GTAPE_KERNELS_CUDA_GPU_H

#include "base/hash_map.h"
#include "base/pool.h"
#include "kernels/cuda/libraries.h"
#include "step/device.h"

/* The libraries that gtape can do without. */
typedef enum { WITH_CUDNN, WITH_CUFFT, WITH_CUSOLVER, OPTIONAL_LIBRARIES } OptionalLibrary;

enum { FIRST_WITH_FLOAT16_CORES = 70, FIRST_WITH_BFLOAT16_CORES = 80, FIRST_WITH_TF32_CORES = 80 };

typedef struct OptionalState {
    bool was_sought;
    void *state; /* This is NULL if the library is missing or cannot start. */
} OptionalState;

typedef struct Gpu {
    Device device;
    Remote remote;
    Pool *pool;
    Driver driver;
    int driver_major;
    int toolkit_major; /* of the NVRTC that suits the card; no library is newer */
    int architecture;  /* 90 for compute capability 9.0 */
    CUdevice handle;
    CUcontext context;
    CUstream stream;      /* All computing is done in this one. */
    CUstream copy_stream; /* Large copies from and to the host run beside it. */
    CUevent handover;     /* This orders one stream after the other. */
    bool is_capturing;
    bool is_broken;     /* a call has failed, so later failures in clean-up are not reported */
    bool has_lost_work; /* some of the queue was never issued, so no later result can be trusted */
    uint64_t command_count;
    char *stage; /* the pinned staging buffer that small uploads pass through */
    int64_t staged_bytes;
    HashMap constants; /* the large constants, which plans share */
    HashMap trials;    /* the verdict on each layout of a library's call that has been tried */
    struct GpuQueue *queue;
    struct GraphCache *graphs;  /* NULL while it is empty */
    struct UploadRing *uploads; /* NULL until the first large upload */
    struct NvrtcCompiler *compiler;
    struct CublasState *multiplier; /* cuBLAS; NULL until a plan has a matmul */
    OptionalState optional[OPTIONAL_LIBRARIES];
} Gpu;

static inline Gpu *gpu_of(Device *device) {
    return (Gpu *)device;
}

static inline CUdeviceptr device_pointer(const void *memory) {
    return (uintptr_t)memory;
}

static inline void *device_address(CUdeviceptr pointer) {
    return (void *)(uintptr_t)pointer; // NOLINT(performance-no-int-to-ptr): the host never follows it
}

/* Opens the driver, a context and its streams, until the device's arena is freed. */
void gpu_open(Gpu *gpu, int number);

/* Returns an event that lasts as long as the device. */
CUevent gpu_new_event(Gpu *gpu);

/* Makes all that `later` is given from now on wait for all that `earlier` has been given so far. */
void gpu_order_streams(Gpu *gpu, CUstream earlier, CUstream later);

/* Whether float32 products are to go to the tensor cores as TF32. */
bool gpu_uses_tf32(const Gpu *gpu);

/* Makes the CUDA context current on this thread, and returns the GPU. Every entry point calls this first. */
Gpu *gpu_enter(Device *device);

/* Abandons any graph capture in progress, and fails with a message that names the CUDA function. */
_Noreturn void gpu_fail(Gpu *gpu, bool lacks_memory, const char *function, const char *cause);

void gpu_check(Gpu *gpu, CudaEnum status, const char *function);
/* Calls a function of the driver, and fails if it returns an error. */
#define DRIVE(gpu, function, ...) gpu_check(gpu, (gpu)->driver.function(__VA_ARGS__), #function)

/* Does the same for the status of a library that has no words for it. */
void gpu_check_numbered(Gpu *gpu, CudaEnum status, const char *function);

/* Clean-up code must not fail, so these only warn. It should begin with `gpu_settle`, which waits until no queued work
 * uses any memory. */
void gpu_settle(Gpu *gpu);
void gpu_check_release(Gpu *gpu, CudaEnum status, const char *function);
#define RELEASE(gpu, function, ...) gpu_check_release(gpu, (gpu)->driver.function(__VA_ARGS__), #function)

#endif
