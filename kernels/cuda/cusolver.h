/* Adds calls of cuSOLVER to a launch's commands. They are LAPACK's routines, on one dense, column-major matrix. */
#ifndef GTAPE_KERNELS_CUDA_CUSOLVER_H
#define GTAPE_KERNELS_CUDA_CUSOLVER_H

#include "kernels/cuda/command.h"

/* Each routine works in place on its first array, and its other arrays are listed here. */
typedef enum {
    SOLVER_POTRF, /* It reads and writes the lower triangle. */
    SOLVER_GETRF, /* the int64 pivots */
    SOLVER_GETRS, /* the pivots, and b [rows, width], which is the only array that changes */
    SOLVER_GEQRF, /* the scales of the reflections */
    SOLVER_ORGQR, /* those scales, of which there are `width` */
    SOLVER_SYEVD, /* the eigenvalues; it reads the lower triangle, and gives vectors if `width` is not 0 */
    SOLVER_GESVD, /* the singular values, u [rows, width] and the adjoint of v; rows must be at least columns */
} SolverRoutine;

enum { SOLVER_ARRAYS = 4 };

typedef struct SolverTask {
    SolverRoutine routine;
    DType type;
    int rows;
    int columns;
    int width;
    CudaEnum operation; /* for SOLVER_GETRS */
    GpuOperand info;    /* an int32 */
} SolverTask;

bool gpu_has_cusolver(Gpu *gpu);

void add_solver_call(GpuCommands *c, SolverTask task, const GpuOperand *arrays, int count);

#endif
