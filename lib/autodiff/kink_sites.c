/* Two kinks on one quantity can add up to a smooth function, as they do in max(x, 0) + expm1(min(x, 0)). At a tie their
 * conventions then count the slope twice, or not at all. */
#include "autodiff/masks.h"
#include "autodiff/sites.h"
#include "graph/pattern.h"
#include "ops/formula.h"

#define KINKS "Relu|Maximum|Minimum|Abs"

/* Returns the only input of a node that varies, or NULL. */
static Value sole_varying_input(const Activity *activity, const Node *n) {
    Value sole = NULL;
    int count = 0;
    for (int i = 0; i < n->x_count; i++) {
        sole = activity->varies[n->x[i]->id] ? n->x[i] : sole;
        count += activity->varies[n->x[i]->id];
    }
    return count == 1 ? sole : NULL;
}

/* Returns the value of which a kink's operand is a smooth function, element by element, or NULL. */
static Value quantity_of(const Activity *activity, const Node *kink) {
    enum { LONGEST_CHAIN = 8 };
    Value x = sole_varying_input(activity, kink);
    for (int length = 0; x && length < LONGEST_CHAIN && is_elementwise(x->node) && !op_is(x->node, KINKS); length++) {
        Value before = sole_varying_input(activity, x->node);
        if (!before) {
            break;
        }
        x = before;
    }
    return x;
}

static Value where_tied(Graph *g, const Node *kink) {
    return kink->x_count == 1 ? compared(g, "Equal", kink->x[0], 0) : APPLY(g, "Equal", kink->x[0], kink->x[1]);
}

void twin_kink_sites(SiteSearch *s) {
    const Activity *activity = s->activity;
    const Node **first_kinks = NEW_ARRAY(activity->walk->scratch, const Node *, activity->walk->value_count);
    for (int id = 0; id < activity->walk->node_count; id++) {
        const Node *n = s->graph->nodes.items[id];
        const bool is_kink = activity->uses[id] == BY_RULE && op_is(n, KINKS) && !n->rule && !is_backward(n);
        Value quantity = is_kink ? quantity_of(activity, n) : NULL;
        const Node *twin = quantity ? first_kinks[quantity->id] : NULL;
        if (quantity && !twin) {
            first_kinks[quantity->id] = n;
        } else if (twin && shape_equal(twin->y[0]->shape, n->y[0]->shape) &&
                   !same_value((Opacity){0}, twin->y[0], n->y[0])) {
            stand_at(s, n);
            add_site(s, SITE_SWITCH, 1, both(s->graph, where_tied(s->graph, twin), where_tied(s->graph, n)), NULL);
        }
    }
}
