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

typedef enum { FINITE_PART, NONZEROS, NOT_FINITE } FactorPart;

static Value factor_part(Graph *g, Value x, FactorPart part) {
    return part == FINITE_PART ? where_or_zero(g, is_finite(g, x), x)
           : part == NONZEROS  ? cast(g, compared(g, "NotEqual", x, 0), x->type)
                               : cast(g, APPLY(g, "LogicalNot", is_finite(g, x)), x->type);
}

static Value product_of_parts(Graph *g, const Node *n, FactorPart first, FactorPart second) {
    Value *x = CLONE_ARRAY(g->arena, Value, n->x, n->x_count);
    for (int i = 0, factors = 0; i < n->x_count; i++) {
        x[i] = type_in(x[i]->type, TRAINABLE) ? factor_part(g, x[i], factors++ == 0 ? first : second) : x[i];
    }
    return graph_add(g, n->op, n->attrs, x, n->x_count)->y[0];
}

/* Two more products count the terms of each sum in which a factor that is not finite meets one that is not zero. */
static Value careful_product(Graph *g, const Node *n) {
    Value clashes = add(g, product_of_parts(g, n, NOT_FINITE, NONZEROS), product_of_parts(g, n, NONZEROS, NOT_FINITE));
    return unless(g, compared(g, "Greater", real_part(g, clashes), 0.5), NAN,
                  product_of_parts(g, n, FINITE_PART, FINITE_PART));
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
    const Node n = {op, .attrs = attrs, .x = (Value *)x, .x_count = count};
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
        if (n->origin && n->origin->pass == PASS_BACKWARD && op_is(n, BILINEAR "|" SOLVES "|Cross")) {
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
