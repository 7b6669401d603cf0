/* The host's side of every copy is pinned memory, so that copies are asynchronous like any other work on the stream. */
#include "kernels/cuda/memory.h"

#include "base/system.h"
#include "base/text.h"
#include "kernels/cuda/graphs.h"
#include "kernels/cuda/queue.h"
#include "kernels/cuda/uploads.h"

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
    return device_address(memory);
}

void gpu_release(Device *device, void *memory) {
    Gpu *gpu = gpu_of(device);
    gpu_settle(gpu);
    forget_graphs(gpu); /* Their copies belong to the allocation, even if another comes to lie at its address. */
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
    forget_graphs(gpu_of(allocation->device));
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
    uploads_await(gpu, ALL_MEMORY);
    queue_flush(gpu);
    DRIVE(gpu, cuStreamSynchronize, gpu->stream);
    gpu->staged_bytes = 0;
}

void gpu_upload(Device *device, void *to, const void *from, int64_t bytes) {
    Gpu *gpu = gpu_enter(device);
    if (bytes >= OVERLAPPED_BYTES) {
        upload_beside(gpu, to, from, bytes);
    } else if (bytes > 0) {
        if (gpu->staged_bytes + bytes > STAGING_BYTES) {
            gpu_wait(device);
        }
        queue_copy(gpu, (GpuCopy){COPY_UP, to, memcpy(gpu->stage + gpu->staged_bytes, from, bytes), bytes});
        gpu->staged_bytes += round_up(bytes, CACHE_LINE);
    }
}

void gpu_download(Device *device, void *to, const void *from, int64_t bytes) {
    queue_copy(gpu_enter(device), (GpuCopy){COPY_DOWN, to, from, bytes});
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
    queue_copy(gpu_enter(device), (GpuCopy){from ? COPY_WITHIN : COPY_ZEROS, to, from, bytes});
}
