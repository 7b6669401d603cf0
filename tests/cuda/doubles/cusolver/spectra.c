/* Eigenvalues and singular values, with vectors whose signs and phases are not LAPACK's. */
#include "tests/cuda/doubles/cusolver/job.h"
#include "tests/cuda/doubles/cusolver/lapack.h"
#include "tests/cuda/doubles/driver/faults.h"

#include <math.h>
#include <stdlib.h>

/* The real routines iterate, and promise nothing for such input. */
static void fault_unless_finite(const Matrix *a, char triangle) {
    FOR_EACH_ELEMENT(a, row, column) {
        const double complex value = element_at(a, row, column);
        if (is_in_triangle(triangle, row, column) && !(isfinite(creal(value)) && isfinite(cimag(value)))) {
            raise_fault(CUDA_ERROR_LAUNCH_FAILED, "syevd or gesvd was given a matrix that is not finite");
        }
    }
}

static double complex phase_of(CudaEnum type, int64_t vector) {
    return is_complex(type) ? cexp(I * (double)(1 + vector)) : vector % 2 == 0 ? -1 : 1;
}

static void turn_columns(const Matrix *vectors) {
    FOR_EACH_ELEMENT(vectors, row, column) {
        set_element(vectors, row, column, element_at(vectors, row, column) * phase_of(vectors->type, column));
    }
}

static void turn_rows_back(const Matrix *vectors) {
    FOR_EACH_ELEMENT(vectors, row, column) {
        set_element(vectors, row, column, element_at(vectors, row, column) * conj(phase_of(vectors->type, row)));
    }
}

/* Calls a routine whose complex kind takes a second array to work in. */
#define CALL_WITH_WORK(a, info, real_name, complex_name, ...)                                                  \
    do {                                                                                                       \
        void *work = allocate_work(a);                                                                         \
        void *reals = allocate_work(a);                                                                        \
        const int length = work_length(a);                                                                     \
        is_complex((a)->type)                                                                                  \
            ? BY_PRECISION(a, c##complex_name, z##complex_name)(__VA_ARGS__, work, &length, reals, info, 1, 1) \
            : BY_PRECISION(a, s##real_name, d##real_name)(__VA_ARGS__, work, &length, info, 1, 1);             \
        free(work);                                                                                            \
        free(reals);                                                                                           \
    } while (0)

static int solve_syevd(const Job *job) {
    const Matrix *a = &job->matrices[A];
    fault_unless_finite(a, job->flags[1]);
    int info;
    CALL_WITH_WORK(a, &info, syev_, heev_, &job->flags[0], &job->flags[1], COUNT(a->rows), WITH_LEADING(a),
                   ELEMENTS(&job->matrices[VALUES]));
    (job->flags[0] == 'V' ? turn_columns : poison_matrix)(a);
    return info;
}

static Job syevd_job(CudaEnum mode, CudaEnum triangle, int64_t n, CudaEnum type, const void *a, int64_t leading,
                     CudaEnum value_type, const void *values) {
    const bool is_known = mode <= NV_CUSOLVER_EIG_MODE_VECTOR && triangle_letter(triangle);
    return (Job){.solve = solve_syevd,
                 .matrices[A] = {"A", IS_WRITTEN, type, a, n, n, leading},
                 .matrices[VALUES] = vector_of("W", IS_WRITTEN, value_type, values, n),
                 .flags = {mode == NV_CUSOLVER_EIG_MODE_VECTOR ? 'V' : 'N', triangle_letter(triangle)},
                 .result = VALUES,
                 .mistake = !is_known                       ? "the mode or the triangle is unknown"
                            : value_type != real_type(type) ? "W must have the real type of A"
                                                            : NULL};
}

#define SYEVD_PARAMETERS(Data)                                                                                 \
    (CudaEnum mode, CudaEnum triangle, int64_t n, CudaEnum type, Data a, int64_t leading, CudaEnum value_type, \
     Data values)
DEFINE_GENERIC(cusolverDnXsyevd, SYEVD_PARAMETERS, syevd_job(mode, triangle, n, type, a, leading, value_type, values))

static int solve_gesvd(const Job *job) {
    const Matrix *a = &job->matrices[A];
    const Matrix *u = &job->matrices[B];
    const Matrix *vt = &job->matrices[VT];
    fault_unless_finite(a, 'A');
    int info;
    CALL_WITH_WORK(a, &info, gesvd_, gesvd_, &job->flags[0], &job->flags[1], COUNT(a->rows), COUNT(a->columns),
                   WITH_LEADING(a), ELEMENTS(&job->matrices[VALUES]), WITH_LEADING(u), WITH_LEADING(vt));
    turn_columns(u);
    turn_rows_back(vt);
    poison_matrix(a);
    return info;
}

static bool is_modelled_job(char letter) {
    return letter == 'A' || letter == 'S' || letter == 'N';
}

static const char *gesvd_mistake(const Job *job) {
    const Matrix *matrices = job->matrices;
    const CudaEnum type = matrices[A].type;
    if (!is_modelled_job(job->flags[0]) || !is_modelled_job(job->flags[1])) {
        return "only the jobs A, S and N are modelled";
    }
    if (matrices[B].type != type || matrices[VT].type != type || matrices[VALUES].type != real_type(type)) {
        return "U and VT must have the type of A, and S its real type";
    }
    return matrices[A].rows < matrices[A].columns ? "it needs m >= n" : NULL;
}

#define GESVD_PARAMETERS(Data)                                                                                \
    (signed char u_job, signed char vt_job, int64_t m, int64_t n, CudaEnum type, Data a, int64_t leading,     \
     CudaEnum value_type, Data values, CudaEnum u_type, Data u, int64_t u_leading, CudaEnum vt_type, Data vt, \
     int64_t vt_leading)

/* The leading dimensions must be large enough even for vectors that are not wanted. */
static Job gesvd_job GESVD_PARAMETERS(const void *) {
    Job job = {.solve = solve_gesvd,
               .matrices[A] = {"A", IS_WRITTEN, type, a, m, n, leading},
               .matrices[B] = {"U", IS_WRITTEN, u_type, u, m,
                               u_job == 'A'   ? m
                               : u_job == 'S' ? n
                                              : 0,
                               u_leading},
               .matrices[VT] = {"VT", IS_WRITTEN, vt_type, vt, n, vt_job == 'N' ? 0 : n, vt_leading},
               .matrices[VALUES] = vector_of("S", IS_WRITTEN, value_type, values, n),
               .flags = {u_job, vt_job},
               .result = VALUES};
    job.mistake = gesvd_mistake(&job);
    return job;
}

DEFINE_GENERIC(cusolverDnXgesvd, GESVD_PARAMETERS,
               gesvd_job(u_job, vt_job, m, n, type, a, leading, value_type, values, u_type, u, u_leading, vt_type, vt,
                         vt_leading))
