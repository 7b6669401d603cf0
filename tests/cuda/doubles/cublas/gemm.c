/* Strided batches of column-major GEMMs, as work on a stream. */
#include "tests/cuda/doubles/cublas/handle.h"
#include "tests/cuda/doubles/driver/memory.h"
#include "tests/cuda/doubles/library/matrix.h"

#include <stdlib.h>

/* A batch of matrices as they lie in memory, before any transposition. */
typedef struct {
    Matrix first;
    int64_t stride;
    CudaEnum transpose;
} Operand;

typedef struct {
    Routine routine;
    Operand a, b, c;
    int64_t depth, batch;
    bool rounds_to_tf32;
    double alpha, beta;
} Gemm;

static Operand factor(const char *name, CudaEnum type, const void *start, CudaEnum transpose, int64_t rows,
                      int64_t columns, int64_t leading, int64_t stride) {
    const bool is_transposed = transpose != NV_CUBLAS_OP_N;
    return (Operand){
        {name, IS_READ, type, start, is_transposed ? columns : rows, is_transposed ? rows : columns, leading},
        stride,
        transpose};
}

static Matrix matrix_at(const Operand *operand, int64_t index) {
    Matrix matrix = operand->first;
    matrix.start = as_pointer((uintptr_t)matrix.start + index * operand->stride * element_size(matrix.type));
    return matrix;
}

static Region region_of_batch(const Operand *operand, int64_t batch) {
    const Matrix lowest = matrix_at(operand, operand->stride < 0 ? batch - 1 : 0);
    Region region = region_of(&lowest);
    const __int128 size = region.size + (__int128)(batch - 1) * llabs(operand->stride) * element_size(lowest.type);
    region.size = region.size == 0 ? 0 : size > PTRDIFF_MAX ? PTRDIFF_MAX : (size_t)size;
    return region;
}

/* A shift of the first matrix meets it in the column where the shift lands, or by spilling into the next. */
static bool batches_share_elements(const Matrix *c, int64_t stride, int64_t batch) {
    for (int64_t distance = 1; distance < batch; distance++) {
        const int64_t shift = distance * llabs(stride);
        const int64_t column = shift / c->leading;
        const int64_t row = shift % c->leading;
        if ((column < c->columns && row < c->rows) || (column + 1 < c->columns && row + c->rows > c->leading)) {
            return true;
        }
    }
    return false;
}

static void multiply(const Gemm *gemm, Matrix a, Matrix b, Matrix c) {
    const enum CBLAS_TRANSPOSE a_transpose = cblas_transpose(gemm->a.transpose);
    const enum CBLAS_TRANSPOSE b_transpose = cblas_transpose(gemm->b.transpose);
    if (c.type == NV_CUDA_R_32F) {
        cblas_sgemm(CblasColMajor, a_transpose, b_transpose, c.rows, c.columns, gemm->depth, (float)gemm->alpha,
                    a.start, a.leading, b.start, b.leading, (float)gemm->beta, (float *)c.start, c.leading);
    } else {
        cblas_dgemm(CblasColMajor, a_transpose, b_transpose, c.rows, c.columns, gemm->depth, gemm->alpha, a.start,
                    a.leading, b.start, b.leading, gemm->beta, (double *)c.start, c.leading);
    }
}

/* Floats hold every half, bfloat16 and TF32. The caller frees the copy's elements. */
static Matrix copy_as_floats(Matrix matrix, bool rounds_to_tf32) {
    Matrix copy = matrix;
    copy.type = NV_CUDA_R_32F;
    copy.leading = matrix.rows + 1;
    copy.start = allocate(region_of(&copy).size);
    FOR_EACH_ELEMENT(&matrix, row, column) {
        const float value = (float)creal(element_at(&matrix, row, column));
        set_element(&copy, row, column, rounds_to_tf32 ? round_to_tf32(value) : value);
    }
    return copy;
}

static void multiply_narrow(const Gemm *gemm, Matrix a, Matrix b, Matrix c) {
    const Matrix a_copy = copy_as_floats(a, gemm->rounds_to_tf32);
    const Matrix b_copy = copy_as_floats(b, gemm->rounds_to_tf32);
    multiply(gemm, a_copy, b_copy, c);
    free((void *)a_copy.start);
    free((void *)b_copy.start);
}

static void compute_gemm(const void *arguments) {
    const Gemm *gemm = arguments;
    const bool is_narrow = gemm->rounds_to_tf32 || gemm->a.first.type != gemm->c.first.type;
    for (int64_t i = 0; i < gemm->batch; i++) {
        (is_narrow ? multiply_narrow : multiply)(gemm, matrix_at(&gemm->a, i), matrix_at(&gemm->b, i),
                                                 matrix_at(&gemm->c, i));
    }
}

static CudaEnum submit_gemm(cublasHandle_t handle, Gemm *gemm, const void *alpha, const void *beta) {
    const Matrix *c = &gemm->c.first;
    RETURN_IF_FAILED(check_host_memory(alpha, "alpha"));
    RETURN_IF_FAILED(check_host_memory(beta, "beta"));
    if (gemm->a.transpose > NV_CUBLAS_OP_C || gemm->b.transpose > NV_CUBLAS_OP_C || gemm->batch < 0) {
        return REFUSE(CUBLAS_STATUS_INVALID_VALUE, "a transpose is unknown, or the batch is negative");
    }
    RETURN_IF_FAILED(check_shape(&gemm->a.first));
    RETURN_IF_FAILED(check_shape(&gemm->b.first));
    RETURN_IF_FAILED(check_shape(c));
    if (c->rows == 0 || c->columns == 0 || gemm->batch == 0) {
        return CUBLAS_STATUS_SUCCESS;
    }
    if (batches_share_elements(c, gemm->c.stride, gemm->batch)) {
        return REFUSE(CUBLAS_STATUS_EXECUTION_FAILED, "the batches of C share elements");
    }
    gemm->alpha = creal(load_element(c->type, alpha, 0)) * wrongness();
    gemm->beta = creal(load_element(c->type, beta, 0));
    add_region(&gemm->routine, region_of_batch(&gemm->c, gemm->batch));
    add_region(&gemm->routine, region_of_batch(&gemm->a, gemm->batch));
    add_region(&gemm->routine, region_of_batch(&gemm->b, gemm->batch));
    return submit_blas(handle, &gemm->routine, sizeof *gemm);
}

/* Gathers the parameters, which have the same names in each GEMM. */
#define GEMM_OF(factor_type, result_type)                                                                          \
    {                                                                                                              \
        .routine.compute = compute_gemm, .a = factor("A", factor_type, a, a_transpose, m, k, a_leading, a_stride), \
        .b = factor("B", factor_type, b, b_transpose, k, n, b_leading, b_stride),                                  \
        .c = {{"C", IS_WRITTEN, result_type, c, m, n, c_leading}, c_stride}, .depth = k, .batch = batch            \
    }

#define DEFINE_GEMM(symbol, Real, type)                                                                                \
    CudaEnum symbol(cublasHandle_t handle, CudaEnum a_transpose, CudaEnum b_transpose, int64_t m, int64_t n,           \
                    int64_t k, const Real *alpha, const Real *a, int64_t a_leading, long long a_stride, const Real *b, \
                    int64_t b_leading, long long b_stride, const Real *beta, Real *c, int64_t c_leading,               \
                    long long c_stride, int64_t batch) {                                                               \
        ENTER_LIBRARY(handle, NEEDS_CONTEXT);                                                                          \
        Gemm gemm = GEMM_OF(type, type);                                                                               \
        return submit_gemm(handle, &gemm, alpha, beta);                                                                \
    }

DEFINE_GEMM(cublasSgemmStridedBatched_64, float, NV_CUDA_R_32F)
DEFINE_GEMM(cublasDgemmStridedBatched_64, double, NV_CUDA_R_64F)

static bool is_modelled(CudaEnum factors, CudaEnum result, CudaEnum compute) {
    switch (compute) {
    case NV_CUBLAS_COMPUTE_32F:
        return result == NV_CUDA_R_32F && (factors == result || factors == NV_CUDA_R_16F || factors == NV_CUDA_R_16BF);
    case NV_CUBLAS_COMPUTE_32F_FAST_TF32:
        return result == NV_CUDA_R_32F && factors == result;
    default:
        return compute == NV_CUBLAS_COMPUTE_64F && result == NV_CUDA_R_64F && factors == result;
    }
}

CudaEnum cublasGemmStridedBatchedEx_64(cublasHandle_t handle, CudaEnum a_transpose, CudaEnum b_transpose, int64_t m,
                                       int64_t n, int64_t k, const void *alpha, const void *a, CudaEnum a_type,
                                       int64_t a_leading, long long a_stride, const void *b, CudaEnum b_type,
                                       int64_t b_leading, long long b_stride, const void *beta, void *c,
                                       CudaEnum c_type, int64_t c_leading, long long c_stride, int64_t batch,
                                       CudaEnum compute, int algorithm) {
    ENTER_LIBRARY(handle, NEEDS_CONTEXT);
    if (a_type != b_type || !is_modelled(a_type, c_type, compute) || algorithm != NV_CUBLAS_GEMM_DEFAULT) {
        return REFUSE(CUBLAS_STATUS_NOT_SUPPORTED, "these types or this algorithm are unsupported, or not modelled");
    }
    if (a_type == NV_CUDA_R_16BF && card_architecture() < OLDEST_BFLOAT16_ARCHITECTURE) {
        return REFUSE(CUBLAS_STATUS_NOT_SUPPORTED, "sm_%d has no bfloat16", card_architecture());
    }
    Gemm gemm = GEMM_OF(a_type, c_type);
    gemm.rounds_to_tf32 = compute == NV_CUBLAS_COMPUTE_32F_FAST_TF32 && !handle->is_pedantic;
    return submit_gemm(handle, &gemm, alpha, beta);
}
