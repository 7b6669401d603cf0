/* Initialisation, contexts and the knobs. */
#include "tests/cuda/doubles/selftest/selftest.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static void *allocate_without_context(void *unused) {
    REFUSED(cuMemAlloc_v2(&device, 1), CUDA_ERROR_INVALID_CONTEXT, "no current context");
    return NULL;
}

START_TEST(calls_need_cuinit_and_a_context_on_their_thread) {
    REFUSED(cuDevicePrimaryCtxRetain(&context, 0), CUDA_ERROR_NOT_INITIALIZED, "cuInit");
    open_device();
    pthread_t thread;
    OK(pthread_create(&thread, NULL, allocate_without_context, NULL));
    OK(pthread_join(thread, NULL));
    OK(cuDevicePrimaryCtxRelease_v2(0));
    REFUSED(cuMemAlloc_v2(&device, 1), CUDA_ERROR_CONTEXT_IS_DESTROYED, "released");
    REFUSED(cuDevicePrimaryCtxRelease_v2(0), CUDA_ERROR_INVALID_CONTEXT, "not retained");
}

START_TEST(the_libraries_can_be_closed_and_opened_again) {
    open_device();
    CUstream old_stream = stream;
    OK(cuDevicePrimaryCtxRelease_v2(0));
    close_doubles();
    open_doubles();
    open_device();
    download();
    REFUSED(cuStreamSynchronize(old_stream), CUDA_ERROR_INVALID_HANDLE, "destroyed");
}

START_TEST(the_environment_describes_the_machine) {
    int value;
    char name[32];
    setenv("DOUBLE_DRIVER_VERSION", "11040", true);
    OK(cuDriverGetVersion(&value));
    ck_assert_int_eq(value, 11040);
    setenv("DOUBLE_DEVICES", "0", true);
    ck_assert_uint_eq(cuInit(0), CUDA_ERROR_NO_DEVICE);
    setenv("DOUBLE_DEVICES", "2", true);
    open_device();
    OK(cuDeviceGetName(name, sizeof name, 1));
    ck_assert_str_eq(name, "Test double");
    REFUSED(cuDeviceGet(&value, 2), CUDA_ERROR_INVALID_DEVICE, "no device 2");
    setenv("DOUBLE_MEMORY", "5000", true);
    CUdeviceptr more;
    ck_assert_uint_eq(cuMemAlloc_v2(&more, 5000), CUDA_ERROR_OUT_OF_MEMORY);
    OK(cuMemFree_v2(device));
    OK(cuMemAlloc_v2(&more, 5000));
}

static void assert_toolkit(int expected_major, int oldest, int newest) {
    int major;
    int count;
    int architectures[32];
    OK(nvrtcVersion(&major, &(int){0}));
    OK(nvrtcGetNumSupportedArchs(&count));
    OK(nvrtcGetSupportedArchs(architectures));
    ck_assert(major == expected_major && architectures[0] == oldest && architectures[count - 1] == newest);
}

START_TEST(an_old_card_needs_cuda_12) {
    setenv("DOUBLE_ARCHITECTURE", "61", true);
    open_device();
    int minor;
    OK(cuDeviceGetAttribute(&minor, NV_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0));
    ck_assert_int_eq(minor, 1);
    assert_toolkit(13, 75, 121);
    REFUSED(cublasCreate_v2(&(cublasHandle_t){0}), CUBLAS_STATUS_ARCH_MISMATCH, "sm_61");
    open_cuda_12();
    assert_toolkit(12, 50, 90);
    OK(cublasCreate_v2(&(cublasHandle_t){0}));
}

START_TEST(a_chosen_call_fails) {
    open_device();
    setenv("DOUBLE_FAIL", "cuMemAlloc_v2:2", true);
    OK(cuMemAlloc_v2(&device, 1));
    ck_assert_uint_eq(cuMemAlloc_v2(&device, 1), CUDA_ERROR_OUT_OF_MEMORY);
    OK(cuMemAlloc_v2(&device, 1));
    setenv("DOUBLE_FAIL", "cuStreamSynchronize", true);
    OK(cuMemsetD8Async(device, 0, 1, stream));
    ck_assert_uint_eq(cuStreamSynchronize(stream), CUDA_ERROR_LAUNCH_FAILED);
    OK(cuMemFree_v2(device));
    setenv("DOUBLE_FAIL", "cublasCreate_v2", true);
    ck_assert_uint_eq(cublasCreate_v2(&(cublasHandle_t){0}), CUBLAS_STATUS_ALLOC_FAILED);
    setenv("DOUBLE_FAIL", "nvrtcCompileProgram", true);
    ck_assert_uint_eq(compile("", "-arch=sm_90").status, NVRTC_ERROR_COMPILATION);
}

START_TEST(calls_are_logged) {
    char path[] = "/tmp/doubles-log-XXXXXX";
    const int file = mkstemp(path);
    setenv("DOUBLE_LOG", path, true);
    OK(cuInit(0));
    OK(nvrtcVersion(&(int){0}, &(int){0}));
    cublasGetStatusString(0);
    char log[128] = "";
    const ssize_t size = read(file, log, sizeof log - 1);
    unlink(path);
    ck_assert_int_gt(size, 0);
    ck_assert_str_eq(log, "cuInit\nnvrtcVersion\ncublasGetStatusString\n");
}

void add_start_tests(TCase *tests) {
    tcase_add_test(tests, calls_need_cuinit_and_a_context_on_their_thread);
    tcase_add_test(tests, the_libraries_can_be_closed_and_opened_again);
    tcase_add_test(tests, the_environment_describes_the_machine);
    tcase_add_test(tests, an_old_card_needs_cuda_12);
    tcase_add_test(tests, a_chosen_call_fails);
    tcase_add_test(tests, calls_are_logged);
}
