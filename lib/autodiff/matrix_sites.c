/* The sites of factorizations, whose rules divide by gaps, pivots and singular values. */
#include "autodiff/sites.h"
#include "graph/pattern.h"
#include "ops/linalg/linalg.h"

#include <math.h>

/* Near sites are told apart for derivatives up to this order. */
enum { NEAR_ORDERS = 3 };

/* Returns the relative gap below which a derivative of this order would lose about half of its digits. */
static double nearness(DType type, int order) {
    return pow(type_real_part(type) == TYPE_FLOAT64 ? 0x1p-22 : 0x1p-10, 1.0 / order);
}

/* Adds the sites at which two of `values` coincide, or nearly do, among the pairs that `counts` marks. */
static void gap_sites(const SiteSearch *s, Value values, Value counts, int lowest_order, int least_nearness) {
    Graph *g = s->graph;
    Value inverses = magnitude(g, APPLY(g, "_InverseGaps", values));
    Value closeness = mul(g, inverses, per_matrix(g, reduced(g, "Max", magnitude(g, values), INTS(g, LAST_AXIS))));
    add_site(s, SITE_DEGENERATE, lowest_order, both(g, counts, compared(g, "Equal", inverses, 0)), NULL);
    for (int order = lowest_order; order <= NEAR_ORDERS; order++) {
        const int power = (int)max_i64(order, least_nearness);
        Value bar = scalar_by_precision(g, closeness->type, 1 / nearness(TYPE_FLOAT32, power),
                                        1 / nearness(TYPE_FLOAT64, power));
        add_site(s, SITE_NEAR, order, both(g, counts, APPLY(g, "Greater", closeness, bar)), NULL);
    }
}

static Value with_a_zero(Graph *g, Value values) {
    Value zeros = APPLY(g, "Fill", JOIN(g, dims_of(g, values, 0, LAST_AXIS), INTS(g, 1)), scalar_like(g, values, 0));
    return concat(g, VALUES(zeros, values), int_scalar(g, LAST_AXIS));
}

static bool has_gradient(const SiteSearch *s, int output) {
    return s->activity->sums[s->node->y[output]->id] != NULL;
}

/* The first derivatives of Hermitian eigenvalues and of singular values divide by nothing. Those of a general matrix's
 * do, and rounding spreads the eigenvalues of a Jordan block far apart. */
void spectrum_sites(const SiteSearch *s) {
    enum { JORDAN_NEARNESS = 4 };
    Graph *g = s->graph;
    const Node *n = s->node;
    const bool is_general = op_is(n, "Eig");
    Value values = widened(g, op_is(n, "Svd") ? with_a_zero(g, n->y[0]) : n->y[0]);
    Value pairs = APPLY(g, "LogicalNot", diagonal_mask(g, columns_of(g, values)));
    const bool divides = is_general || has_gradient(s, 1) || has_gradient(s, n->y_count - 1);
    gap_sites(s, values, pairs, divides ? 1 : 2, is_general ? JORDAN_NEARNESS : 1);
}

void qr_sites(const SiteSearch *s) {
    Graph *g = s->graph;
    Value pivots = with_a_zero(g, widened(g, magnitude(g, APPLY(g, "MatrixDiagPart", s->node->y[1]))));
    Value places = iota(g, columns_of(g, pivots));
    Value with_the_zero =
        both(g, compared(g, "Equal", expand_dims(g, places, 1), 0), compared(g, "Greater", places, 0));
    gap_sites(s, pivots, with_the_zero, 1, 1);
}

/* The rule is sound up to the third derivative at any rank, and at every order with two small singular values. */
void determinant_sites(const SiteSearch *s) {
    enum { FIRST_UNSOUND_ORDER = 4, SOUND_NULLITY = 2 };
    Graph *g = s->graph;
    Value across = int_scalar(g, LAST_AXIS);
    Value values = real_part(g, APPLY_WITH(g, "Svd", ATTRS(BOOL_ATTR("compute_uv", false)), s->node->x[0]));
    Value bar = scaled(g, reduced_keeping_dims(g, "Max", values, across), nearness(TYPE_FLOAT64, NEAR_ORDERS));
    Value nullity = reduced(g, "Sum", cast(g, APPLY(g, "LessEqual", values, bar), TYPE_INT32), across);
    add_site(s, SITE_NEAR, FIRST_UNSOUND_ORDER, compared(g, "Greater", nullity, SOUND_NULLITY), s->node->y[0]);
}

void log_determinant_sites(const SiteSearch *s) {
    if (has_gradient(s, 1)) {
        add_site(s, SITE_DEGENERATE, 1, compared(s->graph, "Equal", s->node->y[0], 0), s->node->y[1]);
    }
}
