#include "base/system.h"

#include "base/cgroup.h"
#include "base/limits.h"
#include "base/macros.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

int system_cores(void) {
    cpu_set_t mask;
    const int64_t cores = sched_getaffinity(0, sizeof mask, &mask) ? sysconf(_SC_NPROCESSORS_ONLN) : CPU_COUNT(&mask);
    return (int)clamp(min_i64(cores, cgroup_cores("")), 1, MAX_THREADS);
}

static int64_t resource_limit(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur < INT64_MAX ? (int64_t)limit.rlim_cur : INT64_MAX;
}

int64_t system_address_limit(void) {
    return min_i64(resource_limit(RLIMIT_AS), resource_limit(RLIMIT_DATA));
}

int64_t system_memory(void) {
    const int64_t installed = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    return min_i64(installed, min_i64(cgroup_memory(""), system_address_limit()));
}

int64_t system_cache_bytes(void) {
    return clamp(sysconf(_SC_LEVEL2_CACHE_SIZE), 512 << 10, 2 << 20);
}

void *system_allocate(size_t size) {
    if (size < HUGE_PAGE) {
        return calloc(1, size ? size : 1);
    }
    /* Only aligned ranges become huge pages, so this maps extra memory and trims both ends. */
    size = (size_t)round_up((int64_t)size, sysconf(_SC_PAGESIZE));
    char *mapped = mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) {
        return NULL;
    }
    const size_t head = -(uintptr_t)mapped % HUGE_PAGE;
    if (head) {
        munmap(mapped, head);
    }
    munmap(mapped + head + size, HUGE_PAGE - head);
    madvise(mapped + head, size, MADV_HUGEPAGE);
    return mapped + head;
}

void system_release(void *memory, size_t size) {
    if (size < HUGE_PAGE) {
        free(memory);
    } else {
        munmap(memory, size);
    }
}

double system_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
