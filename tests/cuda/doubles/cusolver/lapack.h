/* OpenBLAS's LAPACK. Fortran takes every argument by address, and after them the length of each string. */
#ifndef GTAPE_TESTS_CUDA_DOUBLES_CUSOLVER_LAPACK_H
#define GTAPE_TESTS_CUDA_DOUBLES_CUSOLVER_LAPACK_H

#include "tests/cuda/doubles/library/matrix.h"

typedef const char *Letter;
typedef const int *Count;

typedef void Potrf(Letter, Count, void *a, Count, int *info, size_t);
typedef void Getrf(Count, Count, void *a, Count, int *pivots, int *info);
typedef void Getrs(Letter, Count, Count, void *a, Count, int *pivots, void *b, Count, int *info, size_t);
typedef void Geqrf(Count, Count, void *a, Count, void *scales, void *work, Count, int *info);
typedef void Orgqr(Count, Count, Count, void *a, Count, void *scales, void *work, Count, int *info);
typedef void Syev(Letter, Letter, Count, void *a, Count, void *values, void *work, Count, int *info, size_t, size_t);
typedef void Heev(Letter, Letter, Count, void *a, Count, void *values, void *work, Count, void *reals, int *info,
                  size_t, size_t);
typedef void RealGesvd(Letter, Letter, Count, Count, void *a, Count, void *values, void *u, Count, void *vt, Count,
                       void *work, Count, int *info, size_t, size_t);
typedef void ComplexGesvd(Letter, Letter, Count, Count, void *a, Count, void *values, void *u, Count, void *vt, Count,
                          void *work, Count, void *reals, int *info, size_t, size_t);

Potrf spotrf_, dpotrf_, cpotrf_, zpotrf_;
Getrf sgetrf_, dgetrf_, cgetrf_, zgetrf_;
Getrs sgetrs_, dgetrs_, cgetrs_, zgetrs_;
Geqrf sgeqrf_, dgeqrf_, cgeqrf_, zgeqrf_;
Orgqr sorgqr_, dorgqr_, cungqr_, zungqr_;
Syev ssyev_, dsyev_;
Heev cheev_, zheev_;
RealGesvd sgesvd_, dgesvd_;
ComplexGesvd cgesvd_, zgesvd_;

/* These choose the routine for a matrix. */
#define BY_PRECISION(matrix, single, twice) (real_type((matrix)->type) == NV_CUDA_R_32F ? single : twice)
#define BY_TYPE(matrix, real_name, complex_name)                                         \
    (is_complex((matrix)->type) ? BY_PRECISION(matrix, c##complex_name, z##complex_name) \
                                : BY_PRECISION(matrix, s##real_name, d##real_name))

/* These make Fortran's arguments. */
#define COUNT(value) (&(int){(int)(value)})
#define ELEMENTS(matrix) ((void *)(matrix)->start)
#define WITH_LEADING(matrix) ELEMENTS(matrix), COUNT((matrix)->leading)

/* So many elements are enough for each array that these routines work in. */
static inline int work_length(const Matrix *a) {
    return 64 * (int)(1 + a->rows + a->columns);
}

static inline void *allocate_work(const Matrix *a) {
    return allocate(work_length(a) * element_size(a->type));
}

#endif
