/* Shows a program to NVIDIA's own compiler, which needs no GPU. */
#include "tests/cuda/doubles/nvrtc/program.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define DECLARE_POINTER(symbol, result, parameters) result(*symbol) parameters;
typedef struct {
    NVRTC_FUNCTIONS(DECLARE_POINTER)
} Nvrtc;

/* NVRTC opens this by name alone, which finds it only if it is loaded or on the search path. */
static void preload_builtins(const Nvrtc *real, const char *path) {
    int major = 0;
    int minor = 0;
    real->nvrtcVersion(&major, &minor);
    const int folder_length = (int)(strrchr(path, '/') - path);
    char *builtins = formatted("%.*s/libnvrtc-builtins.so.%d.%d", folder_length, path, major, minor);
    dlopen(builtins, RTLD_NOW | RTLD_LOCAL);
    free(builtins);
}

/* The two libraries share a soname and every symbol. A path and RTLD_LOCAL keep them apart, and since the double was
 * loaded first and is never unloaded, the soname goes on meaning the double. */
static bool open_real(Program *program, const char *path, Nvrtc *real) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        log_failure(program, "DOUBLE_REAL_NVRTC: %s", dlerror());
        return false;
    }
    bool is_complete = true;
#define LOOK_UP(symbol, result, parameters) is_complete &= (real->symbol = dlsym(library, #symbol)) != NULL;
    NVRTC_FUNCTIONS(LOOK_UP)
    if (!is_complete || real->nvrtcVersion == nvrtcVersion || !strchr(path, '/')) {
        log_failure(program, "DOUBLE_REAL_NVRTC: %s is not the path of NVIDIA's library", path);
        return false;
    }
    preload_builtins(real, path);
    return true;
}

static bool compiles_silently(const Nvrtc *real, Program *program, const Options *options, const char *architecture) {
    nvrtcProgram handle;
    CudaEnum status =
        real->nvrtcCreateProgram(&handle, program->source, program->name, program->header_count,
                                 (const char *const *)program->headers, (const char *const *)program->header_names);
    if (status) {
        return log_failure(program, "the real NVRTC: %s", real->nvrtcGetErrorString(status));
    }
    const char **items = allocate((options->count + 1) * sizeof *items);
    memcpy(items, options->items, options->count * sizeof *items);
    items[options->architecture_index] = architecture;
    /* For its cache NVRTC would open libcuda.so.1, find the double, and crash for want of a private table. */
    items[options->count] = "--no-cache";
    status = real->nvrtcCompileProgram(handle, options->count + 1, items);
    size_t log_size = 0;
    real->nvrtcGetProgramLogSize(handle, &log_size);
    char *log = allocate(log_size + 1);
    real->nvrtcGetProgramLog(handle, log);
    real->nvrtcDestroyProgram(&handle);
    const bool is_silent = !status && !strcasestr(log, "warning");
    if (!is_silent) {
        log_failure(program, "the real NVRTC, with %s:\n%s", architecture, log);
    }
    free(log);
    free(items);
    return is_silent;
}

bool real_nvrtc_accepts(Program *program, const Options *options, const char *path) {
    Nvrtc real = {0};
    return open_real(program, path, &real) && compiles_silently(&real, program, options, "--gpu-architecture=sm_80") &&
           compiles_silently(&real, program, options, "--gpu-architecture=sm_90");
}
