/* A call of one of cuSOLVER's routines. */
#ifndef GTAPE_TESTS_CUDA_DOUBLES_CUSOLVER_JOB_H
#define GTAPE_TESTS_CUDA_DOUBLES_CUSOLVER_JOB_H

#include "tests/cuda/doubles/library/matrix.h"

/* VALUES are the eigenvalues, the singular values or the scales of the reflectors. B is also the U of an SVD. */
typedef enum { A, B, VT, VALUES, SLOTS } Slot;

typedef struct Job {
    Routine routine;
    /* Returns LAPACK's `info`. */
    int (*solve)(const struct Job *job);
    Matrix matrices[SLOTS]; /* those with no name are unused */
    char flags[2];          /* LAPACK's letters */
    Slot result;            /* what DOUBLE_WRONG scales */
    const char *mistake;    /* in the arguments, if there is one */
    Region pivots;
    int *info;
    double scale;
} Job;

typedef struct {
    void *device;
    size_t device_size;
    void *host;
    size_t host_size;
} Workspaces;

CudaEnum check_job(const Job *job, CudaEnum compute_type);
size_t device_workspace_size(const Job *job);

/* The job must have passed check_job. */
CudaEnum submit_job(cusolverDnHandle_t handle, Job *job, int *info);

/* These serve the generic routines, which have a workspace on each side. */
CudaEnum report_workspaces(Job job, CudaEnum compute_type, size_t *device_size, size_t *host_size);
CudaEnum submit_generic(cusolverDnHandle_t handle, Job job, CudaEnum compute_type, Workspaces workspaces, int *info);

/* These define a generic routine and its query. The routine's own parameters are in brackets, and `job` uses them. */
#define UNBRACKET(...) __VA_ARGS__
#define DEFINE_QUERY(symbol, parameters, job)                                                                 \
    CudaEnum symbol##_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t options, UNBRACKET parameters, \
                                 CudaEnum compute_type, size_t *device_size, size_t *host_size) {             \
        ENTER_LIBRARY(handle, NEEDS_CONTEXT);                                                                 \
        return report_workspaces(job, compute_type, device_size, host_size);                                  \
    }
#define DEFINE_ROUTINE(symbol, parameters, job)                                                                     \
    CudaEnum symbol(cusolverDnHandle_t handle, cusolverDnParams_t options, UNBRACKET parameters,                    \
                    CudaEnum compute_type, void *device, size_t device_size, void *host, size_t host_size,          \
                    int *info) {                                                                                    \
        ENTER_LIBRARY(handle, NEEDS_NO_CAPTURE);                                                                    \
        return submit_generic(handle, job, compute_type, (Workspaces){device, device_size, host, host_size}, info); \
    }

/* PARAMETERS is given the type of a pointer to data, which is constant in the query. */
#define DEFINE_GENERIC(symbol, PARAMETERS, job)         \
    DEFINE_QUERY(symbol, PARAMETERS(const void *), job) \
    DEFINE_ROUTINE(symbol, PARAMETERS(void *), job)

static inline Matrix vector_of(const char *name, Access access, CudaEnum type, const void *start, int64_t length) {
    return (Matrix){name, access, type, start, length, 1, length > 1 ? length : 1};
}

static inline int64_t smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}

/* Returns 0 for an unknown triangle. */
static inline char triangle_letter(CudaEnum triangle) {
    return triangle == NV_CUBLAS_FILL_MODE_LOWER ? 'L' : triangle == NV_CUBLAS_FILL_MODE_UPPER ? 'U' : 0;
}

/* Any letter but L and U stands for the whole matrix. */
static inline bool is_in_triangle(char letter, int64_t row, int64_t column) {
    return letter == 'L' ? row >= column : letter != 'U' || row <= column;
}

#endif
