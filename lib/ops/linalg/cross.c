/* Cross: the cross product of vectors of length 3. */
#include "ops/families.h"

/* Returns the vectors as [count, 3], with their components rotated `places` towards the front. */
static Value rotated(Graph *g, Value x, int places) {
    Value vectors = reshape(g, widened(g, x), JOIN(g, span_of(g, x, 0, LAST_AXIS), INTS(g, 3)));
    return gather(g, vectors, INTS(g, places, (places + 1) % 3, (places + 2) % 3), 1, 0);
}

static void decompose_cross(Graph *g, const Node *n, Value *y) {
    check_when_planned(g, n);
    Value a = n->x[0];
    require_shape(g->arena, n->x[1]->shape, a->shape, "the second factor");
    if (rank_of(a) != UNKNOWN && !sizes_compatible(size_from_end(a->shape, 1), 3)) {
        fail(g->arena, "the last axis must have size 3, and the factors have the shape %s",
             shape_text(g->arena, a->shape));
    }
    Value b = reshape_like(g, n->x[1], a);
    Value product = sub(g, mul(g, rotated(g, a, 1), rotated(g, b, 2)), mul(g, rotated(g, a, 2), rotated(g, b, 1)));
    *y = reshape_like(g, cast(g, product, a->type), a);
}

static void cross_gradient(Graph *g, const Backward *op) {
    op->dx[0] = APPLY(g, "Cross", op->x[1], op->dy[0]);
    op->dx[1] = APPLY(g, "Cross", op->dy[0], op->x[0]);
}

const Op cross_ops[] = {
    {"Cross", "T T", "product", NULL, REALS, .decompose = decompose_cross, .gradient = cross_gradient},
    {0},
};
