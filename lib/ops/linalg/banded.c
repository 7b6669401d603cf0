/* Matrices that are given by their bands: [..., count, n], from the highest down, with each element at the place of its
 * row. Places that fall outside the matrix are never read. */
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

/* The step always pivots, which changes nothing but rounding where `partial_pivoting` is off. */
static void lower_banded_solve(Lowering *l, const Node *n, const View *x, View *y) {
    const Matrices solution = matrices_of(l->arena, n->y[0]);
    const int64_t above = n->op->variant == TRIDIAGONAL     ? 1
                          : attr_bool(l->arena, n, "lower") ? 0
                                                            : size_from_end(x[0].shape, 2) - 1;
    lower_factorization(l, (Factorization){SOLVE_BANDED, is_adjoint(l->arena, n), above}, &solution.batch, x,
                        PARTS({n->y[0]->type, SHAPE(solution.rows, solution.columns)}), y);
}

/* Where the elements of some bands lie in their matrix. Both are [count, n]. */
typedef struct Reach {
    Value column; /* 0 for a place outside */
    Value is_inside;
} Reach;

static Reach reach_of(Graph *g, Value bands, Value above) {
    Value size = columns_of(g, bands);
    Value column = add(g, iota(g, size), expand_dims(g, sub(g, above, iota(g, rows_of(g, bands))), 1));
    Value is_inside = both(g, compared(g, "GreaterEqual", column, 0), APPLY(g, "Less", column, size));
    return (Reach){where_or_zero(g, is_inside, column), is_inside};
}

/* [..., count, n, k]: the row of `x` that each element of the bands multiplies, or zeros. */
static Value rows_met(Graph *g, Value x, Reach reach) {
    Value stack = reshape(g, x, JOIN(g, span_of(g, x, 0, -2), rows_of(g, x), columns_of(g, x)));
    Value rows = gather(g, stack, reach.column, 1, 0);
    rows = where_or_zero(g, expand_dims(g, reach.is_inside, LAST_AXIS), rows);
    return reshape(g, rows, JOIN(g, dims_of(g, x, 0, -2), shape_of(g, reach.column), columns_of(g, x)));
}

/* The bands of -left right*. */
static Value outer_bands(Graph *g, Value left, Value right, Reach reach) {
    Value terms = mul(g, expand_dims(g, left, -3), rows_met(g, conjugate(g, right), reach));
    return neg(g, reduced(g, "Sum", terms, INTS(g, LAST_AXIS)));
}

static void triangular_gradient(Graph *g, const Backward *op) {
    const bool turns = is_adjoint(g->arena, op->node);
    const Attrs turned = attrs_changed(g->arena, op->node->attrs, ATTRS(BOOL_ATTR("adjoint", !turns)));
    Value bands = op->x[0];
    Value db = APPLY_WITH(g, "BandedTriangularSolve", turned, bands, upstream_of(g, op, 0));
    Value above = attr_bool(g->arena, op->node, "lower") ? INTS(g, 0) : plus(g, rows_of(g, bands), -1);
    Value da = outer_bands(g, turns ? op->y[0] : db, turns ? db : op->y[0], reach_of(g, bands, above));
    op->dx[0] = conjugate(g, summed_like(g, da, bands));
    op->dx[1] = conjugate(g, summed_like(g, db, op->x[1]));
}

static Value adjoint_diagonals(Graph *g, Value diagonals, Reach reach) {
    Value size = columns_of(g, diagonals);
    Value places = add(g, reach.column, expand_dims(g, mul(g, INTS(g, 2, 1, 0), size), 1));
    Value flat = reshape(g, diagonals, JOIN(g, span_of(g, diagonals, 0, -2), scaled(g, size, 3)));
    return conjugate(g, reshape_like(g, where_or_zero(g, reach.is_inside, gather(g, flat, places, 1, 0)), diagonals));
}

static void tridiagonal_gradient(Graph *g, const Backward *op) {
    const Reach reach = reach_of(g, op->x[0], INTS(g, 1));
    Value db = APPLY_WITH(g, "TridiagonalSolve", op->node->attrs, adjoint_diagonals(g, op->x[0], reach),
                          upstream_of(g, op, 0));
    op->dx[0] = conjugate(g, outer_bands(g, db, op->y[0], reach));
    op->dx[1] = conjugate(g, db);
}

static void decompose_tridiagonal_product(Graph *g, const Node *n, Value *y) {
    Value x = widened(g, n->x[3]);
    const Matrices sizes = matrices_of(g->arena, x);
    const Shape expected = batched(g->arena, &sizes.batch, SHAPE(1, sizes.rows));
    for (int i = 0; i < 3; i++) {
        require_shape(g->arena, n->x[i]->shape, &expected, "a diagonal");
    }
    /* The reshape refuses sizes that turn out not to fit. */
    Value bands = reshape(g, widened(g, concat(g, n->x, 3, int_scalar(g, -2))),
                          JOIN(g, dims_of(g, x, 0, -2), INTS(g, 3), rows_of(g, x)));
    const Reach reach = reach_of(g, bands, INTS(g, 1));
    Value terms = mul(g, expand_dims(g, where_or_zero(g, reach.is_inside, bands), LAST_AXIS), rows_met(g, x, reach));
    *y = cast(g, reduced(g, "Sum", terms, INTS(g, -3)), n->x[3]->type);
}

const Op banded_ops[] = {
    {"BandedTriangularSolve", "T T", "output", "lower=true adjoint=false", TRAINABLE, .infer = infer_banded_solve,
     .lower = lower_banded_solve, .gradient = triangular_gradient, .variant = TRIANGULAR},
    {"TridiagonalSolve", "T T", "output", "partial_pivoting=true perturb_singular=false", TRAINABLE,
     .infer = infer_banded_solve, .lower = lower_banded_solve, .gradient = tridiagonal_gradient,
     .variant = TRIDIAGONAL},

    {"TridiagonalMatMul", "T T T T", "output", NULL, TRAINABLE, .decompose = decompose_tridiagonal_product},
    {0},
};
