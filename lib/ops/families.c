/* Callbacks that ops of several families share. families.h describes each. */
#include "ops/families.h"

void infer_like_input(Graph *g, const Node *n, Shape *y) {
    *y = *n->x[0]->shape;
}

void infer_broadcast(Graph *g, const Node *n, Shape *y) {
    *y = *n->x[0]->shape;
    for (int i = 1; i < n->x_count; i++) {
        *y = shape_broadcast(g->arena, y, n->x[i]->shape);
    }
}

void lower_identity(Lowering *l, const Node *n, const View *x, View *y) {
    *y = x[0];
}

void lower_elementwise(Lowering *l, const Node *n, const View *x, View *y) {
    *y = lower_map(l, (Scalar)n->op->variant, x);
}

void identity_gradient(Graph *g, const Backward *op) {
    op->dx[0] = op->dy[0];
}

void zero_gradient(Graph *g, const Backward *op) {
}
