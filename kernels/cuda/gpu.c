#include "kernels/cuda/gpu.h"

#include "base/text.h"
#include "kernels/cuda/queue.h"

/* This much memory, or an eighth of what is free if that is less, is left to the libraries, the kernels' code and the
 * driver. */
enum { RESERVED_BYTES = 512 << 20 };

static const char *status_text(const Gpu *gpu, CudaEnum status) {
    const char *text = NULL;
    return gpu->driver.cuGetErrorString(status, &text) == NV_CUDA_SUCCESS ? text : "an unknown error";
}

static void drop_capture(Gpu *gpu) {
    CUgraph graph = NULL;
    if (gpu->is_capturing && gpu->driver.cuStreamEndCapture(gpu->stream, &graph) == NV_CUDA_SUCCESS) {
        RELEASE(gpu, cuGraphDestroy, graph);
    }
    gpu->is_capturing = false;
}

void gpu_fail(Gpu *gpu, bool lacks_memory, const char *function, const char *cause) {
    gpu->is_broken = true;
    drop_capture(gpu);
    fail_as(gpu->device.arena, lacks_memory ? FAILURE_NO_MEMORY : FAILURE_OF_DEVICE, "CUDA failed in %s: %s", function,
            cause);
}

void gpu_check(Gpu *gpu, CudaEnum status, const char *function) {
    if (status != NV_CUDA_SUCCESS) {
        gpu_fail(gpu, status == NV_CUDA_ERROR_OUT_OF_MEMORY, function, status_text(gpu, status));
    }
}

void gpu_check_numbered(Gpu *gpu, CudaEnum status, const char *function) {
    if (status != 0) {
        gpu_fail(gpu, false, function, formatted(gpu->device.arena, "the status is %u", status));
    }
}

void gpu_check_release(Gpu *gpu, CudaEnum status, const char *function) {
    if (status != NV_CUDA_SUCCESS && !gpu->is_broken) {
        gpu->is_broken = true;
        warn(gpu->device.arena, "CUDA failed in %s, while cleaning up, with the status %u", function, status);
    }
}

Gpu *gpu_enter(Device *device) {
    Gpu *gpu = gpu_of(device);
    DRIVE(gpu, cuCtxSetCurrent, gpu->context);
    return gpu;
}

void gpu_settle(Gpu *gpu) {
    RELEASE(gpu, cuCtxSetCurrent, gpu->context);
    drop_capture(gpu);
    queue_release(gpu);
    RELEASE(gpu, cuStreamSynchronize, gpu->stream);
    RELEASE(gpu, cuStreamSynchronize, gpu->copy_stream);
}

static void release_context(void *resource) {
    Gpu *gpu = resource;
    RELEASE(gpu, cuDevicePrimaryCtxRelease_v2, gpu->handle);
}

typedef struct DriverObject {
    Gpu *gpu;
    CUstream stream;
    CUevent event;
} DriverObject;

static void release_object(void *resource) {
    const DriverObject *object = resource;
    if (object->event) {
        gpu_settle(object->gpu);
        RELEASE(object->gpu, cuEventDestroy_v2, object->event);
    } else {
        RELEASE(object->gpu, cuStreamDestroy_v2, object->stream);
    }
}

static CUstream new_stream(Gpu *gpu) {
    DriverObject *object = CLONE(gpu->device.arena, DriverObject, &(DriverObject){gpu});
    DRIVE(gpu, cuStreamCreate, &object->stream, NV_CU_STREAM_NON_BLOCKING);
    arena_defer(gpu->device.arena, release_object, object);
    return object->stream;
}

CUevent gpu_new_event(Gpu *gpu) {
    DriverObject *object = CLONE(gpu->device.arena, DriverObject, &(DriverObject){gpu});
    DRIVE(gpu, cuEventCreate, &object->event, NV_CU_EVENT_DISABLE_TIMING);
    arena_defer(gpu->device.arena, release_object, object);
    return object->event;
}

void gpu_order_streams(Gpu *gpu, CUstream earlier, CUstream later) {
    DRIVE(gpu, cuEventRecord, gpu->handover, earlier);
    DRIVE(gpu, cuStreamWaitEvent, later, gpu->handover, 0);
}

bool gpu_uses_tf32(const Gpu *gpu) {
    return arena_context(gpu->device.arena)->settings.allows_tf32 && gpu->architecture >= FIRST_WITH_TF32_CORES;
}

static void start_driver(Gpu *gpu) {
    Arena *arena = gpu->device.arena;
    int version = 0;
    gpu->driver = open_driver(arena);
    DRIVE(gpu, cuDriverGetVersion, &version);
    gpu->driver_major = version / 1000;
    if (gpu->driver_major < OLDEST_CUDA) {
        fail(arena, "the driver is too old: it runs CUDA %d.%d, and gtape needs %d or later", gpu->driver_major,
             version % 1000 / 10, OLDEST_CUDA);
    }
    const CudaEnum status = gpu->driver.cuInit(0);
    if (status == NV_CUDA_ERROR_NO_DEVICE) {
        fail(arena, "the driver finds no GPU");
    }
    gpu_check(gpu, status, "cuInit");
}

static void find_card(Gpu *gpu, int number) {
    int count = 0;
    DRIVE(gpu, cuDeviceGetCount, &count);
    if (number >= count) {
        fail(gpu->device.arena, "there is no such GPU: the driver finds %d, and the first is cuda:0", count);
    }
    char name[256];
    int major = 0;
    int minor = 0;
    DRIVE(gpu, cuDeviceGet, &gpu->handle, number);
    DRIVE(gpu, cuDeviceGetName, name, sizeof name, gpu->handle);
    DRIVE(gpu, cuDeviceGetAttribute, &major, NV_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, gpu->handle);
    DRIVE(gpu, cuDeviceGetAttribute, &minor, NV_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, gpu->handle);
    gpu->architecture = 10 * major + minor;
    gpu->remote.name = formatted(gpu->device.arena, "cuda:%d (%s)", number, name);
}

void gpu_open(Gpu *gpu, int number) {
    queue_open(gpu);
    start_driver(gpu);
    find_card(gpu, number);
    DRIVE(gpu, cuDevicePrimaryCtxRetain, &gpu->context, gpu->handle);
    arena_defer(gpu->device.arena, release_context, gpu);
    gpu_enter(&gpu->device);
    gpu->stream = new_stream(gpu);
    gpu->copy_stream = new_stream(gpu);
    gpu->handover = gpu_new_event(gpu);
    size_t unused = 0;
    size_t total = 0;
    DRIVE(gpu, cuMemGetInfo_v2, &unused, &total);
    gpu->remote.total_bytes = (int64_t)total;
    gpu->remote.capacity = (int64_t)unused - min_i64((int64_t)unused / 8, RESERVED_BYTES);
}
