/* SelfAdjointEigV2, Eig and Svd.
 *
 * The sign of a real vector is LAPACK's. The phase of a complex one is fixed by its pivot, which is made real and
 * positive. The basis that tied values share is arbitrary, and the rules leave out its rotation: that is right while
 * the tie lasts, and lib/singular takes a limit where it does not. */
#include "ops/linalg/linalg.h"

/* Two values are tied if they differ by no more than this many rounding errors of the largest. */
enum { ROUNDINGS = 16 };

/* A vector's pivot is its first element above this share of the largest. Symmetry would often tie for the largest. */
static const double PIVOT_SHARE = 0.6180339887;

static const char *vectors_attr(const Node *n) {
    return n->op->variant == FACTOR_SVD ? "compute_uv" : "compute_v";
}

static bool wants_vectors(Arena *arena, const Node *n) {
    return attr_bool(arena, n, vectors_attr(n));
}

/* Returns the node's outputs, or if it computes no vectors, those of a copy of it that does. */
static const Value *with_vectors(Graph *g, const Backward *op) {
    const Node *n = op->node;
    if (wants_vectors(g->arena, n)) {
        return op->y;
    }
    Attrs attrs = attrs_changed(g->arena, n->attrs, ATTRS(BOOL_ATTR(vectors_attr(n), true)));
    if (n->op->variant == FACTOR_SVD) {
        attrs = attrs_changed(g->arena, attrs, ATTRS(BOOL_ATTR("full_matrices", false)));
    }
    return graph_add(g, n->op, attrs, op->x, 1)->y;
}

static bool vectors_have_gradient(Arena *arena, const Backward *op) {
    return wants_vectors(arena, op->node) && (op->dy[1] || op->dy[op->node->y_count - 1]);
}

/* Vectors that the node does not ask for are empty tensors. */
static void lower_spectrum(Lowering *l, const Node *n, View a, const FactorizationPart *parts, View *y) {
    const int count = wants_vectors(l->arena, n) ? n->y_count : 1;
    const Shape batch = matrices_of(l->arena, n->x[0]).batch;
    lower_factorization(l, (Factorization){(MatrixMethod)n->op->variant}, &batch, &a, parts, count, y);
    y[0] = lower_cast(l, y[0], n->y[0]->type);
    for (int i = count; i < n->y_count; i++) {
        y[i] = lower_filled(l, n->y[i]->type, n->y[i]->shape, 0);
    }
}

/* Returns 1 / x, or 0 where `is_void` is true. */
static Value inverse_unless(Graph *g, Value is_void, Value x) {
    Value one = scalar_like(g, x, 1);
    return where(g, is_void, scalar_like(g, x, 0), divide(g, one, where(g, is_void, one, x)));
}

/* _InverseGaps gives the matrices of 1 / (e[j] - e[i]), with 0 where the two values differ only by rounding. */
static void decompose_inverse_gaps(Graph *g, const Node *n, Value *y) {
    Value e = n->x[0];
    Value gaps = sub(g, expand_dims(g, e, -2), expand_dims(g, e, LAST_AXIS));
    Value largest = per_matrix(g, reduced(g, "Max", magnitude(g, e), INTS(g, LAST_AXIS)));
    Value noise = scaled(g, largest, ROUNDINGS * rounding_unit(e->type));
    *y = inverse_unless(g, APPLY(g, "LessEqual", magnitude(g, gaps), noise), gaps);
}

static void inverse_gaps_gradient(Graph *g, const Backward *op) {
    Value pulls = mul_or_zero(g, mul_or_zero(g, op->dy[0], op->y[0]), op->y[0]);
    op->dx[0] = sub(g, reduced(g, "Sum", pulls, INTS(g, LAST_AXIS)), reduced(g, "Sum", pulls, INTS(g, -2)));
}

static Value legalize_inverse_gaps(Graph *g, const Node *n) {
    return n->y[0]->inner;
}

static Value inverse_gaps(Graph *g, Value e) {
    return APPLY(g, "_InverseGaps", e);
}

/* Returns for each column of complex `v` the factor that makes its pivot real and positive. */
static View lower_phases(Lowering *l, View v) {
    const int axis = v.shape->rank - 2;
    const int64_t rows = v.shape->dims[axis];
    const View sizes = LOWER_MAP(l, SCALAR_ABS, v);
    const View share = lower_filled(l, view_type(sizes), sizes.shape, PIVOT_SHARE);
    const View bar = LOWER_MAP(l, SCALAR_MUL, share, lower_reduce(l, REDUCE_MAX, sizes, 1U << axis));
    Tensor *places = tensor_new(l->arena, TYPE_INT32, &SHAPE(rows, 1));
    for (int64_t i = 0; i < rows; i++) {
        tensor_set(places, i, (Number){i, 0});
    }
    const View place = lower_constant(l, places);
    const View candidates = LOWER_MAP(l, SCALAR_SELECT, LOWER_MAP(l, SCALAR_LESS, bar, sizes), place,
                                      lower_filled(l, TYPE_INT32, sizes.shape, (double)rows));
    const View is_pivot = LOWER_MAP(l, SCALAR_EQUAL, place, lower_reduce(l, REDUCE_MIN, candidates, 1U << axis));
    const View only = LOWER_MAP(l, SCALAR_SELECT, is_pivot, v, lower_filled(l, view_type(v), v.shape, 0));
    const View pivots = lower_reduce(l, REDUCE_SUM, only, 1U << axis);
    return LOWER_MAP(l, SCALAR_DIV, lower_cast(l, LOWER_MAP(l, SCALAR_ABS, pivots), view_type(v)), pivots);
}

static bool has_phases(Arena *arena, const Node *n) {
    return wants_vectors(arena, n) && type_in(n->y[1]->type, COMPLEXES);
}

static void lower_turned(Lowering *l, const Node *n, View *v) {
    if (has_phases(l->arena, n) && view_count(*v) > 0) {
        *v = LOWER_MAP(l, SCALAR_MUL, *v, lower_phases(l, *v));
    }
}

/* Returns the rate at which the result changes as each column of `v` turns in phase. */
static Value phase_rates(Graph *g, Value v, Value dv) {
    return imaginary_part(g, reduced_keeping_dims(g, "Sum", mul(g, conjugate(g, v), dv), INTS(g, -2)));
}

/* A vector turns just so that its pivot stays real. This is the gradient that the pivot gets for that. */
static Value pivot_gradient(Graph *g, Value v, Value rates) {
    Value across = int_scalar(g, -2);
    Value sizes = magnitude(g, v);
    Value is_large = APPLY(g, "Greater", sizes, scaled(g, reduced_keeping_dims(g, "Max", sizes, across), PIVOT_SHARE));
    Value so_far = APPLY(g, "Cumsum", cast(g, is_large, TYPE_INT32), across);
    Value pivots = where_or_zero(g, both(g, is_large, compared(g, "Equal", so_far, 1)), v);
    Value turns = complex_of(g, scalar_like(g, rates, 0), neg(g, rates));
    return mul(g, turns, conjugate(g, inverse_unless(g, compared(g, "Equal", pivots, 0), pivots)));
}

static Value vectors_gradient(Graph *g, const Backward *op) {
    Value v = op->y[1];
    Value dv = upstream_of(g, op, 1);
    return has_phases(g->arena, op->node) ? add(g, dv, pivot_gradient(g, v, phase_rates(g, v, dv))) : dv;
}

static Value inverse_or_zero(Graph *g, Value x) {
    return inverse_unless(g, compared(g, "Equal", x, 0), x);
}

static void infer_eigen(Graph *g, const Node *n, Shape *y) {
    const Matrices a = squares_of(g->arena, n->x[0]);
    y[0] = batched(g->arena, &a.batch, SHAPE(a.rows));
    y[1] = wants_vectors(g->arena, n) ? batched(g->arena, &a.batch, SHAPE(a.rows, a.rows)) : SHAPE(0);
}

static void lower_hermitian(Lowering *l, const Node *n, const View *x, View *y) {
    const DType type = n->x[0]->type;
    const int64_t size = size_from_end(x->shape, 1);
    lower_spectrum(l, n, x[0], (FactorizationPart[]){{type_real_part(type), SHAPE(size)}, {type, SHAPE(size, size)}},
                   y);
    lower_turned(l, n, &y[1]);
}

static void hermitian_gradient(Graph *g, const Backward *op) {
    const Value *y = with_vectors(g, op);
    Value inner = diagonal_matrix(g, upstream_of(g, op, 0));
    if (vectors_have_gradient(g->arena, op)) {
        inner = add(g, inner, mul(g, inverse_gaps(g, y[0]), adjoint_times(g, y[1], vectors_gradient(g, op))));
    }
    op->dx[0] = conjugate(g, folded_down(g, times_adjoint(g, times(g, y[1], inner), y[1])));
}

static void infer_general_eigen(Graph *g, const Node *n, Shape *y) {
    const DType type = attr_type(g->arena, n, "Tout");
    if (!type_in(type, COMPLEXES) || type_real_part(type) != type_real_part(n->x[0]->type)) {
        fail(g->arena, "Tout is %s, and must be the complex type of %s", type_name(type), type_name(n->x[0]->type));
    }
    infer_eigen(g, n, y);
}

/* Reorders the last axis of `x`, which is [..., n] or [..., rows, n], by the permutations `order` [batch, n]. */
static View lower_reordered(Lowering *l, View x, View order) {
    const int64_t batch = order.shape->dims[0];
    const int64_t size = order.shape->dims[1];
    const Shape flat = SHAPE(batch, view_count(x) / (batch * size), size, 1);
    const View inputs[] = {lower_dense(l, lower_reshape(l, x, flat)), order};
    return lower_reshape(l, lower_step(l, (Step){.kind = STEP_GATHER}, inputs, 2, view_type(x), flat), *x.shape);
}

/* TensorFlow promises eigenvalues in ascending order of magnitude. Those of a real matrix come in conjugate pairs,
 * which rounding would order at random. So the sort key has a slight tilt that puts the negative imaginary part
 * first. */
static View lower_eigenvalue_order(Lowering *l, View e) {
    const int64_t size = size_from_end(e.shape, 1);
    const View rows = lower_reshape(l, e, SHAPE(view_count(e) / size, size));
    const View slope = lower_filled(l, type_real_part(view_type(e)), rows.shape, -1024 * rounding_unit(view_type(e)));
    const View tilt = LOWER_MAP(l, SCALAR_MUL, slope, LOWER_MAP(l, SCALAR_IMAG, rows));
    const View keys = LOWER_MAP(l, SCALAR_SUB, tilt, LOWER_MAP(l, SCALAR_ABS, rows));
    return lower_step(l, (Step){.kind = STEP_SORT}, &keys, 1, TYPE_INT64, *rows.shape);
}

static void lower_general_eigen(Lowering *l, const Node *n, const View *x, View *y) {
    const DType type = n->y[0]->type;
    const int64_t size = size_from_end(x->shape, 1);
    lower_spectrum(l, n, lower_cast(l, x[0], type),
                   (FactorizationPart[]){{type, SHAPE(size)}, {type, SHAPE(size, size)}}, y);
    if (view_count(y[0]) > 0) {
        const View order = lower_eigenvalue_order(l, y[0]);
        y[0] = lower_reordered(l, y[0], order);
        y[1] = wants_vectors(l->arena, n) ? lower_reordered(l, y[1], order) : y[1];
    }
    lower_turned(l, n, &y[1]);
}

/* Each eigenvector has length 1, so the part of its gradient that would stretch it is removed. */
static void general_eigen_gradient(Graph *g, const Backward *op) {
    const Value *y = with_vectors(g, op);
    Value v = y[1];
    Value inner = diagonal_matrix(g, upstream_of(g, op, 0));
    if (vectors_have_gradient(g->arena, op)) {
        Value dv = vectors_gradient(g, op);
        Value stretch = reduced_keeping_dims(g, "Sum", real_part(g, mul(g, conjugate(g, v), dv)), INTS(g, -2));
        Value rotation = adjoint_times(g, v, sub(g, dv, mul(g, v, cast(g, stretch, v->type))));
        inner = add(g, inner, mul(g, conjugate(g, inverse_gaps(g, y[0])), rotation));
    }
    Value is_defective = compared(g, "Equal", APPLY(g, "LogMatrixDeterminant", v), 0);
    Value da = solved_unless(g, is_defective, v, true, times_adjoint(g, inner, v));
    op->dx[0] = type_in(op->x[0]->type, COMPLEXES) ? conjugate(g, da) : real_part(g, da);
}

static void infer_svd(Graph *g, const Node *n, Shape *y) {
    const Matrices a = matrices_of(g->arena, n->x[0]);
    const bool is_full = attr_bool(g->arena, n, "full_matrices");
    y[0] = batched(g->arena, &a.batch, SHAPE(a.shorter));
    y[1] = y[2] = SHAPE(0);
    if (wants_vectors(g->arena, n)) {
        y[1] = batched(g->arena, &a.batch, SHAPE(a.rows, is_full ? a.rows : a.shorter));
        y[2] = batched(g->arena, &a.batch, SHAPE(a.columns, is_full ? a.columns : a.shorter));
    }
}

static void lower_svd(Lowering *l, const Node *n, const View *x, View *y) {
    const Matrices a = matrices_of(l->arena, n->x[0]);
    const DType type = n->x[0]->type;
    const FactorizationPart parts[] = {{type_real_part(type), SHAPE(a.shorter)},
                                       {type, SHAPE(a.rows, size_from_end(n->y[1]->shape, 1))},
                                       {type, SHAPE(size_from_end(n->y[2]->shape, 1), a.columns)}};
    lower_spectrum(l, n, x[0], parts, y);
    y[2] = wants_vectors(l->arena, n) ? lower_adjoint(l, y[2]) : y[2];
    if (has_phases(l->arena, n) && view_count(y[0]) > 0) {
        const int last = y[2].shape->rank - 1;
        const View phases = lower_phases(l, view_sliced(l->arena, y[2], last, 0, a.shorter, 1));
        for (int i = 1; i < n->y_count; i++) {
            const View turned = lower_buffer(l, BUFFER_SCRATCH, type, y[i].shape);
            const int64_t rest = y[i].shape->dims[last] - a.shorter;
            lower_copy(l, view_sliced(l->arena, turned, last, 0, a.shorter, 1),
                       LOWER_MAP(l, SCALAR_MUL, view_sliced(l->arena, y[i], last, 0, a.shorter, 1), phases));
            lower_copy(l, view_sliced(l->arena, turned, last, a.shorter, rest, 1),
                       view_sliced(l->arena, y[i], last, a.shorter, rest, 1));
            y[i] = turned;
        }
    }
}

/* The gradient of u or of v, split into two parts. */
typedef struct BasisGradient {
    Value within;  /* the skew-Hermitian matrix that rotates the vectors among themselves */
    Value outward; /* the part outside their span, divided by the singular values */
} BasisGradient;

static BasisGradient basis_gradient(Graph *g, Value s, Value basis, Value gradient) {
    Value overlap = adjoint_times(g, basis, gradient);
    /* A square basis spans the whole space, so anything that seems to lie outside it is rounding. */
    Value has_room = APPLY(g, "Greater", rows_of(g, basis), columns_of(g, s));
    Value weights = expand_dims(g, where_or_zero(g, has_room, inverse_or_zero(g, s)), -2);
    return (BasisGradient){sub(g, overlap, matrix_adjoint(g, overlap)),
                           mul(g, sub(g, gradient, times(g, basis, overlap)), weights)};
}

static void svd_gradient(Graph *g, const Backward *op) {
    const Value *y = with_vectors(g, op);
    Value s = y[0];
    Value u = columns_between(g, y[1], NULL, columns_of(g, s));
    Value v = columns_between(g, y[2], NULL, columns_of(g, s));
    Value ds = cast(g, real_part(g, upstream_of(g, op, 0)), s->type);
    Value da = times_adjoint(g, mul(g, u, expand_dims(g, ds, -2)), v);
    if (vectors_have_gradient(g->arena, op)) {
        Value du = thin_gradient(g, op, 1, columns_of(g, s));
        Value dv = thin_gradient(g, op, 2, columns_of(g, s));
        if (has_phases(g->arena, op->node)) {
            dv = add(g, dv, pivot_gradient(g, v, add(g, phase_rates(g, u, du), phase_rates(g, v, dv))));
        }
        const BasisGradient left = basis_gradient(g, s, u, du);
        const BasisGradient right = basis_gradient(g, s, v, dv);
        Value sums = add(g, expand_dims(g, s, -2), expand_dims(g, s, LAST_AXIS));
        Value together = mul(g, add(g, left.within, right.within), inverse_gaps(g, s));
        Value apart = mul(g, sub(g, left.within, right.within), inverse_or_zero(g, sums));
        Value rotated = add(g, times(g, u, scaled(g, add(g, together, apart), 0.5)), left.outward);
        da = add(g, da, add(g, times_adjoint(g, rotated, v), times_adjoint(g, u, right.outward)));
    }
    op->dx[0] = conjugate(g, da);
}

const Op eig_svd_ops[] = {
    {"SelfAdjointEigV2", "T", "e v", "compute_v=true", TRAINABLE, .infer = infer_eigen, .lower = lower_hermitian,
     .gradient = hermitian_gradient, .variant = FACTOR_HERMITIAN},
    {"Eig", "T", "e:Tout v:Tout", "compute_v=true Tout", WIDE_FLOATS | COMPLEXES, .infer = infer_general_eigen,
     .lower = lower_general_eigen, .gradient = general_eigen_gradient, .variant = FACTOR_EIGEN},
    {"Svd", "T", "s u v", "compute_uv=true full_matrices=false", TRAINABLE, .infer = infer_svd, .lower = lower_svd,
     .gradient = svd_gradient, .variant = FACTOR_SVD},

    {"_InverseGaps", "T", "y", NULL, TRAINABLE, OP_INTERNAL | OP_KNOWS_PRECISION, .decompose = decompose_inverse_gaps,
     .gradient = inverse_gaps_gradient, .legalize = legalize_inverse_gaps},
    {0},
};
