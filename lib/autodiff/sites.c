#include "autodiff/sites.h"

#include "autodiff/bounds.h"
#include "autodiff/masks.h"
#include "graph/pattern.h"
#include "ops/formula.h"
#include "ops/static_values.h"

#include <float.h>
#include <math.h>

#define EXPONENTIALS "Exp|Softmax|Sigmoid|Softplus|Tanh|Erf|Erfc|Cosh|Sinh|Prod"

/* Floats of the node's own type are counted fastest, in the same loop as its arithmetic. */
Value count_hits(const SiteSearch *s, Value is_hit, Value like) {
    Graph *g = s->graph;
    Value support = like ? s->supports[like->id] : NULL;
    const DType type = type_widened(type_real_part(s->node->x[s->node->x_count - 1]->type));
    Value hits = cast(g, support ? both(g, is_hit, compared(g, "NotEqual", support, 0)) : is_hit, type);
    return reduced(g, "Sum", hits, iota(g, rank_value(g, hits)));
}

SingularSite *add_site(const SiteSearch *s, SiteKind kind, int order, Value is_hit, Value like) {
    SingularSites *sites = &s->activity->walk->tape->options.singularities->sites;
    PUSH(s->graph->arena, sites,
         (SingularSite){kind, order, .node = s->node, .origin = s->origin, .count = count_hits(s, is_hit, like)});
    return &sites->items[sites->count - 1];
}

static bool varies(const SiteSearch *s, Value x) {
    return s->activity->varies[x->id];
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
    return type_in(x->type, FLOATS) ? compared(g, "Equal", magnitude(g, x), INFINITY) : NULL;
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

/* The idiom has no site in its first derivative. Its operand is zero only up to rounding. */
static void gram_distance_sites(const SiteSearch *s) {
    enum { ROUNDINGS = 64 };
    Graph *g = s->graph;
    Value x = widened(g, s->node->x[0]);
    Value share = scalar_by_precision(g, x->type, ROUNDINGS * FLT_EPSILON, ROUNDINGS * DBL_EPSILON);
    Value noise = mul(g, share, reduced(g, "Max", x, iota(g, rank_value(g, x))));
    add_site(s, SITE_POLE, 2, APPLY(g, "LessEqual", x, noise), s->node->y[0]);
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

void stand_at(SiteSearch *s, const Node *n) {
    const Origin origin = {n->origin ? n->origin->name : n->op->name, n->origin ? n->origin->type : n->op->name,
                           PASS_BACKWARD};
    s->node = n;
    s->origin = CLONE(s->graph->arena, Origin, &origin);
    set_origin(s->graph->arena, s->origin);
}

/* The nodes that a walk applied rules to, as far as they matter here. */
typedef struct Survey {
    bool *is_candidate; /* By value id, this marks the outputs of the nodes that may have sites. */
    bool has_candidates;
    bool has_idioms;
    bool has_kinks;
    bool meets_backward;
} Survey;

static Survey survey_of(const Activity *activity) {
    enum { PLAIN_OPS_KEPT = 64 };
    const Walk *walk = activity->walk;
    const Op *plain_ops[PLAIN_OPS_KEPT] = {0}; /* These are known to have no finder. */
    Survey survey = {NEW_ARRAY(walk->scratch, bool, walk->value_count)};
    for (int id = 0; id < walk->node_count; id++) {
        if (activity->uses[id] == NOT_BY_ITSELF) {
            continue;
        }
        const Node *n = walk->tape->graph->nodes.items[id];
        const Op **plain = &plain_ops[(uintptr_t)n->op / sizeof(Op) % PLAIN_OPS_KEPT];
        *plain = *plain == n->op || !finder_for(n) ? n->op : NULL;
        survey.meets_backward |= is_backward(n);
        survey.has_kinks |= op_is(n, "Relu|Maximum|Minimum");
        survey.has_idioms |= activity->uses[id] == BY_IDIOM;
        const bool may_have_sites =
            !*plain && activity->uses[id] == BY_RULE && !applies_custom_rule(n) && !is_backward(n);
        for (int i = 0; may_have_sites && i < n->y_count; i++) {
            survey.has_candidates = survey.is_candidate[n->y[i]->id] = true;
        }
    }
    return survey;
}

static bool is_quantizer(const Node *n) {
    return op_is(n, "FakeQuantWithMinMaxArgs|FakeQuantWithMinMaxVars|FakeQuantWithMinMaxVarsPerChannel|"
                    "QuantizeAndDequantize|QuantizeAndDequantizeV2|QuantizeAndDequantizeV3|QuantizeAndDequantizeV4");
}

/* A straight-through estimator does not follow its input, so its output has to be moved as a source is. */
static void add_straight_through(const Activity *activity) {
    const Tape *tape = activity->walk->tape;
    for (int id = 0; id < activity->walk->node_count; id++) {
        const Node *n = tape->graph->nodes.items[id];
        if (activity->uses[id] == BY_RULE && (n->rule || n->is_composite) && n->x_count > 0 &&
            (n->rule ? comes_after(activity, n->y[0], "Round|Rint|Floor|Ceil|Sign") : is_quantizer(n))) {
            PUSH(tape->graph->arena, &tape->options.singularities->sources, n->y[0]);
        }
    }
}

void find_sites(const Activity *activity) {
    const Walk *walk = activity->walk;
    Singularities *singularities = walk->tape->options.singularities;
    Graph *g = walk->tape->graph;
    const Survey survey = survey_of(activity);
    singularities->order += survey.meets_backward;
    add_straight_through(activity);
    singularities->has_masks |= may_discard(activity);
    if (!survey.has_candidates && !survey.has_idioms && !survey.has_kinks) {
        return;
    }
    SiteSearch s = {activity, g, .guard_orders = NEW_ARRAY(walk->scratch, uint8_t, walk->value_count)};
    s.supports = mask_supports(activity, survey.is_candidate);
    for (int id = 0; id < walk->node_count; id++) {
        const Node *n = g->nodes.items[id];
        if (n->y_count > 0 && survey.is_candidate[n->y[0]->id]) {
            stand_at(&s, n);
            finder_for(n)(&s);
        } else if (activity->uses[id] == BY_IDIOM && op_is(n, "Sqrt") && !is_backward(n)) {
            stand_at(&s, n);
            gram_distance_sites(&s);
        }
    }
    guard_sites(&s);
    twin_kink_sites(&s);
}
