/* Complex, Real, Imag, Conj and other ops between complex numbers and their parts.
 *
 * The backward pass carries complex gradients conjugated: a gradient d means that the result changes by Re(d * dz). A
 * holomorphic op can ignore that convention. None of the ops here is holomorphic, so each rule applies it itself. */
#include "ops/families.h"

static void require_output_type(Graph *g, const Node *n, DType type) {
    const DType stated = attr_type(g->arena, n, "Tout");
    if (stated != type) {
        fail(g->arena, "Tout is %s, and must be %s for %s", type_name(stated), type_name(type),
             type_name(n->x[0]->type));
    }
}

static void infer_complex(Graph *g, const Node *n, Shape *y) {
    require_output_type(g, n, type_complex(n->x[0]->type));
    infer_broadcast(g, n, y);
}

static void infer_part(Graph *g, const Node *n, Shape *y) {
    require_output_type(g, n, type_real_part(n->x[0]->type));
    infer_like_input(g, n, y);
}

static void lower_real(Lowering *l, const Node *n, const View *x, View *y) {
    *y = lower_cast(l, x[0], n->y[0]->type);
}

static void complex_gradient(Graph *g, const Backward *op) {
    op->dx[0] = unbroadcast(g, op, 0, real_part(g, op->dy[0]));
    op->dx[1] = neg(g, unbroadcast(g, op, 1, imaginary_part(g, op->dy[0])));
}

static void real_gradient(Graph *g, const Backward *op) {
    op->dx[0] = cast(g, op->dy[0], op->x[0]->type);
}

static void imag_gradient(Graph *g, const Backward *op) {
    op->dx[0] = complex_of(g, scalar_like(g, op->dy[0], 0), neg(g, op->dy[0]));
}

static void conj_gradient(Graph *g, const Backward *op) {
    op->dx[0] = conjugate(g, op->dy[0]);
}

static Value simplify_conj(Graph *g, const Node *n) {
    const Node *inner = value_made_by(n->x[0], "Conj");
    return inner ? inner->x[0] : NULL;
}

/* The slope is conj(z) / |z|. It is not written with Sign, whose zero gradient would make second derivatives wrong. */
static void abs_gradient(Graph *g, const Backward *op) {
    Value z = op->x[0];
    Value slope = complex_of(g, APPLY(g, "DivNoNan", real_part(g, z), op->y[0]),
                             APPLY(g, "DivNoNan", neg(g, imaginary_part(g, z)), op->y[0]));
    op->dx[0] = mul_or_zero(g, cast(g, op->dy[0], z->type), slope);
}

static void decompose_angle(Graph *g, const Node *n, Value *y) {
    require_output_type(g, n, type_real_part(n->x[0]->type));
    *y = APPLY(g, "Atan2", imaginary_part(g, n->x[0]), real_part(g, n->x[0]));
}

#define PART(name, output) name, "T", output ":Tout", "T=complex64 Tout=float32", COMPLEXES

const Op complex_ops[] = {
    {"Complex", "T T", "out:Tout", "T=float32 Tout=complex64", WIDE_FLOATS, .infer = infer_complex,
     .lower = lower_elementwise, .variant = SCALAR_COMPLEX, .gradient = complex_gradient},
    {PART("Real", "output"), .infer = infer_part, .lower = lower_real, .gradient = real_gradient},
    {PART("Imag", "output"), .infer = infer_part, .lower = lower_elementwise, .variant = SCALAR_IMAG,
     .gradient = imag_gradient},
    {PART("ComplexAbs", "y"), .infer = infer_part, .lower = lower_elementwise, .variant = SCALAR_ABS,
     .gradient = abs_gradient},
    {"Conj", "T", "output", "T=complex64", COMPLEXES, ELEMENTWISE(SCALAR_CONJ), .gradient = conj_gradient,
     .simplify = simplify_conj},

    {PART("Angle", "output"), .decompose = decompose_angle},
    {0},
};
