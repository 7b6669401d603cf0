/* What the ops of linear algebra share. A tensor is a batch of matrices in its last two axes.
 *
 * Their rules are written with adjoints, as the literature has them, so each conjugates `dy` and `dx`. */
#ifndef GTAPE_OPS_LINALG_LINALG_H
#define GTAPE_OPS_LINALG_LINALG_H

#include "ops/families.h"

typedef struct Matrices {
    Shape batch;
    int64_t rows;
    int64_t columns;
    int64_t shorter; /* the lesser of those two */
} Matrices;

/* What is known of a value's sizes. These fail if it cannot be such matrices. */
Matrices matrices_of(Arena *arena, Value x);
Matrices squares_of(Arena *arena, Value x);

/* `each` for every member of a batch. */
Shape batched(Arena *arena, const Shape *batch, Shape each);

void infer_squares(Graph *g, const Node *n, Shape *y);

/* The shape of x in a x = b, where a has these batch axes and rows. */
Shape solution_shape(Arena *arena, const Shape *batch, int64_t rows, Value b, bool broadcasts);

/* What a factorization gives for one matrix. */
typedef struct Part {
    DType type;
    Shape shape;
} Part;

#define PARTS(...) (Part[]){__VA_ARGS__}, LENGTH(((Part[]){__VA_ARGS__}))

/* Sets a view for each part. The inputs broadcast to `batch`. Where one is empty, the parts are identity matrices. */
void lower_factorization(Lowering *l, Factorization task, const Shape *batch, const View *x, const Part *parts,
                         int part_count, View *y);

View lower_adjoint(Lowering *l, View x);
View diagonal_view(Arena *arena, View square);

/* Makes the run fail if a factorization into l and u met a pivot of zero. */
void lower_require_pivots(Lowering *l, View lu);

/* The gap between 1 and the next number of the type that arithmetic on `type` is done in. */
double rounding_unit(DType type);

/* An output's gradient as the rules here want it: conjugated, and zeros if it has none. */
Value upstream_of(Graph *g, const Backward *op, int output);

/* a b, a* b and a b*, where * is the adjoint. */
Value times(Graph *g, Value a, Value b);
Value adjoint_times(Graph *g, Value a, Value b);
Value times_adjoint(Graph *g, Value a, Value b);

Value matrix_transpose(Graph *g, Value x);
Value matrix_adjoint(Graph *g, Value x);

/* Sizes, as vectors of one. */
Value rows_of(Graph *g, Value x);
Value columns_of(Graph *g, Value x);

/* The rows or columns in [begin, end), which are vectors of one. NULL stands for the edge. */
Value rows_between(Graph *g, Value x, Value begin, Value end);
Value columns_between(Graph *g, Value x, Value begin, Value end);

/* One square matrix of booleans; `size` is a vector of one. */
Value diagonal_mask(Graph *g, Value size);
Value identity_of(Graph *g, DType type, Value size);
Value diagonal_matrix(Graph *g, Value diagonal);

/* A number for each matrix of a batch, shaped to broadcast against it. */
Value per_matrix(Graph *g, Value x);

typedef enum { UPPER, LOWER } Half;

/* `x` with zeros in the other half. The second also halves the diagonal, which the two halves share. */
Value triangle(Graph *g, Value x, Half half);
Value half_share(Graph *g, Value x, Half half);

/* The inverse of a triangle, or of its adjoint, times `b`. */
Value triangle_solved(Graph *g, Value a, Half half, bool is_adjoint, Value b);

/* The gradient of the lower triangle that stands for a Hermitian matrix, from that of the whole matrix. */
Value folded_down(Graph *g, Value gradient);

/* The gradient of a basis's first `count` columns, from that of the whole. The rest follow from them if they are one
 * real column; any more are arbitrary, and it fails. */
Value thin_gradient(Graph *g, const Backward *op, int output, Value count);

#endif
