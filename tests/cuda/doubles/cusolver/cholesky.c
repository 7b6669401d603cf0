/* The Cholesky factorization. */
#include "tests/cuda/doubles/cusolver/job.h"
#include "tests/cuda/doubles/cusolver/lapack.h"

static int solve_potrf(const Job *job) {
    const Matrix *a = &job->matrices[A];
    int info;
    BY_TYPE(a, potrf_, potrf_)(job->flags, COUNT(a->rows), WITH_LEADING(a), &info, 1);
    /* Nothing is promised of the other triangle. */
    FOR_EACH_ELEMENT(a, row, column) {
        if (!is_in_triangle(job->flags[0], row, column)) {
            set_element(a, row, column, POISONED_ELEMENT);
        }
    }
    return info;
}

static Job potrf_job(CudaEnum triangle, int64_t n, CudaEnum type, const void *a, int64_t leading) {
    return (Job){.solve = solve_potrf,
                 .matrices[A] = {"A", IS_WRITTEN, type, a, n, n, leading},
                 .flags = {triangle_letter(triangle)},
                 .mistake = triangle_letter(triangle) ? NULL : "the triangle is unknown"};
}

#define POTRF_PARAMETERS(Data) (CudaEnum triangle, int64_t n, CudaEnum type, Data a, int64_t leading)
DEFINE_GENERIC(cusolverDnXpotrf, POTRF_PARAMETERS, potrf_job(triangle, n, type, a, leading))
