/* Copies and fills, as work on a stream. */
#include "tests/cuda/doubles/driver/memory.h"
#include "tests/cuda/doubles/driver/stream.h"

#include <string.h>

typedef struct {
    Work work;
    ObjectKind target_kind, source_kind;
    void *target;
    const void *source;
    size_t size;
} Copy;

typedef struct {
    Work work;
    void *target;
    unsigned char value;
    size_t size;
} Fill;

static CudaEnum check_copy(const Work *work) {
    const Copy *copy = (const Copy *)work;
    RETURN_IF_FAILED(check_range(copy->target_kind, copy->target, copy->size, "the copy's target"));
    RETURN_IF_FAILED(check_range(copy->source_kind, copy->source, copy->size, "the copy's source"));
    if (ranges_overlap(copy->target, copy->size, copy->source, copy->size)) {
        return REFUSE(CUDA_ERROR_INVALID_VALUE, "the copy's source and target overlap");
    }
    return CUDA_SUCCESS;
}

static void run_copy(const Work *work) {
    const Copy *copy = (const Copy *)work;
    memcpy(copy->target, copy->source, copy->size);
}

static CudaEnum submit_copy(ObjectKind target_kind, void *target, ObjectKind source_kind, const void *source,
                            size_t size, CUstream stream) {
    const Copy copy = {{sizeof copy, check_copy, run_copy}, target_kind, source_kind, target, source, size};
    return size ? submit(stream, &copy.work) : CUDA_SUCCESS;
}

CudaEnum cuMemcpyHtoDAsync_v2(CUdeviceptr target, const void *source, size_t size, CUstream stream) {
    ENTER_DRIVER(NEEDS_CONTEXT, CUDA_ERROR_UNKNOWN);
    return submit_copy(DEVICE_MEMORY, as_pointer(target), PINNED_MEMORY, source, size, stream);
}

CudaEnum cuMemcpyDtoHAsync_v2(void *target, CUdeviceptr source, size_t size, CUstream stream) {
    ENTER_DRIVER(NEEDS_CONTEXT, CUDA_ERROR_UNKNOWN);
    return submit_copy(PINNED_MEMORY, target, DEVICE_MEMORY, as_pointer(source), size, stream);
}

CudaEnum cuMemcpyDtoDAsync_v2(CUdeviceptr target, CUdeviceptr source, size_t size, CUstream stream) {
    ENTER_DRIVER(NEEDS_CONTEXT, CUDA_ERROR_UNKNOWN);
    return submit_copy(DEVICE_MEMORY, as_pointer(target), DEVICE_MEMORY, as_pointer(source), size, stream);
}

static CudaEnum check_fill(const Work *work) {
    const Fill *fill = (const Fill *)work;
    return check_range(DEVICE_MEMORY, fill->target, fill->size, "the fill's target");
}

static void run_fill(const Work *work) {
    const Fill *fill = (const Fill *)work;
    memset(fill->target, fill->value, fill->size);
}

CudaEnum cuMemsetD8Async(CUdeviceptr target, unsigned char value, size_t size, CUstream stream) {
    ENTER_DRIVER(NEEDS_CONTEXT, CUDA_ERROR_UNKNOWN);
    const Fill fill = {{sizeof fill, check_fill, run_fill}, as_pointer(target), value, size};
    return size ? submit(stream, &fill.work) : CUDA_SUCCESS;
}
