/* The NVRTC double and its cubins. */
#include "tests/cuda/doubles/selftest/selftest.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KERNEL "extern \"C\" __global__ void __launch_bounds__(32) kernel"

static void assert_rejected(const char *source, const char *words) {
    const Compiled result = compile(source, "-arch=sm_90");
    ck_assert_uint_eq(result.status, NVRTC_ERROR_COMPILATION);
    ck_assert_msg(strstr(result.log, words), "the log has: %.1000s", result.log);
}

START_TEST(a_faulty_program_fails_with_a_log) {
    unsetenv("DOUBLE_REAL_NVRTC");
    assert_rejected("\n" KERNEL "(float *x) { *x = missing; }", "test.cu:2");
    assert_rejected("#include <stdio.h>", "stdio.h");
    assert_rejected(KERNEL "(int x) {}", "64 bits");
    assert_rejected("#include <folder/sum.cuh>\n" KERNEL "(float *x) {\n"
                    "    *x = block_sum<float, 8192>(1) + block_sum<int, 4097>(1);\n}",
                    "too much shared data");
    assert_rejected("#define FOUR(x) x, x, x, x\n" KERNEL "(FOUR(FOUR(FOUR(FOUR(long)))),"
                    "FOUR(FOUR(FOUR(FOUR(long)))), long) {}",
                    "too many parameters");
    REFUSED(compile("", "-arch=sm_70").status, NVRTC_ERROR_INVALID_OPTION, "architecture");
}

START_TEST(a_cubin_must_be_whole_and_for_this_device) {
    open_device();
    const Compiled result = compile(KERNEL "() {}", "--gpu-architecture=sm_80");
    CUmodule module;
    REFUSED(cuModuleLoadData(&module, result.cubin), CUDA_ERROR_NO_BINARY_FOR_GPU, "sm_80");
    result.cubin[result.cubin_size / 2] ^= 1;
    REFUSED(cuModuleLoadData(&module, result.cubin), CUDA_ERROR_INVALID_IMAGE, "damaged");
    REFUSED(cuModuleLoadData(&module, "text"), CUDA_ERROR_INVALID_IMAGE, "no cubin");
}

START_TEST(ptx_loads_on_later_cards_under_a_driver_that_knows_it) {
    open_device();
    const Compiled result = compile(KERNEL "() {}", "--gpu-architecture=compute_86");
    ck_assert_uint_eq(result.cubin_size, 0);
    CUmodule module;
    OK(cuModuleLoadData(&module, result.ptx));
    setenv("DOUBLE_DRIVER_VERSION", "12040", true);
    REFUSED(cuModuleLoadData(&module, result.ptx), CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "newer");
    setenv("DOUBLE_ARCHITECTURE", "80", true);
    REFUSED(cuModuleLoadData(&module, result.ptx), CUDA_ERROR_INVALID_PTX, "sm_86");
}

static void *compile_and_load(void *unused) {
    CUmodule module;
    OK(cuCtxSetCurrent(context));
    OK(cuModuleLoadData(&module, compile(KERNEL "() {}", "-arch=sm_90").cubin));
    OK(cuModuleGetFunction(&(CUfunction){0}, module, "kernel"));
    return NULL;
}

START_TEST(threads_compile_at_once) {
    open_device();
    enum { THREADS = 4 };
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        OK(pthread_create(&threads[i], NULL, compile_and_load, NULL));
    }
    for (int i = 0; i < THREADS; i++) {
        OK(pthread_join(threads[i], NULL));
    }
}

static const char *real_nvrtc_path(void) {
    static char path[4096];
    const char *home = getenv("CUDA_HOME");
    snprintf(path, sizeof path, "%s/lib64/libnvrtc.so.13", home ? home : "/usr/local/cuda");
    return path;
}

START_TEST(the_real_compiler_has_a_veto) {
    setenv("DOUBLE_REAL_NVRTC", real_nvrtc_path(), true);
    OK(compile(KERNEL "(float *x) { *x = expf(*x); }", "-arch=sm_90").status);
    assert_rejected(KERNEL "() { int unused; }", "warning");
    assert_rejected("#if __CUDA_ARCH__ == 800\n#error only there\n#endif", "only there");
    close_doubles();
    open_doubles();
    int minor;
    OK(nvrtcVersion(&(int){0}, &minor));
    ck_assert_int_eq(minor, 999);
}

void add_compiler_tests(TCase *tests) {
    tcase_add_test(tests, a_faulty_program_fails_with_a_log);
    tcase_add_test(tests, a_cubin_must_be_whole_and_for_this_device);
    tcase_add_test(tests, ptx_loads_on_later_cards_under_a_driver_that_knows_it);
    tcase_add_test(tests, threads_compile_at_once);
    if (access(real_nvrtc_path(), R_OK) == 0) {
        tcase_add_test(tests, the_real_compiler_has_a_veto);
    } else {
        printf("DOUBLE_REAL_NVRTC: SKIPPED, since there is no %s\n", real_nvrtc_path());
    }
}
