/* The host's side of every copy is pinned memory, so that copies are asynchronous like any other work on the stream. */
#include "kernels/cuda/memory.h"

#include "base/system.h"
#include "base/text.h"

enum { BYTES_IN_A_TASK = 1024 << 10 };

void *gpu_allocate(Device *device, int64_t bytes) {
    Gpu *gpu = gpu_enter(device);
    CUdeviceptr memory = 0;
    const CudaEnum status = gpu->driver.cuMemAlloc_v2(&memory, (size_t)max_i64(bytes, 1));
    if (status == NV_CUDA_ERROR_OUT_OF_MEMORY) {
        fail_as(device->arena, FAILURE_MEMORY_LIMIT,
                "the computation needs another %s of memory, and %s has none to spare",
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

static void release_pinned(void *resource) {
    const Allocation *allocation = resource;
    gpu_settle(gpu_of(allocation->device));
    RELEASE(gpu_of(allocation->device), cuMemFreeHost, allocation->memory);
}

char *gpu_pin(Arena *arena, Device *device, int64_t bytes) {
    Gpu *gpu = gpu_enter(device);
    Allocation *allocation = CLONE(arena, Allocation, &(Allocation){device});
    DRIVE(gpu, cuMemHostAlloc, &allocation->memory, (size_t)max_i64(bytes, 1), 0);
    arena_defer(arena, release_pinned, allocation);
    return allocation->memory;
}

void gpu_wait(Device *device) {
    Gpu *gpu = gpu_enter(device);
    DRIVE(gpu, cuStreamSynchronize, gpu->stream);
    gpu->staged_bytes = 0;
}

typedef struct StagedCopy {
    char *to;
    const char *from;
    int64_t bytes;
} StagedCopy;

static void copy_share(const void *job, int64_t task, int thread) {
    const StagedCopy *copy = job;
    const int64_t start = task * BYTES_IN_A_TASK;
    memcpy(copy->to + start, copy->from + start, min_i64(copy->bytes - start, BYTES_IN_A_TASK));
}

/* Several threads fill the staging buffer, since one thread's memcpy is slower than the bus. */
void gpu_upload(Device *device, void *to, const void *from, int64_t bytes) {
    Gpu *gpu = gpu_enter(device);
    for (int64_t done = 0; done < bytes;) {
        if (gpu->staged_bytes == STAGING_BYTES) {
            gpu_wait(device);
        }
        const StagedCopy part = {gpu->stage + gpu->staged_bytes, (const char *)from + done,
                                 min_i64(bytes - done, STAGING_BYTES - gpu->staged_bytes)};
        pool_run(gpu->pool, ceil_div(part.bytes, BYTES_IN_A_TASK), copy_share, &part);
        DRIVE(gpu, cuMemcpyHtoDAsync_v2, device_pointer(to) + done, part.to, part.bytes, gpu->stream);
        gpu->staged_bytes += round_up(part.bytes, CACHE_LINE);
        done += part.bytes;
    }
}

void gpu_download(Device *device, void *to, const void *from, int64_t bytes) {
    Gpu *gpu = gpu_enter(device);
    if (bytes > 0) {
        DRIVE(gpu, cuMemcpyDtoHAsync_v2, to, device_pointer(from), bytes, gpu->stream);
    }
}

void gpu_read(Gpu *gpu, void *to, const void *from, int64_t bytes) {
    for (int64_t done = 0; done < bytes; done += STAGING_BYTES) {
        const int64_t size = min_i64(bytes - done, STAGING_BYTES);
        gpu_download(&gpu->device, gpu->stage, (const char *)from + done, size); /* runs after earlier uploads */
        gpu_wait(&gpu->device);
        memcpy((char *)to + done, gpu->stage, size);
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
