/* The LU factorization, and solves with it. */
#include "tests/cuda/doubles/cusolver/job.h"
#include "tests/cuda/doubles/cusolver/lapack.h"
#include "tests/cuda/doubles/driver/faults.h"

#include <stdlib.h>

static Region pivots_at(Access access, const int64_t *start, int64_t count) {
    return (Region){"the pivots", access, start, count * sizeof *start, sizeof *start};
}

static int solve_getrf(const Job *job) {
    const Matrix *a = &job->matrices[A];
    const int64_t count = smaller(a->rows, a->columns);
    int *pivots = allocate(count * sizeof *pivots);
    int info;
    BY_TYPE(a, getrf_, getrf_)(COUNT(a->rows), COUNT(a->columns), WITH_LEADING(a), pivots, &info);
    for (int64_t i = 0; i < count; i++) {
        ((int64_t *)job->pivots.start)[i] = pivots[i];
    }
    free(pivots);
    return info;
}

static Job getrf_job(int64_t m, int64_t n, CudaEnum type, const void *a, int64_t leading, const int64_t *pivots) {
    return (Job){.solve = solve_getrf,
                 .matrices[A] = {"A", IS_WRITTEN, type, a, m, n, leading},
                 .pivots = pivots_at(IS_WRITTEN, pivots, smaller(m, n))};
}

DEFINE_QUERY(cusolverDnXgetrf, (int64_t m, int64_t n, CudaEnum type, const void *a, int64_t leading),
             getrf_job(m, n, type, a, leading, NULL))
DEFINE_ROUTINE(cusolverDnXgetrf, (int64_t m, int64_t n, CudaEnum type, void *a, int64_t leading, int64_t *pivots),
               getrf_job(m, n, type, a, leading, pivots))

static int *narrow_pivots(const int64_t *pivots, int64_t count) {
    int *narrow = allocate(count * sizeof *narrow);
    for (int64_t i = 0; i < count; i++) {
        if (pivots[i] < 1 || pivots[i] > count) {
            free(narrow);
            raise_fault(CUDA_ERROR_ILLEGAL_ADDRESS, "getrs was given a pivot of %lld", (long long)pivots[i]);
        }
        narrow[i] = (int)pivots[i];
    }
    return narrow;
}

static int solve_getrs(const Job *job) {
    const Matrix *a = &job->matrices[A];
    const Matrix *b = &job->matrices[B];
    int *pivots = narrow_pivots(job->pivots.start, a->rows);
    Getrs *getrs = BY_TYPE(a, getrs_, getrs_);
    int info;
    getrs(job->flags, COUNT(a->rows), COUNT(b->columns), WITH_LEADING(a), pivots, WITH_LEADING(b), &info, 1);
    free(pivots);
    return info;
}

CudaEnum cusolverDnXgetrs(cusolverDnHandle_t handle, cusolverDnParams_t options, CudaEnum transpose, int64_t n,
                          int64_t columns, CudaEnum a_type, const void *a, int64_t a_leading, const int64_t *pivots,
                          CudaEnum b_type, void *b, int64_t b_leading, int *info) {
    ENTER_LIBRARY(handle, NEEDS_NO_CAPTURE);
    if (transpose > NV_CUBLAS_OP_C) {
        return REFUSE(CUSOLVER_STATUS_INVALID_VALUE, "the transpose is unknown");
    }
    Job job = {.solve = solve_getrs,
               .matrices[A] = {"A", IS_READ, a_type, a, n, n, a_leading},
               .matrices[B] = {"B", IS_WRITTEN, b_type, b, n, columns, b_leading},
               .flags = {"NTC"[transpose]},
               .result = B,
               .pivots = pivots_at(IS_READ, pivots, n)};
    RETURN_IF_FAILED(check_job(&job, b_type));
    return submit_job(handle, &job, info);
}
