/* An allocation is mapped as: guard, margin, its bytes, a margin up to the next multiple of 256, guard. */
#include "tests/cuda/doubles/driver/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* GUARD_SIZE is a multiple of any page size, and wide enough to catch a stride of some rows. */
enum { GUARD_SIZE = 1 << 20, PAGES_SIZE_STEP = 1 << 16, MARGIN_SIZE = 256 };

typedef struct {
    Object object;
    unsigned char *pages, *start;
    size_t pages_size, size;
} Allocation;

static size_t round_up(size_t size, size_t step) {
    return (size + step - 1) / step * step;
}

/* NaN when read, yet not what a copy of poisoned memory would write. */
static unsigned char margin_byte(const unsigned char *address) {
    return (uintptr_t)address % 4 == 0 ? 0xA5 : POISON;
}

static void fill_margin(unsigned char *start, const unsigned char *end) {
    for (unsigned char *byte = start; byte < end; byte++) {
        *byte = margin_byte(byte);
    }
}

static bool margin_is_intact(const unsigned char *start, const unsigned char *end) {
    for (const unsigned char *byte = start; byte < end; byte++) {
        if (*byte != margin_byte(byte)) {
            return false;
        }
    }
    return true;
}

static void *reserve(void *address, size_t size) {
    return mmap(address, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED : 0), -1,
                0);
}

/* The addresses stay reserved, so that a stale pointer never finds a newer allocation. */
static void release_allocation(void *object) {
    const Allocation *allocation = object;
    reserve(allocation->pages, allocation->pages_size);
    if (allocation->object.kind == DEVICE_MEMORY) {
        allocation->object.owner->bytes_used -= allocation->size;
    }
}

static Allocation *create_allocation(ObjectKind kind, size_t size) {
    const size_t padded_size = round_up(size, ALLOCATION_ALIGNMENT);
    const size_t pages_size = round_up(MARGIN_SIZE + padded_size, PAGES_SIZE_STEP);
    unsigned char *mapping = size > PTRDIFF_MAX ? MAP_FAILED : reserve(NULL, GUARD_SIZE + pages_size + GUARD_SIZE);
    if (mapping == MAP_FAILED) {
        return NULL;
    }
    unsigned char *pages = mapping + GUARD_SIZE;
    if (mprotect(pages, pages_size, PROT_READ | PROT_WRITE) != 0) {
        munmap(mapping, GUARD_SIZE + pages_size + GUARD_SIZE);
        return NULL;
    }
    /* Each synchronisation changes the protection of every page twice. */
    madvise(pages, pages_size, MADV_HUGEPAGE);
    unsigned char *start = pages + pages_size - padded_size;
    fill_margin(start - MARGIN_SIZE, start);
    memset(start, POISON, size);
    fill_margin(start + size, pages + pages_size);
    Allocation *allocation = create_object(kind, sizeof *allocation, release_allocation);
    *allocation = (Allocation){allocation->object, pages, start, pages_size, size};
    return allocation;
}

static Allocation *find_allocation(ObjectKind kind, const void *start, size_t size) {
    FOR_EACH_OBJECT(Allocation, allocation, kind) {
        const uintptr_t offset = (uintptr_t)start - (uintptr_t)allocation->start;
        if (offset <= allocation->size && size <= allocation->size - offset) {
            return allocation;
        }
    }
    return NULL;
}

static const char *allocator_name(ObjectKind kind) {
    return kind == DEVICE_MEMORY ? "cuMemAlloc" : "cuMemHostAlloc";
}

bool is_allocated(ObjectKind kind, const void *start, size_t size) {
    return find_allocation(kind, start, size) != NULL;
}

CudaEnum check_range(ObjectKind kind, const void *start, size_t size, const char *role) {
    if (!is_allocated(kind, start, size)) {
        return REFUSE(CUDA_ERROR_INVALID_VALUE, "%s (%zu bytes at %p) is not inside one live allocation of %s", role,
                      size, start, allocator_name(kind));
    }
    return CUDA_SUCCESS;
}

static void set_reachable(const Allocation *allocation, bool reachable) {
    if (mprotect(allocation->pages, allocation->pages_size, reachable ? PROT_READ | PROT_WRITE : PROT_NONE) != 0) {
        complain("cannot change the protection of device memory: %m");
        abort();
    }
}

void set_device_memory_reachable(bool reachable) {
    FOR_EACH_OBJECT(const Allocation, allocation, DEVICE_MEMORY) {
        set_reachable(allocation, reachable);
    }
}

static bool has_intact_margins(const Allocation *allocation) {
    return margin_is_intact(allocation->start - MARGIN_SIZE, allocation->start) &&
           margin_is_intact(allocation->start + allocation->size, allocation->pages + allocation->pages_size);
}

bool was_overrun(const void *address) {
    const Allocation *allocation = find_allocation(DEVICE_MEMORY, address, 0);
    return allocation && !has_intact_margins(allocation);
}

static size_t total_bytes(void) {
    return (size_t)knob("DOUBLE_MEMORY", 8LL << 30);
}

static size_t free_bytes(void) {
    const size_t total = total_bytes();
    const size_t used = current_context()->bytes_used;
    return total > used ? total - used : 0;
}

static CudaEnum free_allocation(ObjectKind kind, const void *start) {
    if (!start) {
        return CUDA_SUCCESS;
    }
    Allocation *allocation = find_allocation(kind, start, 0);
    if (!allocation || allocation->start != start) {
        return REFUSE(CUDA_ERROR_INVALID_VALUE, "%p is not a live allocation of %s", start, allocator_name(kind));
    }
    destroy_object(&allocation->object);
    return CUDA_SUCCESS;
}

CudaEnum cuMemGetInfo_v2(size_t *available, size_t *total) {
    ENTER_DRIVER(NEEDS_CONTEXT, CUDA_ERROR_UNKNOWN);
    *available = free_bytes();
    *total = total_bytes();
    return CUDA_SUCCESS;
}

CudaEnum cuMemAlloc_v2(CUdeviceptr *address, size_t size) {
    ENTER_DRIVER(NEEDS_NO_CAPTURE, CUDA_ERROR_OUT_OF_MEMORY);
    if (size == 0) {
        return REFUSE(CUDA_ERROR_INVALID_VALUE, "the size is 0");
    }
    const Allocation *allocation = size <= free_bytes() ? create_allocation(DEVICE_MEMORY, size) : NULL;
    if (!allocation) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    current_context()->bytes_used += size;
    set_reachable(allocation, false);
    *address = (uintptr_t)allocation->start;
    return CUDA_SUCCESS;
}

CudaEnum cuMemFree_v2(CUdeviceptr address) {
    ENTER_DRIVER(NEEDS_IDLE_DEVICE, CUDA_ERROR_UNKNOWN);
    return free_allocation(DEVICE_MEMORY, as_pointer(address));
}

CudaEnum cuMemHostAlloc(void **memory, size_t size, unsigned flags) {
    ENTER_DRIVER(NEEDS_NO_CAPTURE, CUDA_ERROR_OUT_OF_MEMORY);
    enum { KNOWN_FLAGS = 7 };
    if (size == 0 || flags > KNOWN_FLAGS) {
        return REFUSE(CUDA_ERROR_INVALID_VALUE, "the size is 0, or the flags are unknown");
    }
    const Allocation *allocation = create_allocation(PINNED_MEMORY, size);
    if (!allocation) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *memory = allocation->start;
    return CUDA_SUCCESS;
}

CudaEnum cuMemFreeHost(void *memory) {
    ENTER_DRIVER(NEEDS_IDLE_DEVICE, CUDA_ERROR_UNKNOWN);
    const Allocation *allocation = find_allocation(PINNED_MEMORY, memory, 0);
    if (allocation && !has_intact_margins(allocation)) {
        return REFUSE(CUDA_ERROR_INVALID_VALUE, "the host wrote outside the allocation at %p", memory);
    }
    return free_allocation(PINNED_MEMORY, memory);
}
