/* Copies pass through pinned memory, so they are queued like any other work, and many small ones share one wait. */
#include "kernels/cuda/memory.h"

#include "base/system.h"
#include "base/text.h"

enum { STAGE_BYTES = 32 << 20, BYTES_IN_A_TASK = 256 << 10 };

void *gpu_allocate(Device *device, int64_t bytes) {
    Gpu *gpu = gpu_enter(device);
    CUdeviceptr memory = 0;
    const CudaEnum status = gpu->driver.cuMemAlloc_v2(&memory, (size_t)most(bytes, 1));
    if (status == NV_CUDA_ERROR_OUT_OF_MEMORY) {
        gpu->arrivals.count = 0;
        fail(device->arena, "the computation needs another %s of memory, and %s has none to spare",
             byte_size_text(device->arena, (double)bytes), gpu->remote.name);
    }
    gpu_check(gpu, status, "cuMemAlloc_v2");
    return (void *)(uintptr_t)memory; // NOLINT(performance-no-int-to-ptr): the host never follows it
}

void gpu_release(Device *device, void *memory) {
    Gpu *gpu = gpu_of(device);
    gpu_settle(gpu);
    RELEASE(gpu, cuMemFree_v2, device_pointer(memory));
}

typedef struct Allocation {
    Device *device;
    void *memory;
} Allocation;

static void release_allocation(void *resource) {
    const Allocation *allocation = resource;
    gpu_release(allocation->device, allocation->memory);
}

char *gpu_allocate_in(Arena *arena, Gpu *gpu, int64_t bytes) {
    Allocation *allocation = NEW(arena, Allocation);
    *allocation = (Allocation){&gpu->device, gpu_allocate(&gpu->device, bytes)};
    arena_defer(arena, release_allocation, allocation);
    return allocation->memory;
}

static void release_stage(void *resource) {
    Gpu *gpu = resource;
    gpu_settle(gpu);
    RELEASE(gpu, cuMemFreeHost, gpu->stage);
}

void gpu_open_stage(Gpu *gpu) {
    void *stage = NULL;
    DRIVE(gpu, cuMemHostAlloc, &stage, STAGE_BYTES, 0);
    gpu->stage = stage;
    arena_defer(gpu->device.arena, release_stage, gpu);
}

static void copy_share(const void *job, int64_t task, int thread) {
    const Arrival *copy = job;
    const int64_t start = task * BYTES_IN_A_TASK;
    memcpy(copy->to + start, copy->from + start, least(copy->bytes - start, BYTES_IN_A_TASK));
}

/* One thread is several times slower than the bus. */
static void copy_on_host(const Gpu *gpu, Arrival copy) {
    pool_run(gpu->pool, ceil_div(copy.bytes, BYTES_IN_A_TASK), copy_share, &copy);
}

void gpu_wait(Device *device) {
    Gpu *gpu = gpu_enter(device);
    DRIVE(gpu, cuStreamSynchronize, gpu->stream);
    for (int i = 0; i < gpu->arrivals.count; i++) {
        copy_on_host(gpu, gpu->arrivals.items[i]);
    }
    gpu->arrivals.count = 0;
    gpu->staged_bytes = 0;
}

/* Room for as many of `*bytes` as fit, which it sets them to. */
static char *take_stage(Gpu *gpu, int64_t *bytes) {
    if (gpu->staged_bytes == STAGE_BYTES) {
        gpu_wait(&gpu->device);
    }
    char *room = gpu->stage + gpu->staged_bytes;
    *bytes = least(*bytes, STAGE_BYTES - gpu->staged_bytes);
    gpu->staged_bytes += round_up(*bytes, CACHE_LINE);
    return room;
}

void gpu_upload(Device *device, void *to, const void *from, int64_t bytes) {
    Gpu *gpu = gpu_enter(device);
    for (int64_t done = 0, size = bytes; done < bytes; done += size, size = bytes - done) {
        char *room = take_stage(gpu, &size);
        copy_on_host(gpu, (Arrival){room, (const char *)from + done, size});
        DRIVE(gpu, cuMemcpyHtoDAsync_v2, device_pointer(to) + done, room, size, gpu->stream);
    }
}

void gpu_download(Device *device, void *to, const void *from, int64_t bytes) {
    Gpu *gpu = gpu_enter(device);
    for (int64_t done = 0, size = bytes; done < bytes; done += size, size = bytes - done) {
        char *room = take_stage(gpu, &size);
        DRIVE(gpu, cuMemcpyDtoHAsync_v2, room, device_pointer(from) + done, size, gpu->stream);
        PUSH(device->arena, &gpu->arrivals, (Arrival){(char *)to + done, room, size});
    }
}

void gpu_copy(Device *device, void *to, const void *from, int64_t bytes) {
    Gpu *gpu = gpu_enter(device);
    if (bytes > 0 && from) {
        DRIVE(gpu, cuMemcpyDtoDAsync_v2, device_pointer(to), device_pointer(from), bytes, gpu->stream);
    } else if (bytes > 0) {
        DRIVE(gpu, cuMemsetD8Async, device_pointer(to), 0, bytes, gpu->stream);
    }
}
