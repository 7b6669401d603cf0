#include "tests/cuda/doubles/nvrtc/program.h"

#include "tests/cuda/doubles/toolkits/toolkit.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* No real NVRTC has this version, so a cache keyed by it never mixes the two kinds of cubin. */
enum { VERSION_MINOR = 999 };

#define ANNOUNCE_NVRTC() RETURN_IF_FAILED(announce_call(__func__) ? NVRTC_ERROR_INTERNAL_ERROR : NVRTC_SUCCESS)
#define ENTER_NVRTC(handle) \
    ANNOUNCE_NVRTC();       \
    RETURN_IF_FAILED(check_program(handle))

static CudaEnum check_program(nvrtcProgram handle) {
    return handle ? NVRTC_SUCCESS : REFUSE(NVRTC_ERROR_INVALID_PROGRAM, "the program is null");
}

bool log_failure(Program *program, const char *format, ...) {
    char *words;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&words, format, arguments);
    va_end(arguments);
    if (length < 0) {
        abort();
    }
    char *log = formatted("%s%s\n", program->log, words);
    free(words);
    free(program->log);
    program->log = log;
    return false;
}

CudaEnum nvrtcVersion(int *major, int *minor) {
    ANNOUNCE_NVRTC();
    *major = toolkit.major;
    *minor = VERSION_MINOR;
    return NVRTC_SUCCESS;
}

CudaEnum nvrtcGetNumSupportedArchs(int *count) {
    ANNOUNCE_NVRTC();
    *count = toolkit.architecture_count;
    return NVRTC_SUCCESS;
}

CudaEnum nvrtcGetSupportedArchs(int *architectures) {
    ANNOUNCE_NVRTC();
    memcpy(architectures, toolkit.architectures, toolkit.architecture_count * sizeof *architectures);
    return NVRTC_SUCCESS;
}

const char *nvrtcGetErrorString(CudaEnum status) {
    announce_call(__func__);
    static const char *const words[] = {NVRTC_STATUSES(STATUS_WORDS)};
    return status < sizeof words / sizeof *words && words[status] ? words[status] : "NVRTC_ERROR unknown";
}

static char **duplicate_all(const char *const *texts, int count) {
    char **copies = allocate(count * sizeof *copies);
    for (int i = 0; i < count; i++) {
        copies[i] = formatted("%s", texts[i]);
    }
    return copies;
}

CudaEnum nvrtcCreateProgram(nvrtcProgram *handle, const char *source, const char *name, int header_count,
                            const char *const *headers, const char *const *header_names) {
    ANNOUNCE_NVRTC();
    if (!source || header_count < 0 || (header_count > 0 && (!headers || !header_names))) {
        return REFUSE(NVRTC_ERROR_INVALID_INPUT, "the source or the headers are missing");
    }
    Program *program = allocate(sizeof *program);
    *program = (Program){.name = formatted("%s", name && *name ? name : "default_program"),
                         .source = formatted("%s", source),
                         .header_count = header_count,
                         .headers = duplicate_all(headers, header_count),
                         .header_names = duplicate_all(header_names, header_count),
                         .log = allocate(1)};
    *handle = (nvrtcProgram)program;
    return NVRTC_SUCCESS;
}

CudaEnum nvrtcDestroyProgram(nvrtcProgram *handle) {
    ENTER_NVRTC(*handle);
    Program *program = (Program *)*handle;
    for (int i = 0; i < program->header_count; i++) {
        free(program->headers[i]);
        free(program->header_names[i]);
    }
    free(program->headers);
    free(program->header_names);
    free(program->name);
    free(program->source);
    free(program->log);
    free(program->cubin.bytes);
    free(program);
    *handle = NULL;
    return NVRTC_SUCCESS;
}

static bool is_supported(int architecture) {
    for (int i = 0; i < toolkit.architecture_count; i++) {
        if (toolkit.architectures[i] == architecture) {
            return true;
        }
    }
    return false;
}

static bool find_architecture(Options *options) {
    static const char *const prefixes[] = {"--gpu-architecture=sm_", "-arch=sm_", "--gpu-architecture=compute_",
                                           "-arch=compute_"};
    for (int i = 0; i < options->count; i++) {
        for (size_t j = 0; j < sizeof prefixes / sizeof *prefixes; j++) {
            if (strncmp(options->items[i], prefixes[j], strlen(prefixes[j])) == 0) {
                options->architecture_index = i;
                options->architecture = (int)strtol(options->items[i] + strlen(prefixes[j]), NULL, 10);
                options->is_virtual = strstr(prefixes[j], "compute") != NULL;
            }
        }
    }
    return is_supported(options->architecture);
}

CudaEnum nvrtcCompileProgram(nvrtcProgram handle, int count, const char *const *items) {
    const bool must_fail = announce_call(__func__);
    RETURN_IF_FAILED(check_program(handle));
    Program *program = (Program *)handle;
    program->log[0] = '\0';
    free(program->cubin.bytes);
    program->cubin = (Buffer){0};
    if (must_fail) {
        log_failure(program, "%s: error: DOUBLE_FAIL chose this compilation", program->name);
        return NVRTC_ERROR_COMPILATION;
    }
    Options options = {items, count};
    if (!find_architecture(&options)) {
        log_failure(program, "nvrtc: error: invalid value for --gpu-architecture (-arch)");
        return REFUSE(NVRTC_ERROR_INVALID_OPTION, "--gpu-architecture must name one that CUDA %d supports",
                      toolkit.major);
    }
    program->is_virtual = options.is_virtual;
    const char *real_path = getenv("DOUBLE_REAL_NVRTC");
    if (real_path && *real_path && !real_nvrtc_accepts(program, &options, real_path)) {
        return NVRTC_ERROR_COMPILATION;
    }
    return compile_for_host(program, &options) ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

CudaEnum nvrtcGetProgramLogSize(nvrtcProgram handle, size_t *size) {
    ENTER_NVRTC(handle);
    *size = strlen(((const Program *)handle)->log) + 1;
    return NVRTC_SUCCESS;
}

CudaEnum nvrtcGetProgramLog(nvrtcProgram handle, char *log) {
    ENTER_NVRTC(handle);
    const Program *program = (const Program *)handle;
    memcpy(log, program->log, strlen(program->log) + 1);
    return NVRTC_SUCCESS;
}

static size_t cubin_size(const Program *program) {
    return program->is_virtual ? 0 : program->cubin.size;
}

static CudaEnum check_compiled(const Program *program) {
    return program->cubin.bytes ? NVRTC_SUCCESS
                                : REFUSE(NVRTC_ERROR_INVALID_PROGRAM, "the program has not been compiled");
}

CudaEnum nvrtcGetCUBINSize(nvrtcProgram handle, size_t *size) {
    ENTER_NVRTC(handle);
    *size = cubin_size((const Program *)handle);
    return NVRTC_SUCCESS;
}

CudaEnum nvrtcGetCUBIN(nvrtcProgram handle, char *cubin) {
    ENTER_NVRTC(handle);
    const Program *program = (const Program *)handle;
    RETURN_IF_FAILED(check_compiled(program));
    memcpy(cubin, program->cubin.bytes, cubin_size(program));
    return NVRTC_SUCCESS;
}

CudaEnum nvrtcGetPTXSize(nvrtcProgram handle, size_t *size) {
    ENTER_NVRTC(handle);
    *size = ((const Program *)handle)->cubin.size + 1;
    return NVRTC_SUCCESS;
}

CudaEnum nvrtcGetPTX(nvrtcProgram handle, char *ptx) {
    ENTER_NVRTC(handle);
    const Program *program = (const Program *)handle;
    RETURN_IF_FAILED(check_compiled(program));
    *(char *)mempcpy(ptx, program->cubin.bytes, program->cubin.size) = '\0';
    memcpy(ptx + offsetof(CubinHeader, ptx_toolkit), &(int32_t){toolkit.major}, sizeof(int32_t));
    return NVRTC_SUCCESS;
}
