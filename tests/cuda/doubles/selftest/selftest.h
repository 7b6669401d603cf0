/* Shows that the test doubles catch each misuse of CUDA that they check for. Every test runs in its own process. */
#ifndef GTAPE_TESTS_CUDA_DOUBLES_SELFTEST_SELFTEST_H
#define GTAPE_TESTS_CUDA_DOUBLES_SELFTEST_SELFTEST_H

#include "kernels/cuda/nvidia.h"
#include "tests/cuda/doubles/statuses.h"

#include <check.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define ALL_FUNCTIONS(X) \
    DRIVER_FUNCTIONS(X)  \
    NVRTC_FUNCTIONS(X) CUBLAS_FUNCTIONS(X) CUDNN_FUNCTIONS(X) CUFFT_FUNCTIONS(X) CUSOLVER_FUNCTIONS(X)
#define DECLARE_POINTER(symbol, result, parameters) extern result(*symbol) parameters;
ALL_FUNCTIONS(DECLARE_POINTER)

#define DEFINE_STATUS(name, value, words) name = (value),
enum { ALL_STATUSES(DEFINE_STATUS) };

#define OK(call) ck_assert_uint_eq(call, 0)

/* The call returns the status, after one line on stderr that has the words. */
#define REFUSED(call, status, words)                                                    \
    do {                                                                                \
        ck_assert_uint_eq(call, status);                                                \
        const char *complaint = take_stderr();                                          \
        ck_assert_msg(is_one_line_with(complaint, words), "stderr has: %s", complaint); \
    } while (0)

const char *take_stderr(void);
bool is_one_line_with(const char *text, const char *words);

/* These open the libraries of CUDA 13, and then NVRTC and cuBLAS of CUDA 12 in their place. */
void open_doubles(void);
void open_cuda_12(void);
void close_doubles(void);

/* What open_device makes. `host` is pinned; it and `device` have BUFFER_SIZE bytes. */
enum { BUFFER_FLOATS = 1024, BUFFER_SIZE = BUFFER_FLOATS * sizeof(float) };
extern CUcontext context;
extern CUstream stream;
extern CUdeviceptr device;
extern float *host;
void open_device(void);

static inline void *device_at(size_t offset) {
    return (void *)(device + offset); // NOLINT(performance-no-int-to-ptr): device addresses are integers
}

/* Write and compare the host's buffer from an offset in bytes. NaN stands for poison. */
#define PUT(offset, T, ...) memcpy((char *)host + (offset), (T[]){__VA_ARGS__}, sizeof((T[]){__VA_ARGS__}))
#define EXPECT(offset, T, ...)                                                                                  \
    for (size_t i = 0; i < sizeof((double[]){__VA_ARGS__}) / sizeof(double); i++) {                             \
        const double actual = ((const T *)((const char *)host + (offset)))[i];                                  \
        const double expected = (double[]){__VA_ARGS__}[i];                                                     \
        ck_assert_msg(isnan(expected) ? isnan(actual) : fabs(actual - expected) < 1e-5, "element %zu is %g", i, \
                      actual);                                                                                  \
    }

/* Copy the whole of one buffer to the other, and wait. */
void upload(void);
void download(void);

void begin_capture(void);
CUgraphExec end_capture(void);

typedef struct {
    CudaEnum status;
    char *log, *cubin, *ptx;
    size_t cubin_size;
} Compiled;

/* The source may include <folder/sum.cuh>. */
Compiled compile(const char *source, const char *architecture);

void add_start_tests(TCase *tests);
void add_memory_tests(TCase *tests);
void add_event_tests(TCase *tests);
void add_capture_tests(TCase *tests);
void add_compiler_tests(TCase *tests);
void add_kernel_tests(TCase *tests);
void add_gemm_tests(TCase *tests);
void add_convolution_tests(TCase *tests);
void add_fft_tests(TCase *tests);
void add_solver_tests(TCase *tests);

#endif
