/* The cuSOLVER double. */
#include "tests/cuda/doubles/selftest/selftest.h"

enum { A = 0, B = 128, VT = 256, VALUES = 384, INFO = 512, WORKSPACE = 1024, WORKSPACE_SIZE = 1024 };
enum { FLOAT = NV_CUDA_R_32F, DOUBLE = NV_CUDA_R_64F, LOWER = NV_CUBLAS_FILL_MODE_LOWER };

static cusolverDnHandle_t handle;
static char host_workspace[WORKSPACE_SIZE];
#define WORKSPACES_AND_INFO device_at(WORKSPACE), WORKSPACE_SIZE, host_workspace, WORKSPACE_SIZE, device_at(INFO)

static void create_handle(void) {
    open_device();
    OK(cusolverDnCreate(&handle));
    OK(cusolverDnSetStream(handle, stream));
}

static void factor_by_cholesky(void) {
    upload();
    OK(cusolverDnXpotrf(handle, NULL, LOWER, 2, FLOAT, device_at(A), 2, FLOAT, WORKSPACES_AND_INFO));
    download();
}

START_TEST(cholesky_leaves_only_its_factor) {
    PUT(A, float, 4, 2, 0, 10);
    factor_by_cholesky();
    EXPECT(A, float, 2, 1, NAN, 3);
    EXPECT(INFO, int, 0);
    PUT(A, float, 1, 2, 0, 1);
    factor_by_cholesky();
    EXPECT(A, float, NAN, NAN, NAN, NAN);
    EXPECT(INFO, int, 2);
}

START_TEST(lu_pivots_and_solves) {
    PUT(A, double, 1, 2, 3, 4);
    PUT(B, double, 5, 11);
    upload();
    OK(cusolverDnXgetrf(handle, NULL, 2, 2, DOUBLE, device_at(A), 2, device_at(VALUES), DOUBLE, WORKSPACES_AND_INFO));
    OK(cusolverDnXgetrs(handle, NULL, NV_CUBLAS_OP_C, 2, 1, DOUBLE, device_at(A), 2, device_at(VALUES), DOUBLE,
                        device_at(B), 2, device_at(INFO)));
    download();
    EXPECT(A, double, 2, 0.5, 4, 1);
    EXPECT(VALUES, int64_t, 2, 2);
    EXPECT(B, double, 1, 2);
}

START_TEST(reflectors_make_q) {
    PUT(A, float, 3, 4);
    upload();
    int length;
    OK(cusolverDnXgeqrf(handle, NULL, 2, 1, FLOAT, device_at(A), 2, FLOAT, device_at(VALUES), FLOAT,
                        WORKSPACES_AND_INFO));
    OK(cusolverDnSorgqr_bufferSize(handle, 2, 2, 1, NULL, 2, NULL, &length));
    OK(cusolverDnSorgqr(handle, 2, 2, 1, device_at(A), 2, device_at(VALUES), device_at(WORKSPACE), length,
                        device_at(INFO)));
    download();
    EXPECT(A, float, -0.6, -0.8, -0.8, 0.6);
}

static void find_eigenvectors(void) {
    upload();
    OK(cusolverDnXsyevd(handle, NULL, NV_CUSOLVER_EIG_MODE_VECTOR, LOWER, 2, FLOAT, device_at(A), 2, FLOAT,
                        device_at(VALUES), FLOAT, WORKSPACES_AND_INFO));
}

START_TEST(eigenvectors_change_sign_and_need_finite_input) {
    PUT(A, float, 2, 0, NAN, 1);
    setenv("DOUBLE_WRONG", "cusolverDnXsyevd", true);
    find_eigenvectors();
    download();
    EXPECT(VALUES, float, 1.05, 2.1);
    EXPECT(A, float, 0, -1, 1, 0);
    PUT(A, float, INFINITY);
    find_eigenvectors();
    REFUSED(cuStreamSynchronize(stream), CUDA_ERROR_LAUNCH_FAILED, "not finite");
}

static CudaEnum decompose(int64_t m, int64_t n) {
    const CudaEnum type = NV_CUDA_C_64F;
    return cusolverDnXgesvd(handle, NULL, 'S', 'S', m, n, type, device_at(A), m, DOUBLE, device_at(VALUES), type,
                            device_at(B), m, type, device_at(VT), n, type, WORKSPACES_AND_INFO);
}

START_TEST(singular_vectors_turn_together) {
    PUT(A, double, -3, 0, 0, 4);
    upload();
    OK(decompose(2, 1));
    download();
    EXPECT(VALUES, double, 5);
    EXPECT(A, double, NAN);
    EXPECT(B, double, -0.6 * cos(1), -0.6 * sin(1), -0.8 * sin(1), 0.8 * cos(1));
    EXPECT(VT, double, cos(1), -sin(1));
}

START_TEST(solvers_are_checked) {
    size_t device_size;
    size_t host_size;
    OK(cusolverDnXpotrf_bufferSize(handle, NULL, LOWER, 2, FLOAT, NULL, 2, FLOAT, &device_size, &host_size));
    REFUSED(cusolverDnXpotrf(handle, NULL, LOWER, 2, FLOAT, device_at(A), 2, FLOAT, device_at(WORKSPACE), device_size,
                             NULL, host_size, device_at(INFO)),
            CUSOLVER_STATUS_INVALID_VALUE, "host memory");
    REFUSED(decompose(1, 2), CUSOLVER_STATUS_INVALID_VALUE, "m >= n");
    begin_capture();
    REFUSED(decompose(2, 1), CUSOLVER_STATUS_EXECUTION_FAILED, "capture");
}

void add_solver_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, create_handle, NULL);
    tcase_add_test(tests, cholesky_leaves_only_its_factor);
    tcase_add_test(tests, lu_pivots_and_solves);
    tcase_add_test(tests, reflectors_make_q);
    tcase_add_test(tests, eigenvectors_change_sign_and_need_finite_input);
    tcase_add_test(tests, singular_vectors_turn_together);
    tcase_add_test(tests, solvers_are_checked);
}
