/* A call that computes, as work on its handle's stream. */
#ifndef GTAPE_TESTS_CUDA_DOUBLES_LIBRARY_ROUTINE_H
#define GTAPE_TESTS_CUDA_DOUBLES_LIBRARY_ROUTINE_H

#include "tests/cuda/doubles/driver/queue.h"
#include "tests/cuda/doubles/library/handle.h"

enum { MAX_REGIONS = 8, WORKSPACE_ALIGNMENT = 16 };

typedef enum { IS_READ, IS_WRITTEN, IS_SCRATCH } Access;

/* Device memory that a routine uses. Only regions that are merely read may overlap. */
typedef struct {
    const char *name;
    Access access;
    const void *start;
    size_t size, alignment;
} Region;

/* The first member of a call's arguments, which `compute` is given. */
typedef struct {
    Work work;
    void (*compute)(const void *arguments);
    const Handle *handle;
    Region regions[MAX_REGIONS];
    int region_count;
} Routine;

void add_region(Routine *routine, Region region);
void add_workspace(Routine *routine, const void *start, size_t size);

/* What to ask for. It varies with the problem, so that a size kept from another one is sometimes too small. */
size_t workspace_size_for(int64_t elements);

CudaEnum check_workspace_size(size_t size, size_t needed);
CudaEnum check_host_memory(const void *start, const char *name);

/* `size` is that of the arguments which the routine begins. */
CudaEnum submit_routine(const Handle *handle, Routine *routine, size_t size);

#endif
