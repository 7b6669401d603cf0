/* MatrixDeterminant and LogMatrixDeterminant. A determinant is a polynomial, so its derivatives exist at singular
 * matrices too. Its gradient is the transposed adjugate, which most of this file computes. */
#include "ops/linalg/linalg.h"

static void infer_determinant(Graph *g, const Node *n, Shape *y) {
    for (int i = 0; i < n->y_count; i++) {
        y[i] = squares_of(g->arena, n->x[0]).batch;
    }
}

/* A determinant, both as the product of the LU pivots and as sign * exp(logarithm). */
typedef struct Determinant {
    View product;
    View sign;
    View logarithm;
} Determinant;

static View over_pivots(Lowering *l, Reduction reduction, View x, const Shape *batch) {
    return lower_reshape(l, lower_reduce(l, reduction, x, 1U << batch->rank), *batch);
}

static Determinant lower_pivots(Lowering *l, const Node *n, const View *x) {
    const Shape *batch = n->y[0]->shape;
    const int64_t size = size_from_end(x->shape, 1);
    const DType type = type_widened(view_type(*x));
    View lu[3];
    lower_factorization(l, (Factorization){FACTOR_LU}, batch, x,
                        PARTS({type, SHAPE(size, size)}, {TYPE_INT64, SHAPE(size)}, {type, SCALAR_SHAPE}), lu);
    const View pivots = diagonal_view(l->arena, lu[0]);
    const View sizes = LOWER_MAP(l, SCALAR_ABS, pivots);
    const View signs = type_in(type, COMPLEXES) ? LOWER_MAP(l, SCALAR_DIV_OR_ZERO, pivots, lower_cast(l, sizes, type))
                                                : LOWER_MAP(l, SCALAR_SIGN, pivots);
    return (Determinant){LOWER_MAP(l, SCALAR_MUL, lu[2], over_pivots(l, REDUCE_PRODUCT, pivots, batch)),
                         LOWER_MAP(l, SCALAR_MUL, lu[2], over_pivots(l, REDUCE_PRODUCT, signs, batch)),
                         over_pivots(l, REDUCE_SUM, LOWER_MAP(l, SCALAR_LOG, sizes), batch)};
}

static void lower_log_determinant(Lowering *l, const Node *n, const View *x, View *y) {
    const Determinant d = lower_pivots(l, n, x);
    y[0] = lower_cast(l, d.sign, n->y[0]->type);
    y[1] = lower_cast(l, d.logarithm, n->y[1]->type);
}

/* The product of the pivots is more exact. The logarithmic form is used only if that product overflowed or
 * underflowed. */
static void lower_determinant(Lowering *l, const Node *n, const View *x, View *y) {
    const Determinant d = lower_pivots(l, n, x);
    const View size = lower_cast(l, LOWER_MAP(l, SCALAR_EXP, d.logarithm), view_type(d.sign));
    const View is_in_range =
        LOWER_MAP(l, SCALAR_IS_FINITE, LOWER_MAP(l, SCALAR_LOG, LOWER_MAP(l, SCALAR_ABS, d.product)));
    *y = lower_cast(l, LOWER_MAP(l, SCALAR_SELECT, is_in_range, d.product, LOWER_MAP(l, SCALAR_MUL, d.sign, size)),
                    n->y[0]->type);
}

/* The complex logarithm of the determinant changes by trace(inverse(a) @ da). The imaginary part of that rotates the
 * sign. */
static void log_determinant_gradient(Graph *g, const Backward *op) {
    Value weight = op->dy[1];
    if (type_in(op->x[0]->type, COMPLEXES)) {
        Value rotation = imaginary_part(g, mul(g, conjugate(g, upstream_of(g, op, 0)), op->y[0]));
        weight = complex_of(g, real_part(g, upstream_of(g, op, 1)), rotation);
    }
    if (weight) {
        Value a = op->x[0];
        Value identities = broadcast_like(g, identity_of(g, a->type, rows_of(g, a)), a);
        Value inverse = solved_unless(g, compared(g, "Equal", op->y[0], 0), a, true, identities);
        op->dx[0] = mul_or_zero(g, per_matrix(g, weight), conjugate(g, inverse));
    }
}

static Value held(Graph *g, Value x) {
    return APPLY(g, "StopGradient", x);
}

/* Returns a value that is zero, but has the derivatives of `x`. */
static Value change_of(Graph *g, Value x) {
    return sub(g, x, held(g, x));
}

static Value invertible_adjugate(Graph *g, Value a) {
    const Value *parts = graph_add_named(g, "LogMatrixDeterminant", NO_ATTRS, &a, 1)->y;
    return mul(g, per_matrix(g, mul(g, parts[0], APPLY(g, "Exp", parts[1]))), APPLY(g, "MatrixInverse", a));
}

/* The SVD of a matrix, held constant and prepared for `lifted_adjugate`. */
typedef struct HeldSvd {
    const Value *svd;
    Value values;    /* the singular values, raised off zero by far less than rounding */
    Value is_lifted; /* [2, n]: each row marks one of the two smallest values */
    Value level;     /* [..., 1]: the smallest of the other values */
} HeldSvd;

static HeldSvd held_svd(Graph *g, Value a) {
    HeldSvd s = {graph_add_named(g, "Svd", NO_ATTRS, VALUES(held(g, a)))->y};
    Value values = real_part(g, s.svd[0]);
    Value across = int_scalar(g, LAST_AXIS);
    Value largest = reduced_keeping_dims(g, "Max", values, across);
    largest = where(g, compared(g, "Equal", largest, 0), scalar_like(g, largest, 1), largest);
    s.values = larger(g, values, scaled(g, largest, 0x1p-80));
    Value from_end = sub(g, rows_of(g, a), iota(g, rows_of(g, a)));
    s.is_lifted = APPLY(g, "Equal", from_end, expand_dims(g, INTS(g, 1, 2), 1));
    s.level = reduced_keeping_dims(g, "Min", where(g, compared(g, "Greater", from_end, 2), s.values, largest), across);
    return s;
}

/* Computes the adjugate of a matrix that may be singular. In the bases of its singular vectors, held constant, the
 * matrix is diagonal. The adjugate is linear in each diagonal element, so it is the mean of four adjugates in which the
 * two smallest are moved far up or far down. Those matrices are safe to invert, so nothing cancels in a determinant's
 * first three derivatives, whatever the rank. */
static Value lifted_adjugate(Graph *g, Value a, const HeldSvd *s) {
    Value u = s->svd[1];
    Value v = s->svd[2];
    const DType real = s->values->type;
    Value corners = cast(g, reshape(g, INTS(g, 2, 2, 2, -2, -2, 2, -2, -2), INTS(g, 4, 2)), real);
    Value moves = mul(g, expand_dims(g, s->level, LAST_AXIS), times(g, corners, cast(g, s->is_lifted, real)));
    Value diagonals = cast(g, add(g, expand_dims(g, s->values, -2), moves), a->type);
    Value change = expand_dims(g, adjoint_times(g, u, times(g, change_of(g, a), v)), -3);
    Value adjugates = invertible_adjugate(g, add(g, diagonal_matrix(g, diagonals), change));
    Value mean = scaled(g, reduced(g, "Sum", adjugates, INTS(g, -3)), 0.25);
    Value orientation = per_matrix(g, APPLY(g, "MatrixDeterminant", times_adjoint(g, u, v)));
    return mul(g, orientation, times_adjoint(g, times(g, v, mean), u));
}

/* det(a) * inverse(a) is the most exact value wherever there is an inverse, but its derivatives cancel badly well
 * before the matrix is singular. So the value and the derivatives each choose between that and `lifted_adjugate`. */
static Value adjugate(Graph *g, Value a) {
    Value determinant = per_matrix(g, APPLY(g, "MatrixDeterminant", a));
    Value has_inverse = compared(g, "NotEqual", determinant, 0);
    Value invertible = where(g, has_inverse, a, identity_of(g, a->type, rows_of(g, a)));
    Value plain = mul(g, determinant, APPLY(g, "MatrixInverse", invertible));
    const HeldSvd s = held_svd(g, a);
    Value lifted = lifted_adjugate(g, a, &s);
    Value is_clear = reduced(g, "All", APPLY(g, "Greater", s.values, scaled(g, s.level, 0x1p-16)), INTS(g, LAST_AXIS));
    Value smooth = where(g, both(g, has_inverse, per_matrix(g, is_clear)), plain, lifted);
    Value change = change_of(g, smooth);
    change = where_or_zero(g, APPLY(g, "Equal", change, change), change); /* drops the NaN of inf - inf */
    return add(g, held(g, where(g, has_inverse, plain, lifted)), change);
}

static void determinant_gradient(Graph *g, const Backward *op) {
    const DType type = op->x[0]->type;
    Value wide = cast(g, op->x[0], type_in(type, COMPLEXES) ? TYPE_COMPLEX128 : TYPE_FLOAT64);
    Value cofactors = matrix_transpose(g, adjugate(g, wide));
    op->dx[0] = cast(g, mul_or_zero(g, per_matrix(g, cast(g, op->dy[0], wide->type)), cofactors), type);
}

const Op determinant_ops[] = {
    {"MatrixDeterminant", "T", "output", NULL, TRAINABLE, .infer = infer_determinant, .lower = lower_determinant,
     .gradient = determinant_gradient},
    {"LogMatrixDeterminant", "T", "sign log_abs_determinant", NULL, TRAINABLE, .infer = infer_determinant,
     .lower = lower_log_determinant, .gradient = log_determinant_gradient},
    {0},
};
