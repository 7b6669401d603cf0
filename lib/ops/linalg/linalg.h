/* Helpers that the linear algebra ops share. A tensor is a batch of matrices in its last two axes.
 *
 * The gradient rules are written with adjoints (conjugate transposes), as in the literature. The backward pass carries
 * complex gradients conjugated, so each rule conjugates `dy` on the way in and `dx` on the way out. */
#ifndef GTAPE_OPS_LINALG_LINALG_H
#define GTAPE_OPS_LINALG_LINALG_H

#include "ops/families.h"

/* What is known of the shape of a batch of matrices. Any part may be UNKNOWN. */
typedef struct Matrices {
    Shape batch;
    int64_t rows;
    int64_t columns;
    int64_t shorter; /* min(rows, columns) */
} Matrices;

/* Split the shape of `x`. They fail if its rank is below 2, and `squares_of` also if its matrices are not square. */
Matrices matrices_of(Arena *arena, Value x);
Matrices squares_of(Arena *arena, Value x);

/* Returns the shape [batch..., each...]. */
Shape batched(Arena *arena, const Shape *batch, Shape each);

/* The shape rule of an op whose output has the shape of its first input, which must be square matrices. */
void infer_squares(Graph *g, const Node *n, Shape *y);

/* Returns the shape of x in a @ x = b, where `a` has these batch axes and rows, and fails if `b` does not fit. The two
 * batches must be equal unless `broadcasts` is set. */
Shape solution_shape(Arena *arena, const Shape *batch, int64_t rows, Value b, bool broadcasts);

/* The type and shape of one output of a factorization, for a single matrix. */
typedef struct FactorizationPart {
    DType type;
    Shape shape;
} FactorizationPart;

#define PARTS(...) (FactorizationPart[]){__VA_ARGS__}, LENGTH(((FactorizationPart[]){__VA_ARGS__}))

/* Adds a factorization step, and sets y[i] for each part. The inputs broadcast to `batch`. If an input is empty, there
 * is no step and the parts are identity matrices. */
void lower_factorization(Lowering *l, Factorization task, const Shape *batch, const View *x,
                         const FactorizationPart *parts, int part_count, View *y);

/* Return the adjoints [..., columns, rows], and the diagonals [..., n] of square matrices. */
View lower_adjoint(Lowering *l, View x);
View diagonal_view(Arena *arena, View square);

/* Makes the run fail if an LU factorization has a pivot of zero, which means that the matrix is singular. */
void lower_require_pivots(Lowering *l, View lu);

/* Returns the machine epsilon of the type in which arithmetic on `type` is done. */
double rounding_unit(DType type);

/* Returns the gradient of an output as the rules here need it: conjugated, and zeros if the output has none. */
Value upstream_of(Graph *g, const Backward *op, int output);

/* Batched matmuls: a @ b, adjoint(a) @ b and a @ adjoint(b). */
Value times(Graph *g, Value a, Value b);
Value adjoint_times(Graph *g, Value a, Value b);
Value times_adjoint(Graph *g, Value a, Value b);

/* Swap the last two axes. `matrix_adjoint` also conjugates. */
Value matrix_transpose(Graph *g, Value x);
Value matrix_adjoint(Graph *g, Value x);

/* Return the number of rows or columns, as a vector of length 1. */
Value rows_of(Graph *g, Value x);
Value columns_of(Graph *g, Value x);

/* Return the rows or columns in [begin, end). Each bound is a vector of length 1, or NULL for an open end. */
Value rows_between(Graph *g, Value x, Value begin, Value end);
Value columns_between(Graph *g, Value x, Value begin, Value end);

/* Return one [size, size] identity matrix, of booleans or of `type`. `size` is a vector of length 1. */
Value diagonal_mask(Graph *g, Value size);
Value identity_of(Graph *g, DType type, Value size);

/* Turns diagonals [..., n] into diagonal matrices [..., n, n]. */
Value diagonal_matrix(Graph *g, Value diagonal);

/* Reshapes one number for each matrix, [...], to [..., 1, 1], so that it broadcasts against the matrices. */
Value per_matrix(Graph *g, Value x);

typedef enum { UPPER, LOWER } Half;

/* Return the upper or lower triangle of `x`, with zeros in the other half. `half_share` also halves the diagonal, which
 * both triangles share. */
Value triangle(Graph *g, Value x, Half half);
Value half_share(Graph *g, Value x, Half half);

/* Returns inverse(a) @ b, or inverse(adjoint(a)) @ b, for a triangular `a`. */
Value triangle_solved(Graph *g, Value a, Half half, bool is_adjoint, Value b);

/* Returns inverse(a) @ b, or inverse(adjoint(a)) @ b. Where `is_singular` marks a matrix of the batch, the result is
 * NaN in each column in which b is not zero, and the run goes on for the sake of the other matrices. */
Value solved_unless(Graph *g, Value is_singular, Value a, bool is_adjoint, Value b);

/* For an op that reads a Hermitian matrix from its lower triangle: turns the gradient of the whole matrix into that of
 * the triangle. */
Value folded_down(Graph *g, Value gradient);

/* For Qr and Svd: returns the gradient of the first `count` columns of an orthonormal output. With full_matrices the
 * output has more columns. A single real one is determined by the others, and its gradient is folded into theirs. Any
 * others are arbitrary, and a gradient through them is an error. */
Value thin_gradient(Graph *g, const Backward *op, int output, Value count);

#endif
