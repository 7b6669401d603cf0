/* The QR factorization, and the Q that its reflectors make. */
#include "tests/cuda/doubles/cusolver/job.h"
#include "tests/cuda/doubles/cusolver/lapack.h"

#include <stdlib.h>

static int solve_geqrf(const Job *job) {
    const Matrix *a = &job->matrices[A];
    const Matrix *scales = &job->matrices[VALUES];
    Geqrf *geqrf = BY_TYPE(a, geqrf_, geqrf_);
    void *work = allocate_work(a);
    int info;
    geqrf(COUNT(a->rows), COUNT(a->columns), WITH_LEADING(a), ELEMENTS(scales), work, COUNT(work_length(a)), &info);
    free(work);
    return info;
}

static Job geqrf_job(int64_t m, int64_t n, CudaEnum type, const void *a, int64_t leading, CudaEnum scale_type,
                     const void *scales) {
    return (Job){.solve = solve_geqrf,
                 .matrices[A] = {"A", IS_WRITTEN, type, a, m, n, leading},
                 .matrices[VALUES] = vector_of("tau", IS_WRITTEN, type, scales, smaller(m, n)),
                 .mistake = scale_type == type ? NULL : "tau must have the type of A"};
}

#define GEQRF_PARAMETERS(Data) \
    (int64_t m, int64_t n, CudaEnum type, Data a, int64_t leading, CudaEnum scale_type, Data scales)
DEFINE_GENERIC(cusolverDnXgeqrf, GEQRF_PARAMETERS, geqrf_job(m, n, type, a, leading, scale_type, scales))

static int solve_orgqr(const Job *job) {
    const Matrix *a = &job->matrices[A];
    const Matrix *scales = &job->matrices[VALUES];
    Orgqr *orgqr = BY_TYPE(a, orgqr_, ungqr_);
    void *work = allocate_work(a);
    int info;
    orgqr(COUNT(a->rows), COUNT(a->columns), COUNT(scales->rows), WITH_LEADING(a), ELEMENTS(scales), work,
          COUNT(work_length(a)), &info);
    free(work);
    return info;
}

static Job orgqr_job(int m, int n, int k, CudaEnum type, const void *a, int leading, const void *scales) {
    return (Job){.solve = solve_orgqr,
                 .matrices[A] = {"A", IS_WRITTEN, type, a, m, n, leading},
                 .matrices[VALUES] = vector_of("tau", IS_READ, type, scales, k),
                 .mistake = m >= n && n >= k ? NULL : "it needs m >= n >= k"};
}

/* These older routines count their workspace in elements. */
#define DEFINE_ORGQR(symbol, T, type)                                                                                 \
    CudaEnum symbol##_bufferSize(cusolverDnHandle_t handle, int m, int n, int k, const T *a, int leading,             \
                                 const T *scales, int *length) {                                                      \
        ENTER_LIBRARY(handle, NEEDS_CONTEXT);                                                                         \
        const Job job = orgqr_job(m, n, k, type, a, leading, scales);                                                 \
        RETURN_IF_FAILED(check_job(&job, type));                                                                      \
        *length = (int)(device_workspace_size(&job) / element_size(type));                                            \
        return CUSOLVER_STATUS_SUCCESS;                                                                               \
    }                                                                                                                 \
    CudaEnum symbol(cusolverDnHandle_t handle, int m, int n, int k, T *a, int leading, const T *scales, T *workspace, \
                    int length, int *info) {                                                                          \
        ENTER_LIBRARY(handle, NEEDS_NO_CAPTURE);                                                                      \
        Job job = orgqr_job(m, n, k, type, a, leading, scales);                                                       \
        RETURN_IF_FAILED(check_job(&job, type));                                                                      \
        RETURN_IF_FAILED(check_workspace_size(length *element_size(type), device_workspace_size(&job)));              \
        add_workspace(&job.routine, workspace, length *element_size(type));                                           \
        return submit_job(handle, &job, info);                                                                        \
    }

DEFINE_ORGQR(cusolverDnSorgqr, float, NV_CUDA_R_32F)
DEFINE_ORGQR(cusolverDnDorgqr, double, NV_CUDA_R_64F)
DEFINE_ORGQR(cusolverDnCungqr, cuComplex, NV_CUDA_C_32F)
DEFINE_ORGQR(cusolverDnZungqr, cuDoubleComplex, NV_CUDA_C_64F)
