/* The parameters of STEP_FACTORIZATION, which factors or solves each matrix of a batch. */
#ifndef GTAPE_STEP_FACTORIZATION_H
#define GTAPE_STEP_FACTORIZATION_H

#include <stdbool.h>
#include <stdint.h>

/* Matrices are stored by columns, as in LAPACK, so a batch of m by n matrices has the shape [..., n, m]. Below, k is
 * the smaller of m and n. If a matrix cannot be factored or solved, all its results are NaN. */
typedef enum {
    FACTOR_CHOLESKY, /* The lower triangle of a gives l. */
    FACTOR_LU,       /* The input gives l and u in one matrix, the int64 row permutation, and its sign. */
    FACTOR_QR,       /* The input gives q and r, where q has k or m columns. */
    /* The input gives its singular values in descending order, and optionally u and the adjoint of v, thin or
     * square. */
    FACTOR_SVD,
    FACTOR_HERMITIAN, /* The lower triangle gives real ascending eigenvalues, and optionally eigenvectors. */
    FACTOR_EIGEN,     /* A complex input gives eigenvalues in no particular order, and optionally eigenvectors. */
    FACTOR_ROOT,      /* A complex128 input gives its principal square root. */
    SOLVE_GENERAL,    /* The inputs a and b give x with a x = b, and the l and u of a in one matrix. */
    SOLVE_TRIANGULAR, /* A triangular a and b give x. */
    SOLVE_BANDED,     /* The bands of a, and b, give x. Element i of band d is a[i, i + above - d]. */
} MatrixMethod;

typedef struct Factorization {
    MatrixMethod method;
    bool is_adjoint; /* A solver uses the adjoint of a. */
    int64_t above;   /* A solver reads this many diagonals above the main one. For a triangle, 0 means the lower one. */
    int64_t batch;
} Factorization;

#endif
