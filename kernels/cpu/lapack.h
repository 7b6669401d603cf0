/* One matrix's share of a factorization step, done by LAPACK. */
#ifndef GTAPE_KERNELS_CPU_LAPACK_H
#define GTAPE_KERNELS_CPU_LAPACK_H

#include "kernels/cpu/blas.h"

enum { MOST_INPUTS = 2, MOST_OUTPUTS = 3, MOST_ROUTINES = 2 };

/* Every pointer is to aligned scratch memory. A method may overwrite an input, and point an output at it. */
typedef struct Problem {
    const Factorization *task;
    Routine routines[MOST_ROUTINES];
    DType type;
    int rows; /* of the first input */
    int columns;
    int width; /* the columns of the second input, or of the first matrix that is given */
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
    bool (*solve)(Problem *p); /* false if there is no answer */
    const char *real_routines[MOST_ROUTINES];
    const char *complex_routines[MOST_ROUTINES];
    bool iterates; /* needs finite numbers, and room for several matrices */
} Solver;

const Solver *lapack_solver(MatrixMethod method);

#endif
