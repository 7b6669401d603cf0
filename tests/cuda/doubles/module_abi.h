/* What a compiled module and the driver double know of each other. The kernels' prelude includes this too, so it
 * includes nothing. */
#ifndef GTAPE_TESTS_CUDA_DOUBLES_MODULE_ABI_H
#define GTAPE_TESTS_CUDA_DOUBLES_MODULE_ABI_H

enum { MAX_BLOCK_THREADS = 1024, MAX_PARAMETER_BYTES = 4096, MAX_SHARED_BYTES = 48 * 1024 };

typedef unsigned long long KernelArgument;
typedef enum { KERNEL_FAULT_MISALIGNED, KERNEL_FAULT_OUT_OF_BOUNDS } KernelFault;

/* One for each module. The driver fills it in. */
typedef struct {
    unsigned thread, block, threads, blocks;
    void (*barrier)(int line);
    void (*fault)(KernelFault fault, const char *file, unsigned line);
} KernelState;

/* A module exports one for each kernel, named ENTRY_PREFIX and then the kernel's name. */
typedef struct {
    void (*run_thread)(const KernelArgument *arguments);
    KernelState *state;
    unsigned launch_bounds;
    /* A letter for each parameter: 'p' for a pointer, 'i' for an integer. */
    const char *parameters;
} KernelEntry;

#define ENTRY_PREFIX "double_entry_"

#endif
