#include "batching/substitute.h"

#include "ops/formula.h"
#include "ops/list.h"

bool changes_gradient(Value value) {
    const Node *n = value->node;
    return n->rule || (n->is_composite && n->op->flags & OP_CONSTANT);
}

static void refuse_gradient(const Rule *rule, Graph *g, const Backward *op) {
    const Rule *original = rule->data;
    fail(g->arena, "its custom rule '%s' cannot be applied to a block of rows", original->name);
}

static Value without_rule(Graph *g, const Rule *original, Value batched) {
    Value marked = APPLY(g, "Identity", batched);
    const Rule refusal = {formatted(g->arena, "%s_in_rows", original->name), refuse_gradient, (void *)original};
    marked->node->rule = CLONE(g->arena, Rule, &refusal);
    return marked;
}

Value in_place_of(Graph *g, Value original, Value batched, Shape shape) {
    if (changes_gradient(original) && (is_list(batched) || type_in(batched->type, TRAINABLE))) {
        const Rule *rule = original->node->rule;
        batched = rule ? without_rule(g, rule, batched) : APPLY(g, "StopGradient", batched);
    }
    return is_list(batched) ? batched : shaped(g, batched, shape, "a block of rows");
}
