#include "tests/cuda/doubles/selftest/selftest.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define DEFINE_POINTER(symbol, result, parameters) result(*symbol) parameters;
ALL_FUNCTIONS(DEFINE_POINTER)

CUcontext context;
CUstream stream;
CUdeviceptr device;
float *host;

enum { MAX_LIBRARIES = 8 };
static void *libraries[MAX_LIBRARIES];
static int library_count;

static void open_library(const char *name) {
    libraries[library_count] = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    ck_assert_msg(libraries[library_count++], "%s", dlerror());
}

#define LOOK_UP(symbol, result, parameters) ck_assert((symbol = dlsym(libraries[library_count - 1], #symbol)) != NULL);

void open_doubles(void) {
    open_library("libcuda.so.1");
    DRIVER_FUNCTIONS(LOOK_UP)
    open_library("libnvrtc.so.13");
    NVRTC_FUNCTIONS(LOOK_UP)
    open_library("libcublas.so.13");
    CUBLAS_FUNCTIONS(LOOK_UP)
    open_library("libcudnn.so.9");
    CUDNN_FUNCTIONS(LOOK_UP)
    open_library("libcufft.so.12");
    CUFFT_FUNCTIONS(LOOK_UP)
    open_library("libcusolver.so.12");
    CUSOLVER_FUNCTIONS(LOOK_UP)
}

void open_cuda_12(void) {
    open_library("libnvrtc.so.12");
    NVRTC_FUNCTIONS(LOOK_UP)
    open_library("libcublas.so.12");
    CUBLAS_FUNCTIONS(LOOK_UP)
}

void close_doubles(void) {
    while (library_count > 0) {
        OK(dlclose(libraries[--library_count]));
    }
}

static void divert_stderr(void) {
    const int file = memfd_create("stderr", 0);
    dup2(file, STDERR_FILENO);
    close(file);
}

const char *take_stderr(void) {
    static char text[2048];
    const ssize_t size = pread(STDERR_FILENO, text, sizeof text - 1, 0);
    text[size > 0 ? size : 0] = '\0';
    divert_stderr();
    return text;
}

bool is_one_line_with(const char *text, const char *words) {
    return strstr(text, words) && strchr(text, '\n') == text + strlen(text) - 1;
}

static void assert_no_complaint(void) {
    ck_assert_str_eq(take_stderr(), "");
}

void open_device(void) {
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
    OK(cuStreamCreate(&stream, NV_CU_STREAM_NON_BLOCKING));
    OK(cuMemAlloc_v2(&device, BUFFER_SIZE));
    OK(cuMemHostAlloc((void **)&host, BUFFER_SIZE, 0));
}

void upload(void) {
    OK(cuMemcpyHtoDAsync_v2(device, host, BUFFER_SIZE, stream));
    OK(cuStreamSynchronize(stream));
}

void download(void) {
    OK(cuMemcpyDtoHAsync_v2(host, device, BUFFER_SIZE, stream));
    OK(cuStreamSynchronize(stream));
}

void begin_capture(void) {
    OK(cuStreamBeginCapture_v2(stream, NV_CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
}

CUgraphExec end_capture(void) {
    CUgraph graph;
    CUgraphExec executable;
    OK(cuStreamEndCapture(stream, &graph));
    OK(cuGraphInstantiateWithFlags(&executable, graph, 0));
    OK(cuGraphDestroy(graph));
    return executable;
}

static const char sum_header[] = "template <class T, int N> __device__ __forceinline__ T block_sum(T value) {\n"
                                 "    __shared__ alignas(16) T parts[N];\n"
                                 "    parts[threadIdx.x] = value;\n"
                                 "#pragma unroll\n"
                                 "    for (unsigned half = N / 2; half > 0; half /= 2) {\n"
                                 "        __syncthreads();\n"
                                 "        if (threadIdx.x < half) parts[threadIdx.x] += parts[threadIdx.x + half];\n"
                                 "    }\n"
                                 "    __syncthreads();\n"
                                 "    return parts[0];\n"
                                 "}\n";

Compiled compile(const char *source, const char *architecture) {
    const char *const options[] = {architecture, "--std=c++20", "--fmad=false", "-default-device", "-minimal"};
    nvrtcProgram program;
    OK(nvrtcCreateProgram(&program, source, "test.cu", 1, (const char *[]){sum_header},
                          (const char *[]){"folder/sum.cuh"}));
    Compiled result = {nvrtcCompileProgram(program, sizeof options / sizeof *options, options)};
    size_t log_size;
    OK(nvrtcGetProgramLogSize(program, &log_size));
    result.log = malloc(log_size);
    OK(nvrtcGetProgramLog(program, result.log));
    if (result.status == NVRTC_SUCCESS) {
        OK(nvrtcGetCUBINSize(program, &result.cubin_size));
        result.cubin = malloc(result.cubin_size);
        OK(nvrtcGetCUBIN(program, result.cubin));
        size_t ptx_size;
        OK(nvrtcGetPTXSize(program, &ptx_size));
        result.ptx = malloc(ptx_size);
        OK(nvrtcGetPTX(program, result.ptx));
    }
    OK(nvrtcDestroyProgram(&program));
    return result;
}

static void add_case(Suite *suite, const char *name, void (*add_tests)(TCase *)) {
    TCase *tests = tcase_create(name);
    tcase_set_timeout(tests, 60);
    tcase_add_unchecked_fixture(tests, open_doubles, close_doubles);
    tcase_add_checked_fixture(tests, divert_stderr, assert_no_complaint);
    add_tests(tests);
    suite_add_tcase(suite, tests);
}

int main(void) {
    Suite *suite = suite_create("CUDA doubles");
    add_case(suite, "start", add_start_tests);
    add_case(suite, "memory", add_memory_tests);
    add_case(suite, "events", add_event_tests);
    add_case(suite, "capture", add_capture_tests);
    add_case(suite, "compiler", add_compiler_tests);
    add_case(suite, "kernels", add_kernel_tests);
    add_case(suite, "gemm", add_gemm_tests);
    add_case(suite, "convolution", add_convolution_tests);
    add_case(suite, "fft", add_fft_tests);
    add_case(suite, "solver", add_solver_tests);
    SRunner *runner = srunner_create(suite);
    srunner_set_fork_status(runner, CK_FORK);
    srunner_run_all(runner, CK_ENV);
    const int failures = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failures != 0;
}
