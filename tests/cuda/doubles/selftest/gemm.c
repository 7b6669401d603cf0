/* The cuBLAS double. */
#include "tests/cuda/doubles/selftest/selftest.h"

#include <math.h>
#include <string.h>

static cublasHandle_t handle;

/* A batch of two GEMMs, each a transposed 3×2 matrix times one shared 3×2 matrix. The offsets count bytes. */
typedef struct {
    size_t a, c;
    int64_t a_leading, c_leading, c_stride;
} Layout;

enum { B_OFFSET = 64, C_OFFSET = 128, C_INDEX = C_OFFSET / sizeof(float), WORKSPACE_OFFSET = 1024 };
static const Layout packed = {0, C_OFFSET, 3, 2, 4};

static CudaEnum multiply(Layout layout) {
    return cublasSgemmStridedBatched_64(handle, NV_CUBLAS_OP_T, NV_CUBLAS_OP_N, 2, 2, 3, &(float){2},
                                        device_at(layout.a), layout.a_leading, 6, device_at(B_OFFSET), 3, 0,
                                        &(float){0}, device_at(layout.c), layout.c_leading, layout.c_stride, 2);
}

static void create_handle(void) {
    open_device();
    OK(cublasCreate_v2(&handle));
    OK(cublasSetStream_v2(handle, stream));
    OK(cublasSetWorkspace_v2(handle, device_at(WORKSPACE_OFFSET), 256));
    for (int i = 0; i < 12; i++) {
        host[i] = (float)i;
    }
    memcpy((char *)host + B_OFFSET, (float[]){1, 0, 0, 0, 1, 1}, 6 * sizeof(float));
    upload();
}

START_TEST(batches_may_interleave_and_overwrite_nan) {
    OK(multiply((Layout){0, C_OFFSET, 3, 4, 2}));
    download();
    ck_assert_mem_eq(host + C_INDEX, ((float[]){0, 6, 12, 18, 6, 18, 30, 42}), 8 * sizeof(float));
}

START_TEST(the_scales_are_read_at_the_call) {
    memcpy(host, (double[]){2, 3, 5}, 3 * sizeof(double));
    upload();
    double scale = 10;
    OK(cublasDgemmStridedBatched_64(handle, NV_CUBLAS_OP_N, NV_CUBLAS_OP_N, 1, 1, 1, &scale, device_at(0), 1, 0,
                                    device_at(8), 1, 0, &scale, device_at(16), 1, 0, 1));
    scale = 0;
    download();
    memcpy(&scale, host + 4, sizeof scale);
    ck_assert_double_eq(scale, 110);
}

START_TEST(operands_are_checked) {
    const CudaEnum failed = CUBLAS_STATUS_EXECUTION_FAILED;
    REFUSED(multiply((Layout){0, C_OFFSET, 2, 2, 4}), CUBLAS_STATUS_INVALID_VALUE, "leading dimension");
    REFUSED(multiply((Layout){2, C_OFFSET, 3, 2, 4}), failed, "misaligned");
    REFUSED(multiply((Layout){BUFFER_SIZE - 44, C_OFFSET, 3, 2, 4}), failed, "live allocation");
    REFUSED(multiply((Layout){0, 16, 3, 2, 4}), failed, "C overlaps A");
    REFUSED(multiply((Layout){0, B_OFFSET, 3, 2, 4}), failed, "C overlaps B");
    REFUSED(multiply((Layout){0, WORKSPACE_OFFSET, 3, 2, 4}), failed, "overlaps the workspace");
    REFUSED(multiply((Layout){0, C_OFFSET, 3, 2, 0}), failed, "share elements");
    REFUSED(multiply((Layout){0, C_OFFSET, 3, 4, 3}), failed, "share elements");
    REFUSED(cublasSetWorkspace_v2(handle, device_at(16), 256), CUBLAS_STATUS_INVALID_VALUE, "aligned");
    enum { TF32_MATH = 3 };
    REFUSED(cublasSetMathMode(handle, TF32_MATH), CUBLAS_STATUS_INVALID_VALUE, "TF32");
    OK(cublasSetMathMode(handle, NV_CUBLAS_PEDANTIC_MATH));
}

START_TEST(a_product_can_be_captured) {
    begin_capture();
    OK(multiply(packed));
    CUgraphExec graph = end_capture();
    download();
    ck_assert(isnan(host[C_INDEX]));
    OK(cuGraphLaunch(graph, stream));
    download();
    ck_assert_mem_eq(host + C_INDEX, ((float[]){0, 6, 6, 18, 12, 18, 30, 42}), 8 * sizeof(float));
    OK(cublasDestroy_v2(handle));
    REFUSED(multiply(packed), CUBLAS_STATUS_NOT_INITIALIZED, "destroyed");
}

START_TEST(capture_needs_a_stream_and_then_a_workspace) {
    const bool has_stream = _i;
    OK(cublasSetStream_v2(handle, has_stream ? stream : NULL));
    if (!has_stream) {
        OK(cublasSetWorkspace_v2(handle, device_at(WORKSPACE_OFFSET), 256));
    }
    OK(multiply(packed));
    begin_capture();
    REFUSED(multiply(packed), CUBLAS_STATUS_EXECUTION_FAILED, "under capture");
}

static CudaEnum square_first_element(CudaEnum type, CudaEnum compute) {
    upload();
    return cublasGemmStridedBatchedEx_64(handle, NV_CUBLAS_OP_N, NV_CUBLAS_OP_N, 1, 1, 1, &(float){1}, device_at(0),
                                         type, 1, 0, device_at(0), type, 1, 0, &(float){0}, device_at(C_OFFSET),
                                         NV_CUDA_R_32F, 1, 0, 1, compute, NV_CUBLAS_GEMM_DEFAULT);
}

static void expect_square(CudaEnum type, CudaEnum compute, double square) {
    OK(square_first_element(type, compute));
    download();
    EXPECT(C_OFFSET, float, square);
}

START_TEST(factors_may_be_narrow) {
    host[0] = 1 + 0x1p-12F;
    expect_square(NV_CUDA_R_32F, NV_CUBLAS_COMPUTE_32F_FAST_TF32, 1);
    OK(cublasSetMathMode(handle, NV_CUBLAS_PEDANTIC_MATH));
    expect_square(NV_CUDA_R_32F, NV_CUBLAS_COMPUTE_32F_FAST_TF32, 1 + 0x1p-11);
    PUT(0, uint16_t, 0x4200);
    expect_square(NV_CUDA_R_16F, NV_CUBLAS_COMPUTE_32F, 3 * 3);
    expect_square(NV_CUDA_R_16BF, NV_CUBLAS_COMPUTE_32F, 32 * 32);
    setenv("DOUBLE_WRONG", "cublasGemmStridedBatchedEx_64", true);
    expect_square(NV_CUDA_R_16F, NV_CUBLAS_COMPUTE_32F, 9.45);
    REFUSED(square_first_element(NV_CUDA_R_16F, NV_CUBLAS_COMPUTE_64F), CUBLAS_STATUS_NOT_SUPPORTED, "types");
    setenv("DOUBLE_ARCHITECTURE", "75", true);
    REFUSED(square_first_element(NV_CUDA_R_16BF, NV_CUBLAS_COMPUTE_32F), CUBLAS_STATUS_NOT_SUPPORTED, "bfloat16");
}

START_TEST(a_triangular_solve_reads_one_triangle) {
    PUT(0, float, 2, 1, NAN, 4, 2, 9);
    PUT(B_OFFSET, double, 0, 2, 4, 0);
    upload();
    OK(cublasStrsm_v2(handle, NV_CUBLAS_SIDE_LEFT, NV_CUBLAS_FILL_MODE_LOWER, NV_CUBLAS_OP_N, NV_CUBLAS_DIAG_NON_UNIT,
                      2, 1, &(float){1}, device_at(0), 2, device_at(16), 2));
    OK(cublasZtrsm_v2(handle, NV_CUBLAS_SIDE_LEFT, NV_CUBLAS_FILL_MODE_UPPER, NV_CUBLAS_OP_C, NV_CUBLAS_DIAG_NON_UNIT,
                      1, 1, (void *)(double[]){1, 0}, device_at(B_OFFSET), 1, device_at(B_OFFSET + 16), 1));
    download();
    EXPECT(16, float, 1, 2);
    EXPECT(B_OFFSET + 16, double, 0, 2);
}

void add_gemm_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, create_handle, NULL);
    tcase_add_test(tests, batches_may_interleave_and_overwrite_nan);
    tcase_add_test(tests, the_scales_are_read_at_the_call);
    tcase_add_test(tests, operands_are_checked);
    tcase_add_test(tests, factors_may_be_narrow);
    tcase_add_test(tests, a_triangular_solve_reads_one_triangle);
    tcase_add_test(tests, a_product_can_be_captured);
    tcase_add_loop_test(tests, capture_needs_a_stream_and_then_a_workspace, 0, 2);
}
