#include "autodiff/sites.h"

#include "autodiff/bounds.h"
#include "autodiff/masks.h"
#include "graph/pattern.h"
#include "ops/formula.h"
#include "ops/static_values.h"

#include <math.h>

#define EXPONENTIALS "Exp|Softmax|Sigmoid|Softplus|Erfc|Cosh|Sinh|Prod"

SingularSite *add_site(const SiteSearch *s, SiteKind kind, int order, Value is_hit, Value like) {
    Graph *g = s->graph;
    SingularSites *sites = &s->activity->walk->tape->options.singularities->sites;
    Value support = like ? s->supports[like->id] : NULL;
    Value hits = cast(g, support ? both(g, is_hit, compared(g, "NotEqual", support, 0)) : is_hit, TYPE_INT32);
    Value count = reduced(g, "Sum", hits, iota(g, rank_value(g, hits)));
    PUSH(g->arena, sites, (SingularSite){kind, order, .origin = s->origin, .count = count});
    return &sites->items[sites->count - 1];
}

static bool varies(const SiteSearch *s, Value x) {
    return s->activity->varies[x->id];
}

static void note_guardable(const SiteSearch *s, Value x, int order) {
    uint8_t *lowest = &s->guard_orders[x->id];
    *lowest = *lowest == 0 || (order != 0 && order < *lowest) ? (uint8_t)order : *lowest;
}

/* Returns where an operand is zero, or NULL if it never is. A clamp at zero is a mask, except exactly at its edge. */
static Value where_zero(const SiteSearch *s, Value x) {
    Match clamp = {0};
    if (match_value(&clamp, "Relu(x)", x) || match_value(&clamp, "Maximum(x,0)", x)) {
        x = matched(&clamp, 'x');
    }
    return lower_bound(x) == BOUND_POSITIVE ? NULL : compared(s->graph, "Equal", x, 0);
}

static Value where_infinite(Graph *g, Value x) {
    return type_in(x->type, FLOATS) ? APPLY(g, "IsInf", x) : NULL;
}

/* Either condition may be NULL. `lossy_ops` are those that could make the operand underflow or overflow. */
static void add_pole(const SiteSearch *s, Value operand, Value first, Value second, const char *lossy_ops) {
    Value is_hit = first && second ? either(s->graph, first, second) : first ? first : second;
    if (is_hit) {
        add_site(s, SITE_POLE, 1, is_hit, s->node->y[0])->may_lose_range = comes_after(s->activity, operand, lossy_ops);
    }
}

/* The root of a sum of squares is a norm. Its first derivative has only a kink, at which the zero rule gives 0. */
static void root_sites(const SiteSearch *s) {
    Value x = s->node->x[0];
    const bool is_norm = lower_bound(x) == BOUND_FLAT;
    Value is_zero = where_zero(s, x);
    add_pole(s, x, is_norm ? NULL : is_zero, where_infinite(s->graph, x), is_norm ? "Square|Mul|Pow" : EXPONENTIALS);
    if (is_norm) {
        add_site(s, SITE_POLE, 2, is_zero, s->node->y[0]);
    }
    note_guardable(s, x, 2);
}

static void logarithm_sites(const SiteSearch *s) {
    Value x = s->node->x[0];
    Value is_zero = op_is(s->node, "Log") ? where_zero(s, x) : compared(s->graph, "Equal", x, -1);
    add_pole(s, x, is_zero, where_infinite(s->graph, x), EXPONENTIALS);
}

static void quotient_sites(const SiteSearch *s) {
    Graph *g = s->graph;
    const Node *n = s->node;
    Value divisor = n->x[n->x_count - 1];
    if (!varies(s, divisor)) {
        return;
    }
    const bool may_overflow = n->x_count == 2 && varies(s, n->x[0]) && type_in(divisor->type, FLOATS) &&
                              comes_after(s->activity, divisor, EXPONENTIALS);
    Value is_zero = where_zero(s, divisor);
    add_pole(s, divisor, is_zero, may_overflow ? both(g, where_infinite(g, n->x[0]), where_infinite(g, divisor)) : NULL,
             EXPONENTIALS);
    note_guardable(s, divisor, is_zero ? 1 : 0);
}

static void power_sites(const SiteSearch *s) {
    Graph *g = s->graph;
    Value base = s->node->x[0];
    double known = 0;
    const bool is_known = known_scalar(s->node->x[1], &known);
    Value is_zero = varies(s, base) && !(is_known && known >= 0 && known == floor(known)) ? where_zero(s, base) : NULL;
    if (!is_zero) {
        return;
    }
    Value power = real_part(g, s->node->x[1]);
    const bool is_norm = is_known && known >= 0.5 && lower_bound(base) == BOUND_FLAT;
    if (!is_norm && !(is_known && known > 1)) {
        Value is_steep = both(g, compared(g, "Less", power, 1), compared(g, "NotEqual", power, 0));
        add_pole(s, base, both(g, is_zero, is_steep), NULL, EXPONENTIALS);
    }
    add_site(s, SITE_POLE, 2, both(g, is_zero, APPLY(g, "NotEqual", power, APPLY(g, "Floor", power))), s->node->y[0]);
    note_guardable(s, base, is_known && known > 0 ? 2 : 1);
}

static void branch_point_sites(const SiteSearch *s) {
    add_site(s, SITE_POLE, 1, compared(s->graph, "Equal", magnitude(s->graph, s->node->x[0]), 1), s->node->y[0]);
}

static void angle_sites(const SiteSearch *s) {
    Graph *g = s->graph;
    const Value *x = s->node->x;
    add_site(s, SITE_POLE, 1, both(g, compared(g, "Equal", x[0], 0), compared(g, "Equal", x[1], 0)), s->node->y[0]);
}

static void gamma_sites(const SiteSearch *s) {
    Graph *g = s->graph;
    Value x = s->node->x[0];
    Value is_pole = both(g, compared(g, "LessEqual", x, 0), APPLY(g, "Equal", x, APPLY(g, "Floor", x)));
    add_site(s, SITE_POLE, 1, is_pole, s->node->y[0]);
}

/* A sign switches in its value, and a magnitude only in its slope. */
static void sign_sites(const SiteSearch *s) {
    Value x = s->node->x[0];
    const bool is_sign = op_is(s->node, "Sign");
    Value is_zero = is_sign && type_in(x->type, COMPLEXES) ? NULL : where_zero(s, x);
    if (is_zero) {
        add_site(s, SITE_SWITCH, is_sign ? 1 : 2, is_zero, s->node->y[0]);
    }
}

typedef void (*SiteFinder)(const SiteSearch *s);

static SiteFinder finder_for(const Node *n) {
    static const struct {
        const char *ops;
        SiteFinder find;
    } finders[] = {
        {"Sqrt", root_sites},
        {"Log|Log1p", logarithm_sites},
        {"RealDiv|Div|_DivOrZero|Rsqrt", quotient_sites},
        {"Pow", power_sites},
        {"Asin|Acos|Atanh|Acosh", branch_point_sites},
        {"Atan2", angle_sites},
        {"Lgamma", gamma_sites},
        {"Sign|Abs|ComplexAbs", sign_sites},
        {"SelfAdjointEigV2|Eig|Svd", spectrum_sites},
        {"Qr", qr_sites},
        {"MatrixDeterminant", determinant_sites},
        {"LogMatrixDeterminant", log_determinant_sites},
    };
    for (int i = 0; i < LENGTH(finders); i++) {
        if (op_is(n, finders[i].ops)) {
            return finders[i].find;
        }
    }
    return NULL;
}

static bool is_backward(const Node *n) {
    return n->origin && n->origin->pass == PASS_BACKWARD;
}

static void stand_at(SiteSearch *s, const Node *n) {
    const Origin origin = {n->origin ? n->origin->name : n->op->name, n->origin ? n->origin->type : n->op->name,
                           PASS_BACKWARD};
    s->node = n;
    s->origin = CLONE(s->graph->arena, Origin, &origin);
    set_origin(s->graph->arena, s->origin);
}

static void spread_guard_order(const SiteSearch *s, const Node *n) {
    const int order = n->y_count > 0 ? s->guard_orders[n->y[0]->id] : 0;
    if (order == 0) {
        return;
    }
    if (is_transparent(n)) {
        note_guardable(s, n->y[0]->inner, order);
    }
    for (int i = 0; (is_elementwise(n) || only_moves(n)) && i < n->x_count; i++) {
        note_guardable(s, n->x[i], order);
    }
}

/* A guard is a comparison that singles out one point, as in where(x == 0, 1, sin(x) / x). Unlike a mask, it takes the
 * other branch at every point nearby. The guards in the decompositions of other ops are part of their conventions. */
static void guard_sites(SiteSearch *s, const Node *n) {
    for (int i = 0; i < 2; i++) {
        Match match = {0};
        Value x = n->x[i];
        double bound = 0;
        const bool is_strict = op_is(n, i == 0 ? "Greater|LessEqual" : "Less|GreaterEqual");
        const bool is_point = op_is(n, "Equal|NotEqual") || (is_strict && known_scalar(n->x[1 - i], &bound) &&
                                                             bound == 0 && lower_bound(x) != BOUND_NONE);
        if (!match_value(&match, "Abs|Square(x)", x)) {
            match_value(&match, "x", x);
        }
        const int order = s->guard_orders[matched(&match, 'x')->id] ? s->guard_orders[matched(&match, 'x')->id]
                                                                    : s->guard_orders[x->id];
        if (is_point && order != 0 && varies(s, x)) {
            stand_at(s, n);
            add_site(s, SITE_SWITCH, order, APPLY(s->graph, "Equal", n->x[0], n->x[1]), NULL);
            return;
        }
    }
}

static bool is_users_comparison(const Node *n) {
    return op_is(n, "Equal|NotEqual|Greater|GreaterEqual|Less|LessEqual") && !is_backward(n) &&
           (!n->origin || str_equal(n->origin->type, n->op->name) || str_equal(n->origin->type, "DivNoNan") ||
            str_equal(n->origin->type, "Xdivy"));
}

/* Marks the outputs of the nodes that may have sites, and returns whether there is any. */
static bool mark_candidates(const Activity *activity, bool *is_candidate, bool *meets_backward) {
    bool has_any = false;
    for (int id = 0; id < activity->walk->node_count; id++) {
        const Node *n = activity->walk->tape->graph->nodes.items[id];
        *meets_backward |= activity->uses[id] != NOT_BY_ITSELF && is_backward(n);
        if (activity->uses[id] == BY_RULE && !applies_custom_rule(n) && !is_backward(n) && finder_for(n)) {
            for (int i = 0; i < n->y_count; i++) {
                has_any = is_candidate[n->y[i]->id] = true;
            }
        }
    }
    return has_any;
}

void find_sites(const Activity *activity) {
    const Walk *walk = activity->walk;
    Singularities *singularities = walk->tape->options.singularities;
    Graph *g = walk->tape->graph;
    bool *is_candidate = NEW_ARRAY(walk->scratch, bool, walk->value_count);
    bool meets_backward = false;
    const bool has_candidates = mark_candidates(activity, is_candidate, &meets_backward);
    singularities->order += meets_backward;
    singularities->has_masks |= may_discard(activity);
    SiteSearch s = {activity, g, .guard_orders = NEW_ARRAY(walk->scratch, uint8_t, walk->value_count)};
    s.supports = has_candidates ? mask_supports(activity, is_candidate) : NULL;
    bool has_guardable = has_candidates;
    for (int id = walk->node_count - 1; id >= 0; id--) {
        const Node *n = g->nodes.items[id];
        if (n->y_count > 0 && is_candidate[n->y[0]->id]) {
            stand_at(&s, n);
            finder_for(n)(&s);
        } else if (activity->uses[id] == BY_IDIOM && op_is(n, "SelectV2")) {
            note_guardable(&s, n->x[2], 2);
            has_guardable = true;
        }
        spread_guard_order(&s, n);
    }
    const bool *matters = has_guardable ? walk_ancestors(walk, true) : NULL;
    for (int id = 0; matters && id < walk->node_count; id++) {
        const Node *n = g->nodes.items[id];
        if (is_users_comparison(n) && matters[n->y[0]->id]) {
            guard_sites(&s, n);
        }
    }
}
