/* Factorizes or solves one matrix of a factorization step with LAPACK. */
#ifndef GTAPE_KERNELS_CPU_LAPACK_H
#define GTAPE_KERNELS_CPU_LAPACK_H

#include "kernels/cpu/blas.h"

enum { LAPACK_INPUTS = 2, LAPACK_OUTPUTS = 3, LAPACK_ROUTINES = 3 };

/* One matrix's operands, all aligned. A method may overwrite an input, and point an output at it. */
typedef struct LapackProblem {
    const Factorization *task;
    FortranRoutine routines[LAPACK_ROUTINES];
    const Cpu *cpu;
    int parts; /* this many threads may share the work on the matrix */
    DType type;
    int rows; /* of the first input */
    int columns;
    int width; /* the columns of the second input, or else of the first output that is a matrix */
    int output_count;
    int64_t counts[LAPACK_OUTPUTS];
    char *inputs[LAPACK_INPUTS];
    char *outputs[LAPACK_OUTPUTS];
    char *work;
    char *reals;
    int *integers;
    int work_count;
    int real_count;
    int integer_count;
} LapackProblem;

typedef struct LapackSolver {
    bool (*solve)(LapackProblem *p); /* returns false if there is no solution */
    const char *real_routines[LAPACK_ROUTINES];
    const char *complex_routines[LAPACK_ROUTINES];
    bool iterates; /* an iterative method needs finite input, and workspace for several matrices */
    bool divides;  /* it can share one matrix among threads */
} LapackSolver;

const LapackSolver *lapack_solver(MatrixMethod method);

/* Whether the first input is finite wherever the method may read it. */
bool lapack_input_is_finite(const LapackProblem *p);

#endif
