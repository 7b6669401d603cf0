#include "tests/cuda/doubles/library/routine.h"

#include "tests/cuda/doubles/driver/memory.h"
#include "tests/cuda/doubles/driver/stream.h"

#include <string.h>

/* A real library may write all of its workspace. Spoiling the start shows that, and costs little. */
enum { SPOILED_WORKSPACE_SIZE = 4096 };

void add_region(Routine *routine, Region region) {
    if (region.size > 0) {
        routine->regions[routine->region_count++] = region;
    }
}

void add_workspace(Routine *routine, const void *start, size_t size) {
    add_region(routine, (Region){"the workspace", IS_SCRATCH, start, size, WORKSPACE_ALIGNMENT});
}

size_t workspace_size_for(int64_t elements) {
    return WORKSPACE_ALIGNMENT * (1 + (uint64_t)elements % (SPOILED_WORKSPACE_SIZE / WORKSPACE_ALIGNMENT));
}

CudaEnum check_workspace_size(size_t size, size_t needed) {
    return size < needed ? REFUSE(library.bad_value, "a workspace has %zu bytes, and needs %zu", size, needed) : 0;
}

CudaEnum check_host_memory(const void *start, const char *name) {
    if (!start || is_allocated(DEVICE_MEMORY, start, 1)) {
        return REFUSE(library.bad_value, "%s must be in host memory", name);
    }
    return 0;
}

static CudaEnum check_region(const Region *region) {
    if ((uintptr_t)region->start % region->alignment != 0) {
        return REFUSE(CUDA_ERROR_MISALIGNED_ADDRESS, "%s is misaligned: it needs %zu bytes", region->name,
                      region->alignment);
    }
    return check_range(DEVICE_MEMORY, region->start, region->size, region->name);
}

static CudaEnum check_apart(const Region *a, const Region *b) {
    if ((a->access != IS_READ || b->access != IS_READ) && ranges_overlap(a->start, a->size, b->start, b->size)) {
        return REFUSE(CUDA_ERROR_INVALID_VALUE, "%s overlaps %s", a->name, b->name);
    }
    return CUDA_SUCCESS;
}

static CudaEnum check_routine(const Work *work) {
    const Routine *routine = (const Routine *)work;
    /* A handle may own device memory that its kernels use, such as the tables of an FFT. */
    RETURN_IF_FAILED(check_handle(routine->handle, library.handle_kind));
    for (int i = 0; i < routine->region_count; i++) {
        RETURN_IF_FAILED(check_region(&routine->regions[i]));
        for (int earlier = 0; earlier < i; earlier++) {
            RETURN_IF_FAILED(check_apart(&routine->regions[earlier], &routine->regions[i]));
        }
    }
    return CUDA_SUCCESS;
}

static void run_routine(const Work *work) {
    const Routine *routine = (const Routine *)work;
    routine->compute(routine);
    for (int i = 0; i < routine->region_count; i++) {
        const Region *region = &routine->regions[i];
        if (region->access == IS_SCRATCH) {
            memset((void *)region->start, POISON,
                   region->size < SPOILED_WORKSPACE_SIZE ? region->size : SPOILED_WORKSPACE_SIZE);
        }
    }
}

CudaEnum submit_routine(const Handle *handle, Routine *routine, size_t size) {
    routine->work = (Work){size, check_routine, run_routine};
    routine->handle = handle;
    return submit(handle->stream, &routine->work) ? library.failed : 0;
}
