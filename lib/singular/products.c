#include "singular/products.h"

#include "graph/flow.h"
#include "graph/pattern.h"
#include "ops/linalg/linalg.h"

#include <math.h>

#define BILINEAR                                                                                         \
    "MatMul|BatchMatMulV2|Conv2D|Conv2DBackpropInput|Conv2DBackpropFilter|Conv3D|Conv3DBackpropInputV2|" \
    "Conv3DBackpropFilterV2|DepthwiseConv2dNative|DepthwiseConv2dNativeBackpropInput|"                   \
    "DepthwiseConv2dNativeBackpropFilter"
#define SOLVES "MatrixSolve|MatrixTriangularSolve|MatrixSolveLs|BandedTriangularSolve|TridiagonalSolve"

static Value is_finite(Graph *g, Value x) {
    Value real = APPLY(g, "IsFinite", real_part(g, x));
    return type_in(x->type, COMPLEXES) ? both(g, real, APPLY(g, "IsFinite", imaginary_part(g, x))) : real;
}

/* This stands for a factor that is not finite. It is far above any sum of ones, and its square is a float32. */
static const double MARK = 0x1p48;

static Value finite_part(Graph *g, Value x) {
    return where_or_zero(g, is_finite(g, x), x);
}

static Value marked(Graph *g, Value x) {
    Value ones = cast(g, compared(g, "NotEqual", x, 0), TYPE_FLOAT32);
    return where(g, is_finite(g, x), ones, scalar_like(g, ones, MARK));
}

static Value product_of_parts(Graph *g, const Node *n, Value (*part)(Graph *g, Value x)) {
    Value *x = CLONE_ARRAY(g->arena, Value, n->x, n->x_count);
    for (int i = 0; i < n->x_count; i++) {
        x[i] = type_in(x[i]->type, TRAINABLE) ? part(g, x[i]) : x[i];
    }
    return graph_add(g, n->op, n->attrs, x, n->x_count)->y[0];
}

/* A second product finds the sums in which a factor that is not finite meets one that is not zero. */
static Value careful_product(Graph *g, const Node *n) {
    return unless(g, compared(g, "Greater", product_of_parts(g, n, marked), MARK / 2), NAN,
                  product_of_parts(g, n, finite_part));
}

static Value any_in_column(Graph *g, Value condition) {
    return reduced_keeping_dims(g, "Any", condition, INTS(g, -2));
}

/* A zero pivot does no harm where it divides a zero. It is replaced by 1, and the solution then shows what it met. */
static Value solved_past_zero_pivots(Graph *g, const Node *n) {
    Value is_void = both(g, diagonal_mask(g, rows_of(g, n->x[0])), compared(g, "Equal", n->x[0], 0));
    Value solution = graph_add(g, n->op, n->attrs, VALUES(unless(g, is_void, 1, n->x[0]), n->x[1]))->y[0];
    Value is_void_row = reduced_keeping_dims(g, "Any", is_void, INTS(g, LAST_AXIS));
    return unless(g, any_in_column(g, both(g, is_void_row, compared(g, "NotEqual", solution, 0))), NAN, solution);
}

static Value careful_solve(Graph *g, const Node *n) {
    Value solution = op_is(n, "MatrixTriangularSolve") ? solved_past_zero_pivots(g, n)
                                                       : graph_add(g, n->op, n->attrs, n->x, n->x_count)->y[0];
    return where_or_zero(g, any_in_column(g, compared(g, "NotEqual", n->x[1], 0)), solution);
}

Value under_zero_rule(Graph *g, const Op *op, Attrs attrs, const Value *x, int count) {
    const Node n = {op, g, .attrs = attrs, .x = (Value *)x, .x_count = count};
    if (count < 2 || !type_in(x[count - 1]->type, TRAINABLE)) {
        return NULL;
    }
    return op_is(&n, BILINEAR)    ? careful_product(g, &n)
           : op_is(&n, SOLVES)    ? careful_solve(g, &n)
           : op_is(&n, "Mul")     ? mul_or_zero(g, x[0], x[1])
           : op_is(&n, "RealDiv") ? div_or_zero(g, x[0], x[1])
                                  : NULL;
}

bool has_backward_products(const Graph *g) {
    for (int id = g->nodes.count - 1; id >= 0; id--) {
        const Node *n = g->nodes.items[id];
        if (is_backward(n) && op_is(n, BILINEAR "|" SOLVES "|Cross")) {
            return true;
        }
        for (int i = 0; n->flow && i < n->flow->function_count; i++) {
            if (has_backward_products(n->flow->functions[i].graph)) {
                return true;
            }
        }
    }
    return false;
}

static Value total_of(Graph *g, Value x) {
    Value total = reduced(g, "Sum", widened(g, x), iota(g, rank_value(g, x)));
    return cast(g, type_in(x->type, COMPLEXES) ? magnitude(g, total) : total, TYPE_FLOAT32);
}

/* An element of a factor that is not finite spoils a whole row or column of the product, so two edges show it. */
Value finiteness_probe(Graph *g, Value x) {
    if (!value_made_by(x, "MatMul")) {
        return total_of(g, x);
    }
    return add(g, total_of(g, rows_between(g, x, NULL, INTS(g, 1))),
               total_of(g, columns_between(g, x, NULL, INTS(g, 1))));
}
