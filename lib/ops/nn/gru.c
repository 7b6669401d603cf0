/* GRUBlockCell, TensorFlow's fused GRU cell, and its gradient op. */
#include "ops/families.h"

/* The positions of the inputs. Only the Grad op has the last four: the gates r and u, the candidate c and the gradient
 * of h. */
enum { X, H_PREV, W_RU, W_C, B_RU, B_C, R, U, C, H_GRAD, GRAD_INPUTS };

static void read_inputs(Graph *g, const Node *n, Value *x) {
    check_when_planned(g, n);
    static const char *const names[] = {"x", "h_prev", "w_ru", "w_c", "b_ru", "b_c", "r", "u", "c", "d_h"};
    const Shape input = shape_with_rank(g->arena, n->x[X], 2, "x");
    const int64_t size = shape_with_rank(g->arena, n->x[H_PREV], 2, "h_prev").dims[1];
    const int64_t twice = size == UNKNOWN ? UNKNOWN : 2 * size;
    const int64_t joined = size == UNKNOWN || input.dims[1] == UNKNOWN ? UNKNOWN : input.dims[1] + size;
    const Shape state = SHAPE(input.dims[0], size);
    const Shape shapes[] = {input, state, SHAPE(joined, twice), SHAPE(joined, size), SHAPE(twice), SHAPE(size)};
    for (int i = 0; i < n->x_count; i++) {
        x[i] = shaped(g, n->x[i], i < R ? shapes[i] : state, names[i]);
    }
}

static Value dense(Graph *g, Value x, Value h, Value w, Value b) {
    return add(g, APPLY(g, "MatMul", concat(g, VALUES(x, h), int_scalar(g, 1)), w), b);
}

/* Returns the gradients of x and h, given the gradient `dy` of the result of `dense`. */
static const Value *dense_back(Graph *g, const Value *x, Value dy, Value w) {
    Value joined = APPLY_WITH(g, "MatMul", ATTRS(BOOL_ATTR("transpose_b", true)), dy, w);
    Value widths = PACK(g, extent(g, x[X], 1), extent(g, x[H_PREV], 1));
    return graph_add_named(g, "SplitV", ATTRS(INT_ATTR("num_split", 2)), VALUES(joined, widths, int_scalar(g, 1)))->y;
}

static void decompose_gru(Graph *g, const Node *n, Value *y) {
    Value x[GRAD_INPUTS] = {0};
    read_inputs(g, n, x);
    const Value *gates = split_last(g, APPLY(g, "Sigmoid", dense(g, x[X], x[H_PREV], x[W_RU], x[B_RU])), 2);
    Value r = y[0] = gates[0];
    Value u = y[1] = gates[1];
    Value c = y[2] = APPLY(g, "Tanh", dense(g, x[X], mul(g, x[H_PREV], r), x[W_C], x[B_C]));
    y[3] = add(g, mul(g, u, sub(g, x[H_PREV], c)), c);
}

static void decompose_gru_grad(Graph *g, const Node *n, Value *y) {
    Value x[GRAD_INPUTS] = {0};
    read_inputs(g, n, x);
    Value d_candidate = mul(g, x[H_GRAD], one_minus(g, x[U]));
    Value d_c = y[2] = mul(g, d_candidate, one_minus(g, square(g, x[C])));
    Value d_u = mul(g, mul(g, d_candidate, x[U]), sub(g, x[H_PREV], x[C]));
    const Value *by_c = dense_back(g, x, d_c, x[W_C]);
    Value d_kept = mul(g, by_c[1], x[R]);
    Value d_r = mul(g, mul(g, d_kept, one_minus(g, x[R])), x[H_PREV]);
    y[3] = concat(g, VALUES(d_r, d_u), int_scalar(g, 1));
    const Value *by_gates = dense_back(g, x, y[3], x[W_RU]);
    y[0] = add(g, by_gates[0], by_c[0]);
    y[1] = add(g, add(g, by_gates[1], d_kept), mul(g, x[H_GRAD], x[U]));
}

const Op gru_ops[] = {
    {"GRUBlockCell", "T T T T T T", "r u c h", NULL, FLOATS, OP_IS_NARROW, .decompose = decompose_gru},
    {"GRUBlockCellGrad", "T T T T T T T T T T", "d_x d_h_prev d_c_bar d_r_bar_u_bar", NULL, FLOATS, OP_IS_NARROW,
     .decompose = decompose_gru_grad},
    {0},
};
