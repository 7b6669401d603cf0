/* The cuDNN double. */
#include "tests/cuda/doubles/selftest/selftest.h"

enum { X = 0, W = 64, Y = 128, RESULT = 192, WORKSPACE = 1024 };
enum { PRECOMPUTED = NV_CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM };

static cudnnHandle_t handle;
static cudnnTensorDescriptor_t x;
static cudnnTensorDescriptor_t y;
static cudnnFilterDescriptor_t w;
static cudnnConvolutionDescriptor_t settings;
static const float one = 1;
static const float zero = 0;

/* A row of 3 pixels in 2 groups of one channel meets 2 taps, with a pad of 1 and a stride of 2. */
static void describe(int rank, int dilation) {
    const int first = 5 - rank;
    const bool is_deep = rank == 5;
    OK(cudnnSetTensorNdDescriptor(x, NV_CUDNN_DATA_FLOAT, rank, (int[]){1, 2, 1, is_deep ? 1 : 3, 3},
                                  (int[]){6, 1, 6, is_deep ? 6 : 2, 2}));
    OK(cudnnSetTensorNdDescriptor(y, NV_CUDNN_DATA_FLOAT, rank, (int[]){1, 2, 1, is_deep ? 1 : 2, 2},
                                  (int[]){4, 1, 4, is_deep ? 4 : 2, 2}));
    OK(cudnnSetFilterNdDescriptor(w, NV_CUDNN_DATA_FLOAT, NV_CUDNN_TENSOR_NHWC, rank,
                                  (int[]){2, 1, 1, is_deep ? 1 : 2, 2}));
    OK(cudnnSetConvolutionNdDescriptor(settings, rank - 2, (int[]){0, 0, 1} + first, (int[]){1, 1, 2} + first,
                                       (int[]){1, 1, dilation} + first, NV_CUDNN_CROSS_CORRELATION,
                                       NV_CUDNN_DATA_FLOAT));
}

static void create_descriptors(void) {
    open_device();
    OK(cudnnCreate(&handle));
    OK(cudnnSetStream(handle, stream));
    OK(cudnnCreateTensorDescriptor(&x));
    OK(cudnnCreateTensorDescriptor(&y));
    OK(cudnnCreateFilterDescriptor(&w));
    OK(cudnnCreateConvolutionDescriptor(&settings));
    OK(cudnnSetConvolutionGroupCount(settings, 2));
    describe(4, 1);
    PUT(X, float, 1, 4, 2, 5, 3, 6);
    PUT(W, float, 1, 10, 100, 1000);
    PUT(Y, float, 1, 2, 3, 4);
    upload();
}

static CudaEnum convolve(CudaEnum algorithm, size_t result, size_t workspace_size) {
    return cudnnConvolutionForward(handle, &one, x, device_at(X), w, device_at(W), settings, algorithm,
                                   device_at(WORKSPACE), workspace_size, &zero, y, device_at(result));
}

START_TEST(the_three_passes_give_their_sums) {
    describe(_i, 1);
    size_t size;
    OK(cudnnGetConvolutionForwardWorkspaceSize(handle, x, w, settings, y, PRECOMPUTED, &size));
    begin_capture();
    OK(convolve(PRECOMPUTED, RESULT, size));
    OK(cudnnGetConvolutionBackwardDataWorkspaceSize(handle, w, y, settings, x, 1, &size));
    OK(cudnnConvolutionBackwardData(handle, &one, w, device_at(W), y, device_at(Y), settings, 1, device_at(WORKSPACE),
                                    size, &zero, x, device_at(RESULT + 64)));
    OK(cudnnGetConvolutionBackwardFilterWorkspaceSize(handle, x, y, settings, w, 1, &size));
    OK(cudnnConvolutionBackwardFilter(handle, &one, x, device_at(X), y, device_at(Y), settings, 1, device_at(WORKSPACE),
                                      size, &one, w, device_at(W)));
    OK(cudnnDestroyConvolutionDescriptor(settings));
    OK(cuGraphLaunch(end_capture(), stream));
    download();
    EXPECT(RESULT, float, 10, 4000, 32, 6500);
    EXPECT(RESULT + 64, float, 10, 2000, 3, 400, 30, 4000);
    EXPECT(W, float, 1 + 6, 10 + 10, 100 + 20, 1000 + 32);
}

START_TEST(only_fma_math_keeps_all_of_a_float) {
    host[0] = 1 + 0x1p-12F;
    upload();
    describe(4, 2);
    OK(convolve(NV_CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, RESULT, 0));
    describe(4, 1);
    OK(convolve(PRECOMPUTED, RESULT + 16, 1024));
    OK(cudnnSetConvolutionMathType(settings, NV_CUDNN_FMA_MATH));
    OK(convolve(PRECOMPUTED, RESULT + 32, 1024));
    download();
    EXPECT(RESULT, float, 20, 5000, 2, 500, 10, 4000, 32, 6500, 10 + 10 * 0x1p-12);
}

START_TEST(convolutions_are_checked) {
    size_t size;
    REFUSED(convolve(PRECOMPUTED, RESULT, 0), CUDNN_STATUS_BAD_PARAM, "workspace");
    REFUSED(convolve(PRECOMPUTED, RESULT + 4, 1024), CUDNN_STATUS_EXECUTION_FAILED, "misaligned");
    REFUSED(cudnnGetConvolutionBackwardDataWorkspaceSize(handle, w, y, settings, x, 0, &size),
            CUDNN_STATUS_NOT_SUPPORTED, "deterministic");
    describe(4, 2);
    ck_assert_uint_eq(cudnnGetConvolutionForwardWorkspaceSize(handle, x, w, settings, y, PRECOMPUTED, &size),
                      CUDNN_STATUS_NOT_SUPPORTED);
    describe(4, 3);
    REFUSED(convolve(PRECOMPUTED, RESULT, 1024), CUDNN_STATUS_BAD_PARAM, "should be 1");
}

void add_convolution_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, create_descriptors, NULL);
    tcase_add_loop_test(tests, the_three_passes_give_their_sums, 4, 6);
    tcase_add_test(tests, only_fma_math_keeps_all_of_a_float);
    tcase_add_test(tests, convolutions_are_checked);
}
