#include "kernels/cuda/compiler.h"

#include "cuda_headers.h"
#include "kernels/cuda/block.h"
#include "kernels/cuda/cache.h"

#include <zlib.h>

/* A module has enough kernels to repay parsing the headers, and few enough that a network compiles on many threads. */
enum { KERNELS_IN_A_MODULE = 8 };

#define LIBC "#include \"kernels/cuda/device/libc.cuh\"\n"
#define HEADERS(X) CUDA_HEADERS(X) X("float.h", LIBC) X("math.h", LIBC) X("stdbool.h", LIBC) X("stdint.h", LIBC)
#define HEADER_NAME(name, text) name,
#define HEADER_TEXT(name, text) text,

static const char *const header_names[] = {HEADERS(HEADER_NAME)};
static const char *const header_texts[] = {HEADERS(HEADER_TEXT)};

typedef struct NvrtcCompiler {
    Gpu *gpu;
    Nvrtc nvrtc;
    Strings options;
    const char *identity; /* everything but the source that affects the cubin, for the cache's key */
    HashMap functions;    /* keyed by a kernel's text */
    VECTOR(CUmodule) modules;
} NvrtcCompiler;

typedef struct KernelModule {
    const NvrtcCompiler *compiler;
    KernelSource *const *kernels;
    int count;
    const char *source;
    const char *key;
    Bytes cubin;
    nvrtcProgram program; /* NULL if the cubin came from the cache */
    CudaEnum status;
} KernelModule;

static void check_nvrtc(const NvrtcCompiler *c, CudaEnum status, const char *function) {
    if (status != NV_NVRTC_SUCCESS) {
        gpu_fail(c->gpu, false, function, c->nvrtc.nvrtcGetErrorString(status));
    }
}

#define NVRTC(c, function, ...) check_nvrtc(c, (c)->nvrtc.function(__VA_ARGS__), #function)

static void unload_modules(void *resource) {
    const NvrtcCompiler *c = resource;
    gpu_settle(c->gpu);
    for (int i = 0; i < c->modules.count; i++) {
        RELEASE(c->gpu, cuModuleUnload, c->modules.items[i]);
    }
}

void gpu_open_compiler(Gpu *gpu) {
    Arena *arena = gpu->device.arena;
    NvrtcCompiler *c = gpu->compiler =
        CLONE(arena, NvrtcCompiler, (&(NvrtcCompiler){gpu, open_nvrtc(arena, gpu->driver_major)}));
    int major = 0;
    int minor = 0;
    NVRTC(c, nvrtcVersion, &major, &minor);
    PUSH(arena, &c->options, formatted(arena, "--gpu-architecture=sm_%d", gpu->architecture));
    PUSH(arena, &c->options, "--std=c++20");
    PUSH(arena, &c->options, "-default-device");
    PUSH(arena, &c->options, "--fmad=false"); /* with FMAs, a value's bits would depend on what it is fused with */
    if (major > 12 || minor >= 4) {
        PUSH(arena, &c->options, "-minimal");
    }
    if (major > 12 || minor >= 9) {
        PUSH(arena, &c->options, "--no-cache"); /* NVRTC's own cache would duplicate ours */
    }
    Text identity = {.arena = arena};
    text_print(&identity, "NVRTC %d.%d, %s, headers", major, minor, joined(arena, &c->options, c->options.count));
    for (int i = 0; i < LENGTH(header_texts); i++) {
        text_print(&identity, " %08lx", crc32_z(0, (const uint8_t *)header_texts[i], strlen(header_texts[i])));
    }
    c->identity = text_string(&identity);
    arena_defer(arena, unload_modules, c);
}

static const char *kernel_name(Arena *arena, const KernelModule *module, int index) {
    return formatted(arena, "%s_%d", module->kernels[index]->label, index);
}

static void destroy_program(void *resource) {
    KernelModule *module = resource;
    const NvrtcCompiler *c = module->compiler;
    gpu_check_release(c->gpu, c->nvrtc.nvrtcDestroyProgram(&module->program), "nvrtcDestroyProgram");
}

static void begin_module(Arena *arena, KernelModule *module) {
    const NvrtcCompiler *c = module->compiler;
    Text source = {.arena = arena};
    for (int i = 0; i < module->count; i++) {
        text_print(&source, "%s", module->kernels[i]->includes);
    }
    for (int i = 0; i < module->count; i++) {
        text_print(&source, "\nextern \"C\" __global__ void __launch_bounds__(%d) %s%s", BLOCK_THREADS,
                   kernel_name(arena, module, i), module->kernels[i]->text);
    }
    module->source = text_string(&source);
    module->key = formatted(arena, "%s\n%s", c->identity, module->source);
    module->cubin = cache_find(arena, module->key);
    if (module->cubin.size == 0) {
        NVRTC(c, nvrtcCreateProgram, &module->program, module->source, "kernels.cu", LENGTH(header_names), header_texts,
              header_names);
        arena_defer(arena, destroy_program, module);
    }
}

static void compile_module(const void *job, int64_t task, int thread) {
    KernelModule *module = (KernelModule *)job + task;
    const NvrtcCompiler *c = module->compiler;
    if (module->program) {
        module->status = c->nvrtc.nvrtcCompileProgram(module->program, c->options.count, c->options.items);
    }
}

static Bytes compiled_cubin(Arena *arena, const KernelModule *module) {
    const NvrtcCompiler *c = module->compiler;
    size_t size = 0;
    if (module->status != NV_NVRTC_SUCCESS) {
        NVRTC(c, nvrtcGetProgramLogSize, module->program, &size);
        char *log = arena_array(arena, size + 1, 1);
        NVRTC(c, nvrtcGetProgramLog, module->program, log);
        gpu_fail(c->gpu, false, "nvrtcCompileProgram",
                 formatted(arena, "%s %s", c->nvrtc.nvrtcGetErrorString(module->status), log));
    }
    NVRTC(c, nvrtcGetCUBINSize, module->program, &size);
    char *cubin = arena_array(arena, size, 1);
    NVRTC(c, nvrtcGetCUBIN, module->program, cubin);
    return (Bytes){(uint8_t *)cubin, size};
}

static void load_module(Arena *arena, NvrtcCompiler *c, KernelModule *module) {
    Arena *lasting = c->gpu->device.arena;
    if (module->program) {
        module->cubin = compiled_cubin(arena, module);
        cache_store(arena, module->key, module->cubin);
    }
    CUmodule loaded = NULL;
    DRIVE(c->gpu, cuModuleLoadData, &loaded, module->cubin.data);
    PUSH(lasting, &c->modules, loaded);
    for (int i = 0; i < module->count; i++) {
        CUfunction function = NULL;
        DRIVE(c->gpu, cuModuleGetFunction, &function, loaded, kernel_name(arena, module, i));
        hash_map_put(lasting, &c->functions, formatted(lasting, "%s", module->kernels[i]->text), function);
    }
}

void compile_kernels(Arena *arena, Gpu *gpu, KernelSource *const *kernels, int count) {
    NvrtcCompiler *c = gpu->compiler;
    Arena *scratch = arena_child(arena);
    VECTOR(KernelSource *) fresh = {0};
    HashMap seen = {0};
    for (int i = 0; i < count; i++) {
        if (!hash_map_get(&c->functions, kernels[i]->text) && !hash_map_get(&seen, kernels[i]->text)) {
            hash_map_put(scratch, &seen, kernels[i]->text, kernels[i]);
            PUSH(scratch, &fresh, kernels[i]);
        }
    }
    const int module_count = (int)ceil_div(fresh.count, KERNELS_IN_A_MODULE);
    KernelModule *modules = NEW_ARRAY(scratch, KernelModule, module_count);
    for (int i = 0; i < module_count; i++) {
        const int first = i * KERNELS_IN_A_MODULE;
        modules[i] = (KernelModule){c, fresh.items + first, (int)min_i64(fresh.count - first, KERNELS_IN_A_MODULE)};
        begin_module(scratch, &modules[i]);
    }
    pool_run(gpu->pool, module_count, compile_module, modules);
    for (int i = 0; i < module_count; i++) {
        load_module(scratch, c, &modules[i]);
    }
    for (int i = 0; i < count; i++) {
        kernels[i]->function = hash_map_get(&c->functions, kernels[i]->text);
    }
    arena_free(scratch);
}
