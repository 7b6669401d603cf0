#include "kernels/cuda/compiler.h"

#include "cuda_headers.h"
#include "kernels/cuda/block.h"
#include "kernels/cuda/cache.h"
#include "kernels/cuda/toolkit.h"

#include <zlib.h>

/* A module has enough kernels to repay parsing the headers, and few enough that a network compiles on many threads. */
enum { KERNELS_IN_A_MODULE = 8 };

/* Pruning reads the whole folder. */
enum { MODULES_BETWEEN_PRUNINGS = 256 };

#define LIBC "#include \"kernels/cuda/device/libc.cuh\"\n"
#define HEADERS(X) CUDA_HEADERS(X) X("float.h", LIBC) X("math.h", LIBC) X("stdbool.h", LIBC) X("stdint.h", LIBC)
#define HEADER_NAME(name, text) name,
#define HEADER_TEXT(name, text) text,

static const char *const header_names[] = {HEADERS(HEADER_NAME)};
static const char *const header_texts[] = {HEADERS(HEADER_TEXT)};

typedef struct NvrtcCompiler {
    Gpu *gpu;
    Toolkit toolkit;
    Strings options;
    const char *identity; /* everything but the source that affects the code, for the cache's key */
    HashMap functions;    /* keyed by a kernel's text */
    HashMap modules_by_key;
    VECTOR(CUmodule) modules;
    int next_pruning; /* The cache is pruned again once there are this many modules. */
} NvrtcCompiler;

typedef struct KernelModule {
    const NvrtcCompiler *compiler;
    KernelSource *const *kernels;
    int count;
    const char *source;
    const char *key;
    nvrtcProgram program;
    CudaEnum status;
} KernelModule;

static void unload_modules(void *resource) {
    const NvrtcCompiler *c = resource;
    gpu_settle(c->gpu);
    for (int i = 0; i < c->modules.count; i++) {
        RELEASE(c->gpu, cuModuleUnload, c->modules.items[i]);
    }
}

void gpu_open_compiler(Gpu *gpu) {
    Arena *arena = gpu->device.arena;
    NvrtcCompiler *c = gpu->compiler = CLONE(arena, NvrtcCompiler, (&(NvrtcCompiler){gpu, choose_toolkit(gpu)}));
    gpu->toolkit_major = c->toolkit.major;
    int major = 0;
    int minor = 0;
    NVRTC(c->gpu, c->toolkit.nvrtc, nvrtcVersion, &major, &minor);
    PUSH(
        arena, &c->options,
        formatted(arena, "--gpu-architecture=%s_%d", c->toolkit.gives_ptx ? "compute" : "sm", c->toolkit.architecture));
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
    gpu_check_release(c->gpu, c->toolkit.nvrtc->nvrtcDestroyProgram(&module->program), "nvrtcDestroyProgram");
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
    NVRTC(c->gpu, c->toolkit.nvrtc, nvrtcCreateProgram, &module->program, module->source, "kernels.cu",
          LENGTH(header_names), header_texts, header_names);
    arena_defer(arena, destroy_program, module);
}

static void compile_module(const void *job, int64_t task, int thread) {
    KernelModule *module = (KernelModule *)job + task;
    const NvrtcCompiler *c = module->compiler;
    module->status = c->toolkit.nvrtc->nvrtcCompileProgram(module->program, c->options.count, c->options.items);
}

static Bytes compiled_code(Arena *arena, const KernelModule *module) {
    const NvrtcCompiler *c = module->compiler;
    const Nvrtc *nvrtc = c->toolkit.nvrtc;
    size_t size = 0;
    if (module->status != NV_NVRTC_SUCCESS) {
        NVRTC(c->gpu, nvrtc, nvrtcGetProgramLogSize, module->program, &size);
        char *log = arena_array(arena, size + 1, 1);
        NVRTC(c->gpu, nvrtc, nvrtcGetProgramLog, module->program, log);
        gpu_fail(c->gpu, false, "nvrtcCompileProgram",
                 formatted(arena, "%s %s", nvrtc->nvrtcGetErrorString(module->status), log));
    }
    c->toolkit.gives_ptx ? NVRTC(c->gpu, nvrtc, nvrtcGetPTXSize, module->program, &size)
                         : NVRTC(c->gpu, nvrtc, nvrtcGetCUBINSize, module->program, &size);
    char *code = arena_array(arena, size, 1);
    c->toolkit.gives_ptx ? NVRTC(c->gpu, nvrtc, nvrtcGetPTX, module->program, code)
                         : NVRTC(c->gpu, nvrtc, nvrtcGetCUBIN, module->program, code);
    return (Bytes){(uint8_t *)code, size};
}

static CUmodule load_module(NvrtcCompiler *c, const char *key, Bytes code) {
    Arena *lasting = c->gpu->device.arena;
    CUmodule loaded = NULL;
    DRIVE(c->gpu, cuModuleLoadData, &loaded, code.data);
    PUSH(lasting, &c->modules, loaded);
    hash_map_put(lasting, &c->modules_by_key, formatted(lasting, "%s", key), loaded);
    return loaded;
}

static void load_function(NvrtcCompiler *c, const KernelSource *kernel, CUmodule module, const char *name) {
    Arena *lasting = c->gpu->device.arena;
    CUfunction function = NULL;
    DRIVE(c->gpu, cuModuleGetFunction, &function, module, name);
    hash_map_put(lasting, &c->functions, formatted(lasting, "%s", kernel->text), function);
}

/* Each kernel has an entry of its own, so that it is found whatever it was compiled together with. The entry holds two
 * strings: the kernel's name, and the key of its module. */
static const char *kernel_key(Arena *arena, const NvrtcCompiler *c, const KernelSource *kernel) {
    return formatted(arena, "%s\nthe module of %s", c->identity, kernel->text);
}

static void store_and_load(Arena *arena, NvrtcCompiler *c, const KernelModule *module) {
    const Bytes code = compiled_code(arena, module);
    cache_store(arena, module->key, code);
    CUmodule loaded = load_module(c, module->key, code);
    for (int i = 0; i < module->count; i++) {
        const char *name = kernel_name(arena, module, i);
        Text entry = {.arena = arena};
        text_append(&entry, name, strlen(name) + 1);
        text_append(&entry, module->key, strlen(module->key) + 1);
        cache_store(arena, kernel_key(arena, c, module->kernels[i]), (Bytes){(uint8_t *)entry.data, entry.size});
        load_function(c, module->kernels[i], loaded, name);
    }
}

static bool loads_from_cache(Arena *arena, NvrtcCompiler *c, const KernelSource *kernel) {
    const char *name = (const char *)cache_find(arena, kernel_key(arena, c, kernel)).data;
    if (!name) {
        return false;
    }
    const char *key = name + strlen(name) + 1;
    CUmodule module = hash_map_get(&c->modules_by_key, key);
    const Bytes code = module ? (Bytes){0} : cache_find(arena, key);
    module = code.size > 0 ? load_module(c, key, code) : module;
    if (module) {
        load_function(c, kernel, module, name);
    }
    return module != NULL;
}

static void compile_afresh(Arena *arena, NvrtcCompiler *c, KernelSource *const *kernels, int count) {
    const int module_count = (int)ceil_div(count, KERNELS_IN_A_MODULE);
    KernelModule *modules = NEW_ARRAY(arena, KernelModule, module_count);
    for (int i = 0; i < module_count; i++) {
        const int first = i * KERNELS_IN_A_MODULE;
        modules[i] = (KernelModule){c, kernels + first, (int)min_i64(count - first, KERNELS_IN_A_MODULE)};
        begin_module(arena, &modules[i]);
    }
    pool_run(c->gpu->pool, module_count, compile_module, modules);
    if (c->modules.count >= c->next_pruning) {
        cache_prune(arena);
        c->next_pruning = c->modules.count + MODULES_BETWEEN_PRUNINGS;
    }
    for (int i = 0; i < module_count; i++) {
        store_and_load(arena, c, &modules[i]);
    }
}

void compile_kernels(Arena *arena, Gpu *gpu, KernelSource *const *kernels, int count) {
    NvrtcCompiler *c = gpu->compiler;
    Arena *scratch = arena_child(arena);
    VECTOR(KernelSource *) fresh = {0};
    HashMap seen = {0};
    for (int i = 0; i < count; i++) {
        if (!hash_map_get(&c->functions, kernels[i]->text) && !hash_map_get(&seen, kernels[i]->text) &&
            !loads_from_cache(scratch, c, kernels[i])) {
            hash_map_put(scratch, &seen, kernels[i]->text, kernels[i]);
            PUSH(scratch, &fresh, kernels[i]);
        }
    }
    if (fresh.count > 0) {
        compile_afresh(scratch, c, fresh.items, fresh.count);
    }
    for (int i = 0; i < count; i++) {
        kernels[i]->function = hash_map_get(&c->functions, kernels[i]->text);
    }
    arena_free(scratch);
}
