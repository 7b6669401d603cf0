#include "autodiff/bounds.h"

#include "graph/pattern.h"

/* A search gives up after this many values, and then knows nothing. */
enum { VALUES_SEARCHED = 64 };

static Bound weaker(Bound a, Bound b) {
    return a < b ? a : b;
}

static Bound stronger(Bound a, Bound b) {
    return a > b ? a : b;
}

static Bound bound_of_constant(const Tensor *tensor) {
    Bound bound = type_in(tensor->type, REALS) ? BOUND_POSITIVE : BOUND_NONE;
    for (int64_t i = 0; bound != BOUND_NONE && i < tensor_count(tensor); i++) {
        const double element = tensor_real(tensor, i);
        bound = weaker(bound, element > 0 ? BOUND_POSITIVE : element == 0 ? BOUND_FLAT : BOUND_NONE);
    }
    return bound;
}

static bool is_square(const Node *n) {
    Match match = {0};
    if (match_node(&match, "Real(Mul(u,Conj(u)))", n) || match_node(&match, "Real(Mul(Conj(u),u))", n)) {
        return true;
    }
    return type_in(n->y[0]->type, FLOATS) &&
           (op_is(n, "Square") || match_node(&match, "Mul(u,u)", n) || match_node(&match, "Pow(u,2)", n));
}

static Bound bound_of(int *budget, Value x);

static Bound bound_of_pair(int *budget, const Node *n) {
    const Bound a = bound_of(budget, n->x[n->x_count - 2]);
    const Bound b = bound_of(budget, n->x[n->x_count - 1]);
    if (op_is(n, "Maximum") && weaker(a, b) == BOUND_NONE) {
        return stronger(a, b) == BOUND_FLAT ? BOUND_NONNEGATIVE : stronger(a, b);
    }
    if (op_is(n, "RealDiv") && !n->x[1]->known) { /* The divisor may overflow. */
        return weaker(weaker(a, b), BOUND_FLAT);
    }
    const bool lifts = op_is(n, "AddV2|Maximum") && stronger(a, b) == BOUND_POSITIVE && weaker(a, b) != BOUND_NONE;
    return lifts ? BOUND_POSITIVE : weaker(a, b);
}

static Bound bound_of(int *budget, Value x) {
    const Node *n = x->node;
    if ((*budget)-- <= 0) {
        return BOUND_NONE;
    }
    if (x->known) {
        return bound_of_constant(x->known);
    }
    if (x->type == TYPE_BOOL || is_square(n)) {
        return BOUND_FLAT;
    }
    if (op_is(n, "Abs|ComplexAbs|Relu|Exp|Sigmoid|Softplus|Softmax")) {
        return type_in(x->type, FLOATS) ? BOUND_NONNEGATIVE : BOUND_NONE;
    }
    if (op_is(n, "Sqrt") && type_in(x->type, FLOATS)) {
        return bound_of(budget, n->x[0]) == BOUND_POSITIVE ? BOUND_POSITIVE : BOUND_NONNEGATIVE;
    }
    if (op_is(n, "Identity|Cast|Sum|Mean") || only_moves(n)) {
        return bound_of(budget, n->x[0]);
    }
    if (op_is(n, "AddV2|Mul|RealDiv|Maximum|Minimum|SelectV2")) {
        return bound_of_pair(budget, n);
    }
    return x->inner ? bound_of(budget, x->inner) : BOUND_NONE;
}

Bound lower_bound(Value x) {
    return bound_of(&(int){VALUES_SEARCHED}, x);
}

bool comes_after(const Activity *activity, Value x, const char *ops) {
    Value queue[VALUES_SEARCHED] = {x};
    for (int at = 0, end = 1; at < end; at++) {
        const Node *n = queue[at]->node;
        if (op_is(n, ops)) {
            return true;
        }
        const bool is_alias = is_transparent(n);
        for (int i = 0; i < (is_alias ? 1 : n->x_count) && end < VALUES_SEARCHED; i++) {
            Value before = is_alias ? queue[at]->inner : n->x[i];
            queue[end] = before;
            end += activity->varies[before->id];
        }
    }
    return false;
}
