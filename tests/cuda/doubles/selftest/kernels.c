/* Launches, and what goes on inside them. */
#include "tests/cuda/doubles/selftest/selftest.h"

#include <math.h>

#define KERNEL(bounds, name, body) \
    "extern \"C\" __global__ void __launch_bounds__(" #bounds ") " #name "(float *x, long long n) {\n" body "\n}\n"

// clang-format off
static const char source[] =
    "#include <folder/sum.cuh>\n"
    "struct alignas(16) Four { float lanes[4]; };\n"
    KERNEL(2 * (128), sum, "x[blockIdx.x * 256 + threadIdx.x] = block_sum<float, 256>(threadIdx.x + blockIdx.x * n);")
    KERNEL(1024, wide_sum, "x[threadIdx.x] = block_sum<double, 1024>(1);")
    KERNEL(1, large_shared, "__shared__ float a[12288]; x[blockIdx.x] = a[n]; a[n] = 1;")
    KERNEL(1, unwritten_shared, "static __shared__ float a[12288]; x[0] = a[n];")
    KERNEL(32, record_order, "x[1 + (int)x[0]++] = blockIdx.x * 32 + threadIdx.x;")
    KERNEL(1, store, "x[n] = 7;")
    KERNEL(1, copy_four, "*(Four *)x = *(const Four *)(x + n);")
    KERNEL(1, divide, "x[0] = 1000 / n;")
    KERNEL(32, leave_early, "__syncthreads(); if (threadIdx.x == n) return; __syncthreads(); x[0] = 1;")
    KERNEL(32, diverge, "if (threadIdx.x < n) __syncthreads();\nelse __syncthreads();")
    KERNEL(1, builtins, "x[0] = sizeof(exp(1.0f)) + powf(2, n) + scalbn(1.0, 4) + isnan(x[1]) + __popcll(n) +"
                        "__int_as_float(0x42000000); atomicMax((unsigned long long *)x + 1, 1ULL);");
// clang-format on

static Compiled compiled;
static CUmodule module;

static void compile_source(void) {
    compiled = compile(source, "--gpu-architecture=sm_90");
    ck_assert_msg(compiled.status == NVRTC_SUCCESS, "%.2000s", compiled.log);
}

static void load_module(void) {
    open_device();
    OK(cuModuleLoadData(&module, compiled.cubin));
}

static CudaEnum launch(const char *name, unsigned blocks, unsigned threads, long long n) {
    CUfunction function;
    OK(cuModuleGetFunction(&function, module, name));
    return cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, stream, (void *[]){&device, &n}, NULL);
}

START_TEST(a_reduction_in_shared_memory_is_right) {
    OK(launch("sum", 4, 256, 3));
    download();
    for (int i = 0; i < BUFFER_FLOATS; i++) {
        const int block = i / 256;
        ck_assert_float_eq(host[i], 255 * 128 + block * 3 * 256);
    }
    OK(launch("wide_sum", 2, 1024, 0));
    download();
    ck_assert_float_eq(host[1023], 1024);
}

START_TEST(the_built_in_functions_are_there) {
    OK(launch("builtins", 1, 1, 3));
    download();
    ck_assert_float_eq(host[0], 4 + 8 + 16 + 1 + 2 + 32);
}

START_TEST(each_block_finds_shared_memory_poisoned) {
    OK(cuMemsetD8Async(device, 0, BUFFER_SIZE, stream));
    OK(launch("large_shared", 3, 1, 12287));
    download();
    ck_assert(isnan(host[0]) && isnan(host[1]) && isnan(host[2]));
    OK(cuMemsetD8Async(device, 0, BUFFER_SIZE, stream));
    OK(launch("unwritten_shared", 1, 1, 5));
    download();
    ck_assert(isnan(host[0]));
}

START_TEST(every_thread_runs_once_in_a_shuffled_order) {
    enum { BLOCKS = 30, THREADS = 32 };
    OK(cuMemsetD8Async(device, 0, BUFFER_SIZE, stream));
    OK(launch("record_order", BLOCKS, THREADS, 0));
    download();
    ck_assert_float_eq(host[0], BLOCKS * THREADS);
    bool seen[BLOCKS * THREADS] = {false};
    int threads_in_place = 0;
    int blocks_in_place = 0;
    for (int i = 0; i < BLOCKS * THREADS; i++) {
        const int index = (int)host[1 + i];
        ck_assert(!seen[index]);
        seen[index] = true;
        threads_in_place += index % THREADS == i % THREADS;
        blocks_in_place += index / THREADS == i / THREADS;
    }
    ck_assert(threads_in_place < BLOCKS * THREADS / 2 && blocks_in_place < BLOCKS * THREADS);
}

START_TEST(launches_have_limits) {
    REFUSED(launch("sum", 1, 257, 0), CUDA_ERROR_INVALID_VALUE, "1 to 256");
    REFUSED(launch("wide_sum", 1, 1025, 0), CUDA_ERROR_INVALID_VALUE, "1 to 1024");
    REFUSED(launch("store", 0, 1, 0), CUDA_ERROR_INVALID_VALUE, "grid");
    REFUSED(launch("store", 1U << 31, 1, 0), CUDA_ERROR_INVALID_VALUE, "grid");
    REFUSED(cuModuleGetFunction(&(CUfunction){0}, module, "absent"), CUDA_ERROR_NOT_FOUND, "absent");
    OK(launch("store", 1, 1, 0));
    REFUSED(cuModuleUnload(module), CUDA_ERROR_ILLEGAL_STATE, "pending");
    device = (uintptr_t)&module;
    REFUSED(launch("store", 1, 1, 0), CUDA_ERROR_ILLEGAL_ADDRESS, "no live allocation");
}

START_TEST(a_graph_keeps_its_arguments_and_needs_its_module_and_memory) {
    CUfunction function;
    long long index = 1;
    OK(cuModuleGetFunction(&function, module, "store"));
    begin_capture();
    OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&device, &index}, NULL));
    CUgraphExec graph = end_capture();
    index = 2;
    OK(cuGraphLaunch(graph, stream));
    download();
    ck_assert(host[1] == 7 && isnan(host[index]));
    OK(cuMemFree_v2(device));
    REFUSED(cuGraphLaunch(graph, stream), CUDA_ERROR_ILLEGAL_ADDRESS, "no live allocation");
    OK(cuModuleUnload(module));
    REFUSED(cuGraphLaunch(graph, stream), CUDA_ERROR_INVALID_HANDLE, "destroyed");
}

static const struct {
    const char *kernel;
    unsigned threads;
    long long n;
    CudaEnum status;
    const char *words;
} faults[] = {
    {"store", 1, 10, CUDA_ERROR_ILLEGAL_ADDRESS, "wrote outside"},
    {"store", 1, -1, CUDA_ERROR_ILLEGAL_ADDRESS, "wrote outside"},
    {"store", 1, 64, CUDA_ERROR_ILLEGAL_ADDRESS, "kernel store, block 0, thread 0: illegal address"},
    {"large_shared", 1, 12288, CUDA_ERROR_ILLEGAL_ADDRESS, "outside its array at test.cu:"},
    {"copy_four", 1, 5, CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned address at test.cu:"},
    {"leave_early", 32, 9, CUDA_ERROR_LAUNCH_FAILED, "only 31 of 32"},
    {"diverge", 32, 9, CUDA_ERROR_LAUNCH_FAILED, "different barriers"},
#if defined(__x86_64__)
    {"divide", 1, 0, CUDA_ERROR_LAUNCH_FAILED, "division"},
#endif
};

START_TEST(a_fault_spoils_the_context_until_it_is_released) {
    OK(cuMemAlloc_v2(&device, 10 * sizeof(float)));
    OK(launch(faults[_i].kernel, 1, faults[_i].threads, faults[_i].n));
    REFUSED(cuStreamSynchronize(stream), faults[_i].status, faults[_i].words);
    ck_assert_uint_eq(cuMemFree_v2(device), faults[_i].status);
    OK(cuDevicePrimaryCtxRelease_v2(0));
    load_module();
    OK(launch("sum", 1, 256, 0));
    download();
    ck_assert_float_eq(host[0], 255 * 128);
}

void add_kernel_tests(TCase *tests) {
    tcase_add_unchecked_fixture(tests, compile_source, NULL);
    tcase_add_checked_fixture(tests, load_module, NULL);
    tcase_add_test(tests, a_reduction_in_shared_memory_is_right);
    tcase_add_test(tests, the_built_in_functions_are_there);
    tcase_add_test(tests, each_block_finds_shared_memory_poisoned);
    tcase_add_test(tests, every_thread_runs_once_in_a_shuffled_order);
    tcase_add_test(tests, launches_have_limits);
    tcase_add_test(tests, a_graph_keeps_its_arguments_and_needs_its_module_and_memory);
    tcase_add_loop_test(tests, a_fault_spoils_the_context_until_it_is_released, 0, sizeof faults / sizeof *faults);
}
