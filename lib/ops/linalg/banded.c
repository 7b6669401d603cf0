/* Solves and matmuls with banded and tridiagonal matrices. A matrix is given as its diagonals [..., count, n], highest
 * first, with each element at the index of its row. Entries that fall outside the matrix are never read. */
#include "ops/linalg/linalg.h"

enum { TRIDIAGONAL, TRIANGULAR };

static bool is_adjoint(Arena *arena, const Node *n) {
    return n->op->variant == TRIANGULAR && attr_bool(arena, n, "adjoint");
}

static void infer_banded_solve(Graph *g, const Node *n, Shape *y) {
    const Matrices bands = matrices_of(g->arena, n->x[0]);
    if (n->op->variant == TRIDIAGONAL) {
        if (attr_bool(g->arena, n, "perturb_singular")) {
            fail(g->arena, "gtape has no perturb_singular");
        }
        const Shape expected = batched(g->arena, &bands.batch, SHAPE(3, bands.columns));
        require_shape(g->arena, n->x[0]->shape, &expected, "the tensor of diagonals");
    } else if (bands.shorter != UNKNOWN && (bands.rows == 0 || bands.rows > bands.columns)) {
        fail(g->arena, "a triangle cannot have bands of the shape %s", shape_text(g->arena, n->x[0]->shape));
    }
    *y = solution_shape(g->arena, &bands.batch, bands.columns, n->x[1], n->op->variant == TRIANGULAR);
}

/* The step always pivots. If `partial_pivoting` is off, that changes only the rounding. */
static void lower_banded_solve(Lowering *l, const Node *n, const View *x, View *y) {
    const Matrices solution = matrices_of(l->arena, n->y[0]);
    const int64_t above = n->op->variant == TRIDIAGONAL     ? 1
                          : attr_bool(l->arena, n, "lower") ? 0
                                                            : size_from_end(x[0].shape, 2) - 1;
    lower_factorization(l, (Factorization){SOLVE_BANDED, is_adjoint(l->arena, n), above}, &solution.batch, x,
                        PARTS({n->y[0]->type, SHAPE(solution.rows, solution.columns)}), y);
}

/* The column of the matrix in which each entry of the bands lies. Both values are [count, n]. */
typedef struct BandPositions {
    Value column; /* 0 for an entry outside the matrix */
    Value is_inside;
} BandPositions;

static BandPositions band_positions(Graph *g, Value bands, Value above) {
    Value size = columns_of(g, bands);
    Value column = add(g, iota(g, size), expand_dims(g, sub(g, above, iota(g, rows_of(g, bands))), 1));
    Value is_inside = both(g, compared(g, "GreaterEqual", column, 0), APPLY(g, "Less", column, size));
    return (BandPositions){where_or_zero(g, is_inside, column), is_inside};
}

/* Returns [..., count, n, k]: the row of `x` that each entry of the bands multiplies, or zeros outside the matrix. */
static Value rows_met(Graph *g, Value x, BandPositions positions) {
    Value stack = reshape(g, x, JOIN(g, span_of(g, x, 0, -2), rows_of(g, x), columns_of(g, x)));
    Value rows = gather(g, stack, positions.column, 1, 0);
    rows = where_or_zero(g, expand_dims(g, positions.is_inside, LAST_AXIS), rows);
    return reshape(g, rows, JOIN(g, dims_of(g, x, 0, -2), shape_of(g, positions.column), columns_of(g, x)));
}

/* Returns the bands of -left @ adjoint(right), without forming the whole matrix. */
static Value outer_bands(Graph *g, Value left, Value right, BandPositions positions) {
    Value terms = mul(g, expand_dims(g, left, -3), rows_met(g, conjugate(g, right), positions));
    return neg(g, reduced(g, "Sum", terms, INTS(g, LAST_AXIS)));
}

static void triangular_gradient(Graph *g, const Backward *op) {
    const bool takes_adjoint = is_adjoint(g->arena, op->node);
    const Attrs opposite = attrs_changed(g->arena, op->node->attrs, ATTRS(BOOL_ATTR("adjoint", !takes_adjoint)));
    Value bands = op->x[0];
    Value db = APPLY_WITH(g, "BandedTriangularSolve", opposite, bands, upstream_of(g, op, 0));
    Value above = attr_bool(g->arena, op->node, "lower") ? INTS(g, 0) : plus(g, rows_of(g, bands), -1);
    Value da =
        outer_bands(g, takes_adjoint ? op->y[0] : db, takes_adjoint ? db : op->y[0], band_positions(g, bands, above));
    op->dx[0] = conjugate(g, summed_like(g, da, bands));
    op->dx[1] = conjugate(g, summed_like(g, db, op->x[1]));
}

static Value adjoint_diagonals(Graph *g, Value diagonals, BandPositions positions) {
    Value size = columns_of(g, diagonals);
    Value places = add(g, positions.column, expand_dims(g, mul(g, INTS(g, 2, 1, 0), size), 1));
    Value flat = reshape(g, diagonals, JOIN(g, span_of(g, diagonals, 0, -2), scaled(g, size, 3)));
    return conjugate(g,
                     reshape_like(g, where_or_zero(g, positions.is_inside, gather(g, flat, places, 1, 0)), diagonals));
}

static void tridiagonal_gradient(Graph *g, const Backward *op) {
    const BandPositions positions = band_positions(g, op->x[0], INTS(g, 1));
    Value db = APPLY_WITH(g, "TridiagonalSolve", op->node->attrs, adjoint_diagonals(g, op->x[0], positions),
                          upstream_of(g, op, 0));
    op->dx[0] = conjugate(g, outer_bands(g, db, op->y[0], positions));
    op->dx[1] = conjugate(g, db);
}

static void decompose_tridiagonal_matmul(Graph *g, const Node *n, Value *y) {
    Value x = widened(g, n->x[3]);
    const Matrices sizes = matrices_of(g->arena, x);
    const Shape expected = batched(g->arena, &sizes.batch, SHAPE(1, sizes.rows));
    for (int i = 0; i < 3; i++) {
        require_shape(g->arena, n->x[i]->shape, &expected, "a diagonal");
    }
    /* The reshape refuses sizes that turn out not to fit. */
    Value bands = reshape(g, widened(g, concat(g, n->x, 3, int_scalar(g, -2))),
                          JOIN(g, dims_of(g, x, 0, -2), INTS(g, 3), rows_of(g, x)));
    const BandPositions positions = band_positions(g, bands, INTS(g, 1));
    Value terms =
        mul(g, expand_dims(g, where_or_zero(g, positions.is_inside, bands), LAST_AXIS), rows_met(g, x, positions));
    *y = cast(g, reduced(g, "Sum", terms, INTS(g, -3)), n->x[3]->type);
}

const Op banded_ops[] = {
    {"BandedTriangularSolve", "T T", "output", "lower=true adjoint=false", TRAINABLE, .infer = infer_banded_solve,
     .lower = lower_banded_solve, .gradient = triangular_gradient, .variant = TRIANGULAR},
    {"TridiagonalSolve", "T T", "output", "partial_pivoting=true perturb_singular=false", TRAINABLE,
     .infer = infer_banded_solve, .lower = lower_banded_solve, .gradient = tridiagonal_gradient,
     .variant = TRIDIAGONAL},

    {"TridiagonalMatMul", "T T T T", "output", NULL, TRAINABLE, .decompose = decompose_tridiagonal_matmul},
    {0},
};
