/* Factorizes or solves one matrix of a factorization step with LAPACK. */
#ifndef GTAPE_KERNELS_CPU_LAPACK_H
#define GTAPE_KERNELS_CPU_LAPACK_H

#include "kernels/cpu/blas.h"

enum { MOST_INPUTS = 2, MOST_OUTPUTS = 3, MOST_ROUTINES = 2 };

/* One matrix's operands, all in aligned scratch memory. A method may overwrite an input, and point an output at it. */
typedef struct Problem {
    const Factorization *task;
    Routine routines[MOST_ROUTINES];
    DType type;
    int rows; /* of the first input */
    int columns;
    int width; /* the columns of the second input, or else of the first output that is a matrix */
    int output_count;
    int64_t counts[MOST_OUTPUTS];
    char *inputs[MOST_INPUTS];
    char *outputs[MOST_OUTPUTS];
    char *work;
    char *reals;
    int *integers;
    int work_count;
    int real_count;
    int integer_count;
} Problem;

typedef struct Solver {
    bool (*solve)(Problem *p); /* returns false if there is no solution */
    const char *real_routines[MOST_ROUTINES];
    const char *complex_routines[MOST_ROUTINES];
    bool iterates; /* an iterative method needs finite input, and workspace for several matrices */
} Solver;

const Solver *lapack_solver(MatrixMethod method);

#endif
