/* Device memory and pinned host memory. */
#ifndef GTAPE_TESTS_CUDA_DOUBLES_DRIVER_MEMORY_H
#define GTAPE_TESTS_CUDA_DOUBLES_DRIVER_MEMORY_H

#include "tests/cuda/doubles/driver/context.h"

/* Every float and double of these bytes is NaN. */
enum { POISON = 0xFF, ALLOCATION_ALIGNMENT = 256 };

static inline void *as_pointer(CUdeviceptr address) {
    return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr): device addresses are integers
}

static inline bool ranges_overlap(const void *a, size_t a_size, const void *b, size_t b_size) {
    return a_size && b_size && (uintptr_t)a < (uintptr_t)b + b_size && (uintptr_t)b < (uintptr_t)a + a_size;
}

/* Whether the bytes lie inside one live allocation of the current context. */
bool is_allocated(ObjectKind kind, const void *start, size_t size);
CudaEnum check_range(ObjectKind kind, const void *start, size_t size, const char *role);

/* Device memory is out of the process's reach except while queued work runs. */
void set_device_memory_reachable(bool reachable);

/* Whether something wrote just outside the device allocation that holds `address`. */
bool was_overrun(const void *address);

#endif
