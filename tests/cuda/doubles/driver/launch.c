/* A kernel's launch, as work on a stream. */
#include "tests/cuda/doubles/driver/faults.h"
#include "tests/cuda/doubles/driver/memory.h"
#include "tests/cuda/doubles/driver/stream.h"

#include <string.h>

typedef struct {
    Work work;
    const struct CUfunc_st *function;
    unsigned blocks, threads;
    KernelArgument arguments[MAX_PARAMETER_BYTES / sizeof(KernelArgument)]; /* cut short when queued */
} Launch;

/* The host's own memory would work here, and fault on the hardware. */
static bool device_may_hold(const void *pointer) {
    return !pointer || is_allocated(DEVICE_MEMORY, pointer, 0) || is_allocated(PINNED_MEMORY, pointer, 0);
}

static CudaEnum check_launch(const Work *work) {
    const Launch *launch = (const Launch *)work;
    RETURN_IF_FAILED(check_handle(launch->function, FUNCTION));
    const char *parameters = launch->function->entry->parameters;
    for (int i = 0; parameters[i]; i++) {
        if (parameters[i] == 'p' && !device_may_hold(as_pointer(launch->arguments[i]))) {
            return REFUSE(CUDA_ERROR_ILLEGAL_ADDRESS, "kernel %s: argument %d (%#llx) points into no live allocation",
                          launch->function->name, i, launch->arguments[i]);
        }
    }
    return CUDA_SUCCESS;
}

static void run_launch(const Work *work) {
    const Launch *launch = (const Launch *)work;
    blame_faults_on(launch->function);
    run_grid(launch->function, launch->blocks, launch->threads, launch->arguments);
    blame_faults_on(NULL);
    for (int i = 0; launch->function->entry->parameters[i]; i++) {
        if (was_overrun(as_pointer(launch->arguments[i]))) {
            raise_fault(CUDA_ERROR_ILLEGAL_ADDRESS, "kernel %s wrote outside the allocation of argument %d",
                        launch->function->name, i);
        }
    }
}

static CudaEnum check_size(const struct CUfunc_st *function, unsigned blocks, unsigned threads) {
    if (blocks < 1 || blocks > INT32_MAX) {
        return REFUSE(CUDA_ERROR_INVALID_VALUE, "kernel %s: a grid of %u blocks", function->name, blocks);
    }
    const unsigned bounds = function->entry->launch_bounds;
    const unsigned most_threads = bounds < MAX_BLOCK_THREADS ? bounds : MAX_BLOCK_THREADS;
    if (threads < 1 || threads > most_threads) {
        return REFUSE(CUDA_ERROR_INVALID_VALUE, "kernel %s: a block of %u threads, where it may have 1 to %u",
                      function->name, threads, most_threads);
    }
    return CUDA_SUCCESS;
}

CudaEnum cuLaunchKernel(CUfunction function, unsigned blocks, unsigned blocks_y, unsigned blocks_z, unsigned threads,
                        unsigned threads_y, unsigned threads_z, unsigned dynamic_shared_bytes, CUstream stream,
                        void **arguments, void **extra) {
    ENTER_DRIVER(NEEDS_CONTEXT, CUDA_ERROR_LAUNCH_FAILED);
    RETURN_IF_FAILED(check_handle(function, FUNCTION));
    RETURN_IF_FAILED(check_size(function, blocks, threads));
    if (blocks_y != 1 || blocks_z != 1 || threads_y != 1 || threads_z != 1 || dynamic_shared_bytes != 0 || extra) {
        return REFUSE(CUDA_ERROR_NOT_SUPPORTED, "more dimensions, dynamic shared memory and `extra` are not modelled");
    }
    const size_t count = strlen(function->entry->parameters);
    const size_t size = offsetof(Launch, arguments) + count * sizeof(KernelArgument);
    Launch launch = {{size, check_launch, run_launch}, function, blocks, threads};
    for (size_t i = 0; i < count; i++) {
        if (!arguments || !arguments[i]) {
            return REFUSE(CUDA_ERROR_INVALID_VALUE, "kernel %s: argument %zu is missing", function->name, i);
        }
        memcpy(&launch.arguments[i], arguments[i], sizeof(KernelArgument));
    }
    return submit(stream, &launch.work);
}
