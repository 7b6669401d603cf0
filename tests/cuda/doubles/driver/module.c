#include "tests/cuda/doubles/driver/module.h"

#include "tests/cuda/doubles/driver/memory.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static CudaEnum check_target(const CubinHeader *header) {
    const bool is_ptx = header->ptx_toolkit != 0;
    const int card = card_architecture();
    if (is_ptx ? header->architecture > card : header->architecture != card) {
        return REFUSE(is_ptx ? CUDA_ERROR_INVALID_PTX : CUDA_ERROR_NO_BINARY_FOR_GPU,
                      "the %s is for sm_%d, and the device is sm_%d", is_ptx ? "PTX" : "cubin", header->architecture,
                      card);
    }
    if (header->ptx_toolkit > driver_version() / 1000) {
        return REFUSE(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "the PTX of CUDA %d is newer than the driver",
                      header->ptx_toolkit);
    }
    return CUDA_SUCCESS;
}

static CudaEnum read_header(const char *image, CubinHeader *header) {
    if (!image || strncmp(image, CUBIN_MAGIC, sizeof CUBIN_MAGIC) != 0) {
        return REFUSE(CUDA_ERROR_INVALID_IMAGE, "the image is no cubin of the NVRTC double");
    }
    memcpy(header, image, sizeof *header);
    if (cubin_checksum(image + sizeof *header, cubin_body_size(header)) != header->checksum) {
        return REFUSE(CUDA_ERROR_INVALID_IMAGE, "the cubin is damaged");
    }
    return check_target(header);
}

/* dlopen knows a library by its path, so a path under /proc/self/fd would tie up a descriptor for each module. */
static void *open_library(const char *object, size_t size) {
    char *path = formatted("%s/cuda-double-XXXXXX", temporary_folder());
    const int file = mkstemp(path);
    const bool is_written = file >= 0 && write(file, object, size) == (ssize_t)size;
    void *library = is_written ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    if (!library) {
        complain("cannot load %s: %s", path, is_written ? dlerror() : "it cannot be written");
    }
    if (file >= 0) {
        close(file);
        unlink(path);
    }
    free(path);
    return library;
}

static void release_module(void *object) {
    CUmodule module = object;
    dlclose(module->library);
    free(module->arrays);
}

static void release_function(void *object) {
    free(((CUfunction)object)->name);
}

CudaEnum cuModuleLoadData(CUmodule *result, const void *image) {
    ENTER_DRIVER(NEEDS_NO_CAPTURE, CUDA_ERROR_INVALID_IMAGE);
    CubinHeader header;
    RETURN_IF_FAILED(read_header(image, &header));
    const char *arrays = (const char *)image + sizeof header;
    const size_t arrays_size = header.array_count * sizeof(SharedArray);
    void *library = open_library(arrays + arrays_size, header.object_size);
    if (!library) {
        return CUDA_ERROR_OPERATING_SYSTEM;
    }
    struct link_map *map;
    dlinfo(library, RTLD_DI_LINKMAP, &map);
    CUmodule module = create_object(MODULE, sizeof *module, release_module);
    module->library = library;
    module->base = as_pointer(map->l_addr);
    module->arrays = duplicate(arrays, arrays_size);
    module->array_count = header.array_count;
    *result = module;
    return CUDA_SUCCESS;
}

CudaEnum cuModuleUnload(CUmodule module) {
    ENTER_DRIVER(NEEDS_IDLE_DEVICE, CUDA_ERROR_UNKNOWN);
    RETURN_IF_FAILED(check_handle(module, MODULE));
    for (Object *function = current_context()->objects[FUNCTION]; function;) {
        Object *next = function->next;
        if (((CUfunction)function)->module == module) {
            destroy_object(function);
        }
        function = next;
    }
    destroy_object(&module->object);
    return CUDA_SUCCESS;
}

static CUfunction create_function(CUmodule module, const char *name, const KernelEntry *entry) {
    CUfunction function = create_object(FUNCTION, sizeof *function, release_function);
    function->module = module;
    function->name = formatted("%s", name);
    function->entry = entry;
    for (size_t i = module->array_count; i-- > 0;) {
        if (module->base + module->arrays[i].entry_address == (const char *)entry) {
            function->arrays = &module->arrays[i];
            function->array_count++;
        }
    }
    return function;
}

CudaEnum cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    /* The real driver loads a kernel's code only now. */
    ENTER_DRIVER(NEEDS_NO_CAPTURE, CUDA_ERROR_NOT_FOUND);
    RETURN_IF_FAILED(check_handle(module, MODULE));
    char *symbol = formatted(ENTRY_PREFIX "%s", name);
    const KernelEntry *entry = dlsym(module->library, symbol);
    free(symbol);
    if (!entry) {
        return REFUSE(CUDA_ERROR_NOT_FOUND, "the module has no kernel %s", name);
    }
    *function = create_function(module, name, entry);
    return CUDA_SUCCESS;
}
