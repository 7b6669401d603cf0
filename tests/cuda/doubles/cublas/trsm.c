/* Triangular solves, as work on a stream. */
#include "tests/cuda/doubles/cublas/handle.h"
#include "tests/cuda/doubles/library/matrix.h"

enum { SIDE_RIGHT = 1, DIAGONAL_UNIT = 1 };

typedef struct {
    Routine routine;
    CudaEnum side, triangle, transpose, diagonal;
    Matrix a, b;
    double complex alpha;
} Trsm;

static void compute_trsm(const void *arguments) {
    const Trsm *trsm = arguments;
#define SOLVE(function, alpha)                                                                                        \
    function(CblasColMajor, trsm->side == SIDE_RIGHT ? CblasRight : CblasLeft,                                        \
             trsm->triangle == NV_CUBLAS_FILL_MODE_LOWER ? CblasLower : CblasUpper, cblas_transpose(trsm->transpose), \
             trsm->diagonal == DIAGONAL_UNIT ? CblasUnit : CblasNonUnit, trsm->b.rows, trsm->b.columns, alpha,        \
             trsm->a.start, trsm->a.leading, (void *)trsm->b.start, trsm->b.leading)
    switch (trsm->a.type) {
    case NV_CUDA_R_32F:
        SOLVE(cblas_strsm, (float)creal(trsm->alpha));
        break;
    case NV_CUDA_R_64F:
        SOLVE(cblas_dtrsm, creal(trsm->alpha));
        break;
    case NV_CUDA_C_32F:
        SOLVE(cblas_ctrsm, &(float complex){(float complex)trsm->alpha});
        break;
    default:
        SOLVE(cblas_ztrsm, &trsm->alpha);
    }
}

static CudaEnum submit_trsm(cublasHandle_t handle, Trsm *trsm, const void *alpha) {
    RETURN_IF_FAILED(check_host_memory(alpha, "alpha"));
    if (trsm->side > SIDE_RIGHT || trsm->triangle > NV_CUBLAS_FILL_MODE_UPPER || trsm->transpose > NV_CUBLAS_OP_C ||
        trsm->diagonal > DIAGONAL_UNIT) {
        return REFUSE(CUBLAS_STATUS_INVALID_VALUE, "the side, triangle, transpose or diagonal is unknown");
    }
    RETURN_IF_FAILED(check_shape(&trsm->a));
    RETURN_IF_FAILED(check_shape(&trsm->b));
    if (trsm->b.rows == 0 || trsm->b.columns == 0) {
        return CUBLAS_STATUS_SUCCESS;
    }
    trsm->alpha = load_element(trsm->a.type, alpha, 0) * wrongness();
    add_region(&trsm->routine, region_of(&trsm->b));
    add_region(&trsm->routine, region_of(&trsm->a));
    return submit_blas(handle, &trsm->routine, sizeof *trsm);
}

#define DEFINE_TRSM(symbol, T, type)                                                                                \
    CudaEnum symbol(cublasHandle_t handle, CudaEnum side, CudaEnum triangle, CudaEnum transpose, CudaEnum diagonal, \
                    int m, int n, const T *alpha, const T *a, int a_leading, T *b, int b_leading) {                 \
        ENTER_LIBRARY(handle, NEEDS_CONTEXT);                                                                       \
        const int order = side == SIDE_RIGHT ? n : m;                                                               \
        Trsm trsm = {{.compute = compute_trsm}, side, triangle, transpose, diagonal};                               \
        trsm.a = (Matrix){"A", IS_READ, type, a, order, order, a_leading};                                          \
        trsm.b = (Matrix){"B", IS_WRITTEN, type, b, m, n, b_leading};                                               \
        return submit_trsm(handle, &trsm, alpha);                                                                   \
    }

DEFINE_TRSM(cublasStrsm_v2, float, NV_CUDA_R_32F)
DEFINE_TRSM(cublasDtrsm_v2, double, NV_CUDA_R_64F)
DEFINE_TRSM(cublasCtrsm_v2, cuComplex, NV_CUDA_C_32F)
DEFINE_TRSM(cublasZtrsm_v2, cuDoubleComplex, NV_CUDA_C_64F)
