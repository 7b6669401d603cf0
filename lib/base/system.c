#include "base/system.h"

#include "base/limits.h"
#include "base/macros.h"

#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { LINE = 1024 };

typedef int64_t (*LimitReader)(const char *folder);

/* The first two numbers of a cgroup's file; 0 for one that is missing or "max". */
static void read_numbers(const char *folder, const char *name, int64_t numbers[2]) {
    char text[2 * LINE];
    snprintf(text, sizeof text, "%s/%s", folder, name);
    numbers[0] = numbers[1] = 0;
    FILE *file = fopen(text, "re");
    if (!file) {
        return;
    }
    if (fgets(text, sizeof text, file)) {
        char *rest = NULL;
        numbers[0] = strtoll(text, &rest, 10);
        numbers[1] = strtoll(rest, NULL, 10);
    }
    fclose(file);
}

static int64_t core_limit(const char *folder) {
    int64_t quota[2];
    read_numbers(folder, "cpu.max", quota);
    return quota[0] > 0 && quota[1] > 0 ? ceil_div(quota[0], quota[1]) : INT64_MAX;
}

static int64_t memory_limit(const char *folder) {
    int64_t bytes[2];
    read_numbers(folder, "memory.max", bytes);
    return bytes[0] > 0 ? bytes[0] : INT64_MAX;
}

/* The tightest limit on this process's cgroup (version 2) and its ancestors. */
static int64_t cgroup_limit(LimitReader read_limit) {
    static const char root[] = "/sys/fs/cgroup";
    char line[LINE] = "";
    bool found = false;
    FILE *file = fopen("/proc/self/cgroup", "re");
    if (file) {
        while (!found && fgets(line, sizeof line, file)) {
            found = strncmp(line, "0::", 3) == 0;
        }
        fclose(file);
    }
    char folder[sizeof root + LINE];
    line[strcspn(line, "\n")] = '\0';
    snprintf(folder, sizeof folder, "%s%s", root, found ? line + 3 : "");
    int64_t limit = read_limit(folder);
    while (strlen(folder) >= sizeof root) {
        *strrchr(folder, '/') = '\0';
        limit = least(limit, read_limit(folder));
    }
    return limit;
}

int system_cores(void) {
    cpu_set_t mask;
    const int64_t cores = sched_getaffinity(0, sizeof mask, &mask) ? sysconf(_SC_NPROCESSORS_ONLN) : CPU_COUNT(&mask);
    return (int)clamp(least(cores, cgroup_limit(core_limit)), 1, MAX_THREADS);
}

static int64_t resource_limit(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur < INT64_MAX ? (int64_t)limit.rlim_cur : INT64_MAX;
}

int64_t system_address_limit(void) {
    return least(resource_limit(RLIMIT_AS), resource_limit(RLIMIT_DATA));
}

int64_t system_memory(void) {
    const int64_t installed = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    return least(installed, least(cgroup_limit(memory_limit), system_address_limit()));
}

int64_t system_cache_bytes(void) {
    return clamp(sysconf(_SC_LEVEL2_CACHE_SIZE), 512 << 10, 2 << 20);
}

void *system_allocate(size_t size) {
    if (size < HUGE_PAGE) {
        return calloc(1, size ? size : 1);
    }
    /* Only aligned stretches become huge pages, so map more and trim. */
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
