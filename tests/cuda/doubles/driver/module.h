/* Loaded modules and their kernels. */
#ifndef GTAPE_TESTS_CUDA_DOUBLES_DRIVER_MODULE_H
#define GTAPE_TESTS_CUDA_DOUBLES_DRIVER_MODULE_H

#include "tests/cuda/doubles/cubin.h"
#include "tests/cuda/doubles/driver/context.h"
#include "tests/cuda/doubles/module_abi.h"

struct CUmod_st {
    Object object;
    void *library;
    char *base;
    SharedArray *arrays; /* those of one kernel are adjacent */
    size_t array_count;
};

struct CUfunc_st {
    Object object;
    CUmodule module;
    char *name;
    const KernelEntry *entry;
    const SharedArray *arrays;
    size_t array_count;
};

/* Runs every thread of a launch, under catch_faults. */
void run_grid(const struct CUfunc_st *function, unsigned blocks, unsigned threads, const KernelArgument *arguments);

#endif
