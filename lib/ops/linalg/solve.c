/* MatrixSolve, MatrixTriangularSolve, MatrixInverse and MatrixSolveLs, on dense matrices. */
#include "ops/linalg/linalg.h"

static bool is_adjoint(Arena *arena, const Node *n) {
    return attr_bool(arena, n, "adjoint");
}

static Half half_of(Arena *arena, const Node *n) {
    return attr_bool(arena, n, "lower") ? LOWER : UPPER;
}

static void infer_solve(Graph *g, const Node *n, Shape *y) {
    const Matrices a = squares_of(g->arena, n->x[0]);
    *y = solution_shape(g->arena, &a.batch, a.rows, n->x[1], n->op->variant == SOLVE_TRIANGULAR);
}

static void lower_solve(Lowering *l, const Node *n, const View *x, View *y) {
    const Matrices solution = matrices_of(l->arena, n->y[0]);
    const DType type = n->y[0]->type;
    View parts[2];
    lower_factorization(l, (Factorization){SOLVE_GENERAL, is_adjoint(l->arena, n)}, &solution.batch, x,
                        PARTS({type, SHAPE(solution.rows, solution.columns)},
                              {type_widened(type), SHAPE(solution.rows, solution.rows)}),
                        parts);
    lower_require_pivots(l, parts[1]);
    *y = parts[0];
}

static void lower_triangular_solve(Lowering *l, const Node *n, const View *x, View *y) {
    const Matrices solution = matrices_of(l->arena, n->y[0]);
    const Factorization task = {SOLVE_TRIANGULAR, is_adjoint(l->arena, n),
                                half_of(l->arena, n) == UPPER ? solution.rows - 1 : 0};
    lower_factorization(l, task, &solution.batch, x, PARTS({n->y[0]->type, SHAPE(solution.rows, solution.columns)}), y);
}

static void solve_gradient(Graph *g, const Backward *op) {
    const Node *n = op->node;
    const bool takes_adjoint = is_adjoint(g->arena, n);
    const Attrs opposite = attrs_changed(g->arena, n->attrs, ATTRS(BOOL_ATTR("adjoint", !takes_adjoint)));
    Value db = APPLY_WITH(g, n->op->name, opposite, op->x[0], upstream_of(g, op, 0));
    Value da = neg(g, takes_adjoint ? times_adjoint(g, op->y[0], db) : times_adjoint(g, db, op->y[0]));
    if (n->op->variant == SOLVE_TRIANGULAR) {
        da = summed_like(g, triangle(g, da, half_of(g->arena, n)), op->x[0]);
        db = summed_like(g, db, op->x[1]);
    }
    op->dx[0] = conjugate(g, da);
    op->dx[1] = conjugate(g, db);
}

static void decompose_inverse(Graph *g, const Node *n, Value *y) {
    Value a = n->x[0];
    squares_of(g->arena, a);
    Value sizes = JOIN(g, dims_of(g, a, 0, LAST_AXIS), rows_of(g, a));
    *y = APPLY_WITH(g, "MatrixSolve", n->attrs, a,
                    APPLY(g, "BroadcastTo", identity_of(g, a->type, rows_of(g, a)), sizes));
}

static void inverse_gradient(Graph *g, const Backward *op) {
    Value y = op->y[0];
    Value dy = upstream_of(g, op, 0);
    Value da = is_adjoint(g->arena, op->node) ? times(g, times_adjoint(g, y, dy), y)
                                              : times_adjoint(g, adjoint_times(g, y, dy), y);
    op->dx[0] = conjugate(g, neg(g, da));
}

/* Solves (gram + ridge * I) @ x = b by Cholesky. `gram` is Hermitian, and the sum must be positive definite. */
static Value ridge_solved(Graph *g, Value gram, Value ridge, Value b) {
    Value l = APPLY(g, "Cholesky", add(g, gram, where_or_zero(g, diagonal_mask(g, rows_of(g, gram)), ridge)));
    return triangle_solved(g, l, LOWER, true, triangle_solved(g, l, LOWER, false, b));
}

/* With fast=true, this solves the normal equations, which differ for tall and wide matrices. The sizes may be unknown,
 * so both forms are built, and the one that does not apply is sliced down to no unknowns. */
static void decompose_least_squares(Graph *g, const Node *n, Value *y) {
    require_shape(g->arena, n->x[2]->shape, &SCALAR_SHAPE, "l2_regularizer");
    if (!attr_bool(g->arena, n, "fast")) {
        return;
    }
    check_when_planned(g, n);
    const Matrices sizes = matrices_of(g->arena, n->x[0]);
    solution_shape(g->arena, &sizes.batch, sizes.rows, n->x[1], false);
    Value a = widened(g, n->x[0]);
    Value b = widened(g, n->x[1]);
    Value ridge = cast(g, cast(g, n->x[2], type_real_part(a->type)), a->type);
    Value is_wide = APPLY(g, "Less", rows_of(g, a), columns_of(g, a));
    Value split = where_or_zero(g, is_wide, columns_of(g, a));
    Value height = where_or_zero(g, is_wide, rows_of(g, a));
    Value tall = columns_between(g, a, split, NULL);
    Value wide = rows_between(g, columns_between(g, a, NULL, split), NULL, height);
    Value best_fit = ridge_solved(g, adjoint_times(g, tall, tall), ridge, adjoint_times(g, tall, b));
    Value weights = ridge_solved(g, times_adjoint(g, wide, wide), ridge, rows_between(g, b, NULL, height));
    *y = cast(g, concat(g, VALUES(best_fit, adjoint_times(g, wide, weights)), int_scalar(g, -2)), n->x[0]->type);
}

static void infer_least_squares(Graph *g, const Node *n, Shape *y) {
    const Matrices a = matrices_of(g->arena, n->x[0]);
    *y = solution_shape(g->arena, &a.batch, a.rows, n->x[1], false);
    if (y->rank != UNKNOWN) {
        y->dims[y->rank - 2] = a.columns;
    }
}

/* With fast=false, the op applies the pseudo-inverse and ignores the regularizer. Singular values at the level of
 * rounding count as zero. */
static void lower_least_squares(Lowering *l, const Node *n, const View *x, View *y) {
    const Matrices a = matrices_of(l->arena, n->x[0]);
    const DType type = type_widened(n->y[0]->type);
    const View adjoint = lower_adjoint(l, x[0]);
    View svd[3];
    lower_factorization(l, (Factorization){FACTOR_SVD}, &a.batch, &adjoint,
                        PARTS({type_real_part(type), SHAPE(a.shorter, 1)}, {type, SHAPE(a.columns, a.shorter)},
                              {type, SHAPE(a.shorter, a.rows)}),
                        svd);
    const View s = svd[0];
    const View noise = LOWER_MAP(l, SCALAR_MUL, lower_reduce(l, REDUCE_MAX, s, 1U << a.batch.rank),
                                 lower_filled(l, view_type(s), s.shape, rounding_unit(type) * (double)a.shorter));
    const View inverses = LOWER_MAP(l, SCALAR_SELECT, LOWER_MAP(l, SCALAR_LESS_EQUAL, s, noise),
                                    lower_filled(l, view_type(s), s.shape, 0),
                                    LOWER_MAP(l, SCALAR_DIV, lower_filled(l, view_type(s), s.shape, 1), s));
    const Shape inner = batched(l->arena, &a.batch, SHAPE(a.shorter, size_from_end(x[1].shape, 1)));
    const View projected = lower_matmul(l, svd[2], lower_widened(l, x[1]), CLONE(l->arena, Shape, &inner));
    const View weights = LOWER_MAP(l, SCALAR_MUL, lower_cast(l, inverses, type), projected);
    *y = lower_cast(l, lower_matmul(l, svd[1], weights, n->y[0]->shape), n->y[0]->type);
}

static Value pseudo_solved(Graph *g, const Backward *op, Value a, Value b) {
    return APPLY_WITH(g, "MatrixSolveLs", op->node->attrs, a, b, op->x[2]);
}

/* This is Golub and Pereyra's derivative of the pseudo-inverse, which holds as long as the rank does not change. */
static void least_squares_gradient(Graph *g, const Backward *op) {
    Value a = op->x[0];
    Value x = op->y[0];
    Value dy = upstream_of(g, op, 0);
    Value adjoint = matrix_adjoint(g, a);
    Value db = pseudo_solved(g, op, adjoint, dy);
    Value by_residual = times_adjoint(g, sub(g, op->x[1], times(g, a, x)), pseudo_solved(g, op, a, db));
    Value by_null_space = times_adjoint(g, pseudo_solved(g, op, adjoint, x), sub(g, dy, times(g, adjoint, db)));
    op->dx[0] = conjugate(g, sub(g, add(g, by_residual, by_null_space), times_adjoint(g, db, x)));
    op->dx[1] = conjugate(g, db);
}

const Op solve_ops[] = {
    {"MatrixSolve", "T T", "output", "adjoint=false", TRAINABLE, .infer = infer_solve, .lower = lower_solve,
     .gradient = solve_gradient, .variant = SOLVE_GENERAL},
    {"MatrixTriangularSolve", "T T", "output", "lower=true adjoint=false", TRAINABLE, .infer = infer_solve,
     .lower = lower_triangular_solve, .gradient = solve_gradient, .variant = SOLVE_TRIANGULAR},
    {"MatrixSolveLs", "T T float64", "output", "fast=true", TRAINABLE, .decompose = decompose_least_squares,
     .infer = infer_least_squares, .lower = lower_least_squares, .gradient = least_squares_gradient},

    {"MatrixInverse", "T", "output", "adjoint=false", TRAINABLE, .decompose = decompose_inverse,
     .gradient = inverse_gradient},
    {0},
};
