/* LRN, local response normalization: each channel is divided by a power of the sum of squares of the channels near
 * it. */
#include "ops/families.h"

static Value summed_with_neighbours(Graph *g, const Node *n, Value x) {
    const int64_t channels = x->shape->dims[3];
    const int64_t radius = min_i64(attr_int(g->arena, n, "depth_radius"), channels == UNKNOWN ? INT64_MAX : channels);
    if (radius < 0 || radius > MAX_DEPTH_RADIUS) {
        fail(g->arena, "depth_radius must be between 0 and the limit of %d", MAX_DEPTH_RADIUS);
    }
    Value padded = APPLY(g, "Pad", x, reshape(g, INTS(g, 0, 0, 0, 0, 0, 0, radius, radius), INTS(g, 4, 2)));
    Value sum = x;
    for (int64_t start = 0; start <= 2 * radius; start++) {
        if (start != radius) {
            sum = add(g, sum, APPLY(g, "Slice", padded, INTS(g, 0, 0, 0, start), shape_of(g, x)));
        }
    }
    return sum;
}

static Value energy(Graph *g, const Node *n, Value x) {
    Value squares = summed_with_neighbours(g, n, square(g, x));
    return plus(g, scaled(g, squares, attr_float(g->arena, n, "alpha")), attr_float(g->arena, n, "bias"));
}

static Value damped(Graph *g, const Node *n, Value x, Value energies) {
    return mul(g, x, APPLY(g, "Pow", energies, scalar_like(g, x, -attr_float(g->arena, n, "beta"))));
}

static void decompose_lrn(Graph *g, const Node *n, Value *y) {
    Value x = widened(g, with_rank(g, n->x[0], 4, "the images"));
    *y = cast(g, damped(g, n, x, energy(g, n, x)), n->x[0]->type);
}

static void decompose_lrn_grad(Graph *g, const Node *n, Value *y) {
    check_when_planned(g, n);
    Value x = widened(g, with_rank(g, n->x[1], 4, "the images"));
    Value dy = widened(g, shaped(g, n->x[0], *x->shape, "the gradient"));
    Value output = widened(g, shaped(g, n->x[2], *x->shape, "the output"));
    Value energies = energy(g, n, x);
    Value by_energy = mul(g, x, summed_with_neighbours(g, n, divide(g, mul(g, dy, output), energies)));
    const double factor = -2 * attr_float(g->arena, n, "alpha") * attr_float(g->arena, n, "beta");
    *y = cast(g, add(g, damped(g, n, dy, energies), scaled(g, by_energy, factor)), n->x[0]->type);
}

#define LRN_SIGNATURE "output", "depth_radius=5 bias=1.0 alpha=1.0 beta=0.5 T=float32", FLOATS

const Op lrn_ops[] = {
    {"LRN", "T", LRN_SIGNATURE, OP_IS_NARROW, .decompose = decompose_lrn},
    {"LRNGrad", "T T T", LRN_SIGNATURE, OP_IS_NARROW, .decompose = decompose_lrn_grad},
    {0},
};
