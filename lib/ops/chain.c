/* The chain rule for elementwise ops. chain.h describes each function. */
#include "ops/chain.h"

Value wide_x(Graph *g, const Backward *op) {
    return widened(g, op->x[0]);
}

Value wide_y(Graph *g, const Backward *op) {
    return widened(g, op->y[0]);
}

static void set_gradient(Graph *g, const Backward *op, int input, Value gradient) {
    op->dx[input] = cast(g, unbroadcast(g, op, input, gradient), op->x[input]->type);
}

void chain_at(Graph *g, const Backward *op, int input, Value slope) {
    set_gradient(g, op, input, mul_or_zero(g, cast(g, op->dy[0], slope->type), slope));
}

void chain(Graph *g, const Backward *op, Value slope) {
    chain_at(g, op, 0, slope);
}

void chain_inverse(Graph *g, const Backward *op, Value inverse_slope) {
    set_gradient(g, op, 0, div_or_zero(g, cast(g, op->dy[0], inverse_slope->type), inverse_slope));
}

bool keeps_tails(const Graph *g, const Backward *op) {
    return (op->x[0]->type == TYPE_FLOAT64 && !g->mimics_narrow) || is_backward(op->node);
}

void product_rule(Graph *g, const Backward *op) {
    op->dx[0] = op->varies[0] ? unbroadcast(g, op, 0, mul_or_zero(g, op->dy[0], op->x[1])) : NULL;
    op->dx[1] = op->varies[1] ? unbroadcast(g, op, 1, mul_or_zero(g, op->dy[0], op->x[0])) : NULL;
}

/* The gradient for b is computed as -(dy / b) * (a / b), since b * b could overflow or underflow. */
void quotient_rule(Graph *g, const Backward *op) {
    Value da = div_or_zero(g, op->dy[0], op->x[1]);
    op->dx[0] = unbroadcast(g, op, 0, da);
    op->dx[1] = op->varies[1] ? neg(g, unbroadcast(g, op, 1, mul_or_zero(g, da, op->y[0]))) : NULL;
}
