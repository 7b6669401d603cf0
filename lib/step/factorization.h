/* The work that a factorization step does on each matrix of a batch. */
#ifndef GTAPE_STEP_FACTORIZATION_H
#define GTAPE_STEP_FACTORIZATION_H

#include <stdbool.h>
#include <stdint.h>

/* Matrices are stored by columns, as LAPACK has them: a batch of m by n has the shape [..., n, m]. k is the lesser of m
 * and n. Where the work cannot be done, all that it gives is NaN. */
typedef enum {
    FACTOR_CHOLESKY,  /* the lower triangle of a gives l */
    FACTOR_LU,        /* a gives l and u in one matrix, the int64 order of a's rows in them, and that order's sign */
    FACTOR_QR,        /* a gives q and r; q has k or m columns */
    FACTOR_SVD,       /* a gives real falling values and, if wanted, u and the adjoint of v, each thin or square */
    FACTOR_HERMITIAN, /* the lower triangle of a gives real rising eigenvalues and, if wanted, eigenvectors */
    FACTOR_EIGEN,     /* complex a gives eigenvalues in no order and, if wanted, eigenvectors */
    FACTOR_ROOT,      /* complex128 a gives its principal square root */
    SOLVE_GENERAL,    /* a and b give x, and a's l and u in one matrix */
    SOLVE_TRIANGULAR, /* a and b give x */
    SOLVE_BANDED,     /* bands and b give x; band d holds a[i, i + above - d] at place i */
} MatrixMethod;

typedef struct Factorization {
    MatrixMethod method;
    bool is_adjoint; /* a solver takes the adjoint of a */
    int64_t above;   /* how many diagonals above the main one it reads; a triangle is the lower one if none */
    int64_t batch;
} Factorization;

#endif
