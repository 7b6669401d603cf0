/* Strided batches of column-major GEMMs, as work on a stream. */
#include "tests/cuda/doubles/cublas/handle.h"
#include "tests/cuda/doubles/driver/memory.h"
#include "tests/cuda/doubles/driver/stream.h"

#include <cblas.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* The real library may write all of its workspace. Spoiling the start shows that, and costs little. */
enum { SPOILED_WORKSPACE_SIZE = 4096 };

/* A batch of matrices as they lie in memory, before any transposition. */
typedef struct {
    const char *name;
    const void *start;
    int64_t rows, columns, leading, stride;
} Operand;

typedef struct {
    Work work;
    int64_t element_size;
    CudaEnum a_transpose, b_transpose;
    int64_t depth, batch;
    double alpha, beta;
    Operand a, b, c;
    void *workspace;
    size_t workspace_size;
} Gemm;

typedef struct {
    const void *start;
    size_t size;
} Extent;

static Operand operand(const char *name, const void *start, CudaEnum transpose, int64_t rows, int64_t columns,
                       int64_t leading, int64_t stride) {
    const bool is_transposed = transpose != NV_CUBLAS_OP_N;
    return (Operand){name, start, is_transposed ? columns : rows, is_transposed ? rows : columns, leading, stride};
}

static void *matrix_at(const Gemm *gemm, const Operand *matrix, int64_t index) {
    return as_pointer((uintptr_t)matrix->start + index * matrix->stride * gemm->element_size);
}

static Extent extent_of(const Gemm *gemm, const Operand *matrix) {
    if (matrix->rows == 0 || matrix->columns == 0) {
        return (Extent){0};
    }
    const __int128 elements = (__int128)(gemm->batch - 1) * llabs(matrix->stride) +
                              (__int128)(matrix->columns - 1) * matrix->leading + matrix->rows;
    const __int128 size = elements * gemm->element_size;
    return (Extent){matrix_at(gemm, matrix, matrix->stride < 0 ? gemm->batch - 1 : 0),
                    size > PTRDIFF_MAX ? PTRDIFF_MAX : (size_t)size};
}

static CudaEnum check_operand(const Gemm *gemm, const Operand *matrix) {
    const Extent extent = extent_of(gemm, matrix);
    if (extent.size == 0) {
        return CUDA_SUCCESS;
    }
    if ((uintptr_t)matrix->start % gemm->element_size != 0) {
        return REFUSE(CUDA_ERROR_MISALIGNED_ADDRESS, "%s is misaligned", matrix->name);
    }
    RETURN_IF_FAILED(check_range(DEVICE_MEMORY, extent.start, extent.size, matrix->name));
    if (ranges_overlap(extent.start, extent.size, gemm->workspace, gemm->workspace_size)) {
        return REFUSE(CUDA_ERROR_INVALID_VALUE, "%s overlaps the workspace", matrix->name);
    }
    const Extent result = extent_of(gemm, &gemm->c);
    if (matrix != &gemm->c && ranges_overlap(extent.start, extent.size, result.start, result.size)) {
        return REFUSE(CUDA_ERROR_INVALID_VALUE, "C overlaps %s", matrix->name);
    }
    return CUDA_SUCCESS;
}

/* A shift of the first matrix meets it in the column where the shift lands, or by spilling into the next. */
static bool batches_share_elements(const Operand *c, int64_t batch) {
    for (int64_t distance = 1; distance < batch; distance++) {
        const int64_t shift = distance * llabs(c->stride);
        const int64_t column = shift / c->leading;
        const int64_t row = shift % c->leading;
        if ((column < c->columns && row < c->rows) || (column + 1 < c->columns && row + c->rows > c->leading)) {
            return true;
        }
    }
    return false;
}

static CudaEnum check_gemm(const Work *work) {
    const Gemm *gemm = (const Gemm *)work;
    RETURN_IF_FAILED(check_operand(gemm, &gemm->c));
    RETURN_IF_FAILED(check_operand(gemm, &gemm->a));
    RETURN_IF_FAILED(check_operand(gemm, &gemm->b));
    if (batches_share_elements(&gemm->c, gemm->batch)) {
        return REFUSE(CUDA_ERROR_INVALID_VALUE, "the batches of C share elements");
    }
    return gemm->workspace ? check_range(DEVICE_MEMORY, gemm->workspace, gemm->workspace_size, "the workspace")
                           : CUDA_SUCCESS;
}

static void run_gemm(const Work *work) {
    const Gemm *gemm = (const Gemm *)work;
    const enum CBLAS_TRANSPOSE a_transpose = gemm->a_transpose == NV_CUBLAS_OP_N ? CblasNoTrans : CblasTrans;
    const enum CBLAS_TRANSPOSE b_transpose = gemm->b_transpose == NV_CUBLAS_OP_N ? CblasNoTrans : CblasTrans;
    for (int64_t i = 0; i < gemm->batch; i++) {
        const void *a = matrix_at(gemm, &gemm->a, i);
        const void *b = matrix_at(gemm, &gemm->b, i);
        void *c = matrix_at(gemm, &gemm->c, i);
        if (gemm->element_size == sizeof(float)) {
            cblas_sgemm(CblasColMajor, a_transpose, b_transpose, gemm->c.rows, gemm->c.columns, gemm->depth,
                        (float)gemm->alpha, a, gemm->a.leading, b, gemm->b.leading, (float)gemm->beta, c,
                        gemm->c.leading);
        } else {
            cblas_dgemm(CblasColMajor, a_transpose, b_transpose, gemm->c.rows, gemm->c.columns, gemm->depth,
                        gemm->alpha, a, gemm->a.leading, b, gemm->b.leading, gemm->beta, c, gemm->c.leading);
        }
    }
    if (gemm->workspace) {
        memset(gemm->workspace, POISON,
               gemm->workspace_size < SPOILED_WORKSPACE_SIZE ? gemm->workspace_size : SPOILED_WORKSPACE_SIZE);
    }
}

static CudaEnum check_shape(const Operand *matrix) {
    if (matrix->rows < 0 || matrix->columns < 0) {
        return REFUSE(CUBLAS_STATUS_INVALID_VALUE, "%s has a negative side", matrix->name);
    }
    if (matrix->leading < 1 || matrix->leading < matrix->rows) {
        return REFUSE(CUBLAS_STATUS_INVALID_VALUE, "%s has %lld rows, and a leading dimension of %lld", matrix->name,
                      (long long)matrix->rows, (long long)matrix->leading);
    }
    if (matrix->leading > INT_MAX || matrix->columns > INT_MAX) {
        return REFUSE(CUBLAS_STATUS_NOT_SUPPORTED, "%s is too large for OpenBLAS", matrix->name);
    }
    return CUBLAS_STATUS_SUCCESS;
}

static CudaEnum submit_gemm(cublasHandle_t handle, Gemm *gemm) {
    if (gemm->a_transpose > NV_CUBLAS_OP_T || gemm->b_transpose > NV_CUBLAS_OP_T || gemm->batch < 0) {
        return REFUSE(CUBLAS_STATUS_INVALID_VALUE, "a transpose is unknown, or the batch is negative");
    }
    RETURN_IF_FAILED(check_shape(&gemm->a));
    RETURN_IF_FAILED(check_shape(&gemm->b));
    RETURN_IF_FAILED(check_shape(&gemm->c));
    if (gemm->c.rows == 0 || gemm->c.columns == 0 || gemm->batch == 0) {
        return CUBLAS_STATUS_SUCCESS;
    }
    if ((!handle->stream || !handle->workspace) && invalidate_thread_captures()) {
        return REFUSE(CUBLAS_STATUS_EXECUTION_FAILED, "under capture, set a stream and then a workspace");
    }
    gemm->work = (Work){sizeof *gemm, check_gemm, run_gemm};
    gemm->workspace = handle->workspace;
    gemm->workspace_size = handle->workspace_size;
    return submit(handle->stream, &gemm->work) ? CUBLAS_STATUS_EXECUTION_FAILED : CUBLAS_STATUS_SUCCESS;
}

#define DEFINE_GEMM(symbol, Real)                                                                                      \
    CudaEnum symbol(cublasHandle_t handle, CudaEnum a_transpose, CudaEnum b_transpose, int64_t m, int64_t n,           \
                    int64_t k, const Real *alpha, const Real *a, int64_t a_leading, long long a_stride, const Real *b, \
                    int64_t b_leading, long long b_stride, const Real *beta, Real *c, int64_t c_leading,               \
                    long long c_stride, int64_t batch) {                                                               \
        ENTER_BLAS(handle, NEEDS_CONTEXT);                                                                             \
        if (!alpha || !beta || is_allocated(DEVICE_MEMORY, alpha, 1) || is_allocated(DEVICE_MEMORY, beta, 1)) {        \
            return REFUSE(CUBLAS_STATUS_INVALID_VALUE, "alpha and beta must be in host memory");                       \
        }                                                                                                              \
        Gemm gemm = {.element_size = sizeof(Real),                                                                     \
                     .a_transpose = a_transpose,                                                                       \
                     .b_transpose = b_transpose,                                                                       \
                     .depth = k,                                                                                       \
                     .batch = batch,                                                                                   \
                     .alpha = *alpha,                                                                                  \
                     .beta = *beta,                                                                                    \
                     .a = operand("A", a, a_transpose, m, k, a_leading, a_stride),                                     \
                     .b = operand("B", b, b_transpose, k, n, b_leading, b_stride),                                     \
                     .c = operand("C", c, NV_CUBLAS_OP_N, m, n, c_leading, c_stride)};                                 \
        return submit_gemm(handle, &gemm);                                                                             \
    }

DEFINE_GEMM(cublasSgemmStridedBatched_64, float)
DEFINE_GEMM(cublasDgemmStridedBatched_64, double)
