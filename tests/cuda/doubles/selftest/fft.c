/* The cuFFT double. */
#include "tests/cuda/doubles/selftest/selftest.h"

enum { SPECTRUM = 128, RESULT = 256, WORK_AREA = 1024 };

static cufftHandle make_plan(CudaEnum kind, long long length, long long batch) {
    cufftHandle plan;
    OK(cufftCreate(&plan));
    OK(cufftSetAutoAllocation(plan, false));
    OK(cufftMakePlanMany64(plan, 1, &length, NULL, 0, 0, NULL, 0, 0, kind, batch, &(size_t){0}));
    OK(cufftSetStream(plan, stream));
    OK(cufftSetWorkArea(plan, device_at(WORK_AREA)));
    return plan;
}

START_TEST(real_transforms_keep_half_of_the_spectrum) {
    PUT(0, float, 1, 2, 3, 4, 0, 1, 0, 0);
    upload();
    OK(cufftExecR2C(make_plan(NV_CUFFT_R2C, 4, 2), device_at(0), device_at(SPECTRUM)));
    download();
    EXPECT(SPECTRUM, float, 10, 0, -2, 2, -2, 0, 1, 0, 0, -1, -1, 0);
    PUT(SPECTRUM + 11 * sizeof(float), float, 1e-9F);
    upload();
    OK(cufftExecC2R(make_plan(NV_CUFFT_C2R, 4, 2), device_at(SPECTRUM), device_at(RESULT)));
    download();
    EXPECT(RESULT, float, 4, 8, 12, 16, NAN, NAN, NAN, NAN);
    EXPECT(SPECTRUM, float, NAN, NAN);
}

START_TEST(a_complex_transform_may_be_captured_and_in_place) {
    PUT(0, double, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 0);
    upload();
    const cufftHandle plan = make_plan(NV_CUFFT_Z2Z, 6, 1);
    begin_capture();
    OK(cufftExecZ2Z(plan, device_at(0), device_at(0), NV_CUFFT_INVERSE));
    CUgraphExec graph = end_capture();
    OK(cuGraphLaunch(graph, stream));
    download();
    EXPECT(0, double, 2, 0, 1, -sqrt(3), -1, -sqrt(3), -2, 0, -1, sqrt(3), 1, sqrt(3));
    OK(cufftDestroy(plan));
    REFUSED(cuGraphLaunch(graph, stream), CUDA_ERROR_INVALID_HANDLE, "destroyed");
}

START_TEST(transforms_are_checked) {
    const cufftHandle plan = make_plan(NV_CUFFT_R2C, 4, 1);
    REFUSED(cufftExecR2C(plan, device_at(4), device_at(SPECTRUM)), CUFFT_EXEC_FAILED, "misaligned");
    REFUSED(cufftExecD2Z(plan, device_at(0), device_at(SPECTRUM)), CUFFT_INVALID_PLAN, "type");
    OK(cufftSetWorkArea(plan, NULL));
    REFUSED(cufftExecR2C(plan, device_at(0), device_at(SPECTRUM)), CUFFT_NO_WORKSPACE, "work area");
    begin_capture();
    REFUSED(cufftDestroy(plan), CUFFT_EXEC_FAILED, "capture");
}

void add_fft_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, open_device, NULL);
    tcase_add_test(tests, real_transforms_keep_half_of_the_spectrum);
    tcase_add_test(tests, a_complex_transform_may_be_captured_and_in_place);
    tcase_add_test(tests, transforms_are_checked);
}
