#include "kernels/cuda/libraries.h"

#include "base/shared_library.h"
#include "base/text.h"

#include <dlfcn.h>
#include <stdlib.h>

typedef struct NvidiaLibrary {
    Arena *arena;
    const char *name;
    void *handle;
} NvidiaLibrary;

static void *find_symbol(const NvidiaLibrary *library, const char *symbol) {
    void *function = dlsym(library->handle, symbol);
    if (!function) {
        fail_as(library->arena, FAILURE_OF_DEVICE, "%s has no %s; gtape needs CUDA %d or later", library->name, symbol,
                OLDEST_CUDA);
    }
    return function;
}

#define FIND_SYMBOL(symbol, Result, parameters) .symbol = (Result(*) parameters)find_symbol(&library, #symbol),

Driver open_driver(Arena *arena) {
    const NvidiaLibrary library = {arena, "libcuda.so.1", shared_library_open("libcuda.so.1")};
    if (!library.handle) {
        fail_as(arena, FAILURE_OF_DEVICE, "NVIDIA's driver is not installed (%s)", dlerror());
    }
    return (Driver){DRIVER_FUNCTIONS(FIND_SYMBOL)};
}

/* Returns the newest of some versions of a library, with no handle if there is none. For each it tries the system's
 * library path first, and then the toolkit's own folder. */
static NvidiaLibrary find_library(Arena *arena, const char *stem, int oldest, int newest) {
    const char *home = getenv("CUDA_HOME");
    const char *const folders[] = {"", formatted(arena, "%s/lib64/", home && *home ? home : "/usr/local/cuda")};
    NvidiaLibrary library = {arena};
    for (int version = newest; version >= oldest && !library.handle; version--) {
        library.name = formatted(arena, "%s.so.%d", stem, version);
        for (int i = 0; i < LENGTH(folders) && !library.handle; i++) {
            library.handle = shared_library_open(formatted(arena, "%s%s", folders[i], library.name));
        }
    }
    return library;
}

void fail_for_toolkit(Arena *arena, const char *stem, int newest) {
    Strings tried = {0};
    for (int major = newest; major >= OLDEST_CUDA; major--) {
        PUSH(arena, &tried, formatted(arena, "%s.so.%d", stem, major));
    }
    fail_as(arena, FAILURE_OF_DEVICE,
            "none of %s can be opened; install a CUDA toolkit no newer than %d, or set CUDA_HOME",
            joined(arena, &tried, tried.count), newest);
}

Cublas open_cublas(Arena *arena, int newest) {
    const NvidiaLibrary library = find_library(arena, "libcublas", OLDEST_CUDA, newest);
    if (!library.handle) {
        fail_for_toolkit(arena, "libcublas", newest);
    }
    return (Cublas){CUBLAS_FUNCTIONS(FIND_SYMBOL)};
}

#define FUNCTIONS_IF_FOUND(Table, FUNCTIONS) \
    (library.handle ? CLONE(arena, Table, (&(Table){FUNCTIONS(FIND_SYMBOL)})) : NULL)

const Nvrtc *open_nvrtc(Arena *arena, int major) {
    const NvidiaLibrary library = find_library(arena, "libnvrtc", major, major);
    return FUNCTIONS_IF_FOUND(Nvrtc, NVRTC_FUNCTIONS);
}

const Cudnn *open_cudnn(Arena *arena) {
    enum { CUDNN_MAJOR = 9 };
    const NvidiaLibrary library = find_library(arena, "libcudnn", CUDNN_MAJOR, CUDNN_MAJOR);
    return FUNCTIONS_IF_FOUND(Cudnn, CUDNN_FUNCTIONS);
}

/* The versions of cuFFT and cuSOLVER are one behind their toolkit's. */
const Cufft *open_cufft(Arena *arena, int newest) {
    const NvidiaLibrary library = find_library(arena, "libcufft", OLDEST_CUDA - 1, newest - 1);
    return FUNCTIONS_IF_FOUND(Cufft, CUFFT_FUNCTIONS);
}

const Cusolver *open_cusolver(Arena *arena, int newest) {
    const NvidiaLibrary library = find_library(arena, "libcusolver", OLDEST_CUDA - 1, newest - 1);
    return FUNCTIONS_IF_FOUND(Cusolver, CUSOLVER_FUNCTIONS);
}
