/* Cholesky, Lu, Qr and MatrixSquareRoot. */
#include "ops/linalg/linalg.h"

#include <math.h>

static void lower_cholesky(Lowering *l, const Node *n, const View *x, View *y) {
    const Matrices a = matrices_of(l->arena, n->x[0]);
    lower_factorization(l, (Factorization){FACTOR_CHOLESKY}, &a.batch, x, PARTS({n->y[0]->type, SHAPE(a.rows, a.rows)}),
                        y);
}

/* Returns b @ inverse(adjoint(a)), for a triangular `a`. */
static Value over_adjoint(Graph *g, Value b, Value a, Half half) {
    return matrix_adjoint(g, triangle_solved(g, a, half, false, matrix_adjoint(g, b)));
}

/* Returns a matrix that has the lower triangle of adjoint(l) @ b, for a lower triangular `l`. A large one is multiplied
 * in bands of rows, without the zeros of `l` and most of the other triangle, which is a third of the work. */
static Value lower_product(Graph *g, Value l, Value b) {
    enum { BANDS = 4, SMALLEST_BANDED = 512 };
    const int64_t side = matrices_of(g->arena, l).rows;
    if (side < SMALLEST_BANDED) {
        return adjoint_times(g, l, b);
    }
    Value bands[BANDS];
    for (int i = 0; i < BANDS; i++) {
        Value first = INTS(g, side * i / BANDS);
        Value end = INTS(g, side * (i + 1) / BANDS);
        Value rows = rows_between(g, b, first, NULL);
        Value product = adjoint_times(g, columns_between(g, rows_between(g, l, first, NULL), first, end),
                                      columns_between(g, rows, NULL, end));
        Value rest = APPLY(g, "ZerosLike", columns_between(g, rows_between(g, b, first, end), end, NULL));
        bands[i] = concat(g, VALUES(product, rest), int_scalar(g, -1));
    }
    return concat(g, bands, BANDS, int_scalar(g, -2));
}

/* Returns a matrix whose Hermitian part is the gradient of a = l @ adjoint(l), given the gradient `dl` of the factor.
 * The first solve has an upper triangle on its right, whose zeros a kernel can skip. */
static Value unfactored(Graph *g, Value l, Value dl) {
    Value upper = matrix_adjoint(g, half_share(g, lower_product(g, l, dl), LOWER));
    return triangle_solved(g, l, LOWER, true, matrix_adjoint(g, triangle_solved(g, l, LOWER, true, upper)));
}

/* The op reads only the lower triangle, so only that gets a gradient. TensorFlow splits it between the two
 * triangles. */
static void cholesky_gradient(Graph *g, const Backward *op) {
    op->dx[0] = conjugate(g, folded_down(g, unfactored(g, op->y[0], upstream_of(g, op, 0))));
}

static void decompose_cholesky_grad(Graph *g, const Node *n, Value *y) {
    check_when_planned(g, n);
    squares_of(g->arena, n->x[0]);
    require_shape(g->arena, n->x[1]->shape, n->x[0]->shape, "the gradient");
    Value whole = unfactored(g, triangle(g, n->x[0], LOWER), n->x[1]);
    *y = scaled(g, add(g, whole, matrix_adjoint(g, whole)), 0.5);
}

static void infer_lu(Graph *g, const Node *n, Shape *y) {
    const DType type = attr_type(g->arena, n, "output_idx_type");
    if (!type_in(type, INDICES)) {
        fail(g->arena, "output_idx_type is %s, and must be int32 or int64", type_name(type));
    }
    const Matrices a = squares_of(g->arena, n->x[0]);
    y[0] = batched(g->arena, &a.batch, SHAPE(a.rows, a.rows));
    y[1] = batched(g->arena, &a.batch, SHAPE(a.rows));
}

static void lower_lu(Lowering *l, const Node *n, const View *x, View *y) {
    const Matrices a = matrices_of(l->arena, n->x[0]);
    const DType type = n->x[0]->type;
    View parts[3];
    lower_factorization(l, (Factorization){FACTOR_LU}, &a.batch, x,
                        PARTS({type, SHAPE(a.rows, a.rows)}, {TYPE_INT64, SHAPE(a.rows)}, {type, SCALAR_SHAPE}), parts);
    lower_require_pivots(l, parts[0]);
    y[0] = parts[0];
    y[1] = lower_cast(l, parts[1], n->y[1]->type);
}

/* The factorization is p @ a = l @ u, where l has ones on its diagonal. */
static void lu_gradient(Graph *g, const Backward *op) {
    Value dy = upstream_of(g, op, 0);
    Value size = rows_of(g, op->x[0]);
    Value is_diagonal = diagonal_mask(g, size);
    Value l = where(g, is_diagonal, scalar_like(g, dy, 1), triangle(g, op->y[0], LOWER));
    Value u = triangle(g, op->y[0], UPPER);
    Value below = where(g, is_diagonal, scalar_like(g, dy, 0), triangle(g, adjoint_times(g, l, dy), LOWER));
    Value inner = add(g, below, triangle(g, times_adjoint(g, dy, u), UPPER));
    Value shuffled = over_adjoint(g, triangle_solved(g, l, LOWER, true, inner), u, UPPER);
    Value is_source = APPLY(g, "Equal", expand_dims(g, as_index(g, op->y[1]), LAST_AXIS), iota(g, size));
    op->dx[0] = conjugate(g, adjoint_times(g, where_or_zero(g, is_source, scalar_like(g, dy, 1)), shuffled));
}

static void infer_qr(Graph *g, const Node *n, Shape *y) {
    const Matrices a = matrices_of(g->arena, n->x[0]);
    const int64_t inner = attr_bool(g->arena, n, "full_matrices") ? a.rows : a.shorter;
    y[0] = batched(g->arena, &a.batch, SHAPE(a.rows, inner));
    y[1] = batched(g->arena, &a.batch, SHAPE(inner, a.columns));
}

static void lower_qr(Lowering *l, const Node *n, const View *x, View *y) {
    const Matrices a = matrices_of(l->arena, n->x[0]);
    const DType type = n->x[0]->type;
    const int64_t inner = size_from_end(n->y[0]->shape, 1);
    lower_factorization(l, (Factorization){FACTOR_QR}, &a.batch, x,
                        PARTS({type, SHAPE(a.rows, inner)}, {type, SHAPE(inner, a.columns)}), y);
}

/* The first k = min(rows, columns) columns determine q and a square r. A wide matrix has more columns, and those are
 * only multiplied by adjoint(q). */
static void qr_gradient(Graph *g, const Backward *op) {
    Value a = op->x[0];
    Value k = smaller(g, rows_of(g, a), columns_of(g, a));
    Value q = columns_between(g, op->y[0], NULL, k);
    Value r = columns_between(g, rows_between(g, op->y[1], NULL, k), NULL, k);
    Value dr = rows_between(g, upstream_of(g, op, 1), NULL, k);
    Value rest = columns_between(g, dr, k, NULL);
    Value dq = add(g, thin_gradient(g, op, 0, k), times_adjoint(g, columns_between(g, a, k, NULL), rest));
    Value imbalance = sub(g, times_adjoint(g, columns_between(g, dr, NULL, k), r), adjoint_times(g, q, dq));
    Value half = half_share(g, imbalance, UPPER);
    Value first = over_adjoint(g, add(g, dq, times(g, q, add(g, half, matrix_adjoint(g, half)))), r, UPPER);
    op->dx[0] = conjugate(g, concat(g, VALUES(first, times(g, q, rest)), int_scalar(g, LAST_AXIS)));
}

/* Returns the real part of `root`, or NaN for a matrix with a negative eigenvalue, which has no real principal root. An
 * eigenvalue that rounding took just below zero leaves an imaginary part of about 1e-8, so only a larger one counts. */
static View real_root(Lowering *l, View root, DType type) {
    const uint32_t matrix_axes = 3U << (root.shape->rank - 2);
    const View size = lower_reduce(l, REDUCE_MAX, LOWER_MAP(l, SCALAR_ABS, root), matrix_axes);
    const View excess =
        lower_reduce(l, REDUCE_MAX, LOWER_MAP(l, SCALAR_ABS, LOWER_MAP(l, SCALAR_IMAG, root)), matrix_axes);
    const View bound = LOWER_MAP(l, SCALAR_MUL, size, lower_filled(l, view_type(size), size.shape, 1e-6));
    return LOWER_MAP(l, SCALAR_SELECT, LOWER_MAP(l, SCALAR_LESS_EQUAL, excess, bound), lower_cast(l, root, type),
                     lower_filled(l, type, root.shape, NAN));
}

static void lower_root(Lowering *l, const Node *n, const View *x, View *y) {
    const Matrices a = matrices_of(l->arena, n->x[0]);
    const DType type = n->x[0]->type;
    const View wide = lower_cast(l, x[0], TYPE_COMPLEX128);
    lower_factorization(l, (Factorization){FACTOR_ROOT}, &a.batch, &wide,
                        PARTS({TYPE_COMPLEX128, SHAPE(a.rows, a.rows)}), y);
    *y = type_in(type, COMPLEXES) ? lower_cast(l, *y, type) : real_root(l, *y, type);
}

/* Returns the largest magnitude in each matrix, held constant, or 1 for a matrix of zeros. */
static Value scale_of(Graph *g, Value x) {
    Value largest = reduced_keeping_dims(g, "Max", magnitude(g, APPLY(g, "StopGradient", x)), INTS(g, -2, LAST_AXIS));
    return cast(g, where(g, compared(g, "Equal", largest, 0), scalar_like(g, largest, 1), largest), x->type);
}

/* A matrix function of [[a, e], [0, a]] has, in its upper right block, its derivative at a in the direction e. Here e
 * is first scaled to the size of a, so that neither is lost in the other's rounding. */
static void root_gradient(Graph *g, const Backward *op) {
    Value a = matrix_transpose(g, op->x[0]);
    Value across = int_scalar(g, LAST_AXIS);
    Value own_scale = scale_of(g, op->dy[0]);
    Value common_scale = scale_of(g, a);
    Value top = concat(g, VALUES(a, mul(g, divide(g, op->dy[0], own_scale), common_scale)), across);
    Value bottom = concat(g, VALUES(filled_like(g, a, 0), a), across);
    Value root = APPLY(g, "MatrixSquareRoot", concat(g, VALUES(top, bottom), int_scalar(g, -2)));
    Value corner = columns_between(g, rows_between(g, root, NULL, rows_of(g, a)), rows_of(g, a), NULL);
    Value da = mul(g, divide(g, corner, common_scale), own_scale);
    /* A matrix that has no root, and that the result leaves out, spoils nothing. */
    Value is_left_out = reduced_keeping_dims(g, "All", compared(g, "Equal", op->dy[0], 0), INTS(g, -2, LAST_AXIS));
    op->dx[0] = unless(g, both(g, is_left_out, APPLY(g, "NotEqual", da, da)), 0, da);
}

const Op cholesky_lu_qr_ops[] = {
    {"Cholesky", "T", "output", NULL, TRAINABLE, .infer = infer_squares, .lower = lower_cholesky,
     .gradient = cholesky_gradient},
    {"Lu", "T", "lu p:output_idx_type", "output_idx_type=int32", TRAINABLE, .infer = infer_lu, .lower = lower_lu,
     .gradient = lu_gradient},
    {"Qr", "T", "q r", "full_matrices=false", TRAINABLE, .infer = infer_qr, .lower = lower_qr, .gradient = qr_gradient},
    {"MatrixSquareRoot", "T", "output", NULL, TRAINABLE, .infer = infer_squares, .lower = lower_root,
     .gradient = root_gradient},

    {"CholeskyGrad", "T T", "output", NULL, FLOATS, .decompose = decompose_cholesky_grad},
    {0},
};
