#include "api/registry.h"

#include "api/apply.h"
#include "api/engine.h"
#include "api/rule.h"

typedef struct Registration {
    const Op *op;
    gtape_function *rule;
} Registration;

/* A registry never changes, so a registration that fails leaves the old one as it was. The latest rule stands first. */
typedef struct Registry {
    Object object;
    VECTOR(Registration) registrations;
} Registry;

typedef struct OpRule {
    const Op *op;
    CallersRule rule;
} OpRule;

typedef struct RuledRoutine {
    Routine routine;
    const Routine *inner;
    VECTOR(OpRule) rules;
} RuledRoutine;

/* These are the rules that one op may choose from, while a routine is being built. */
typedef struct RuleChoice {
    const RuledRoutine *ruled;
    const Op *op;
    RoutineUse use;
} RuleChoice;

static void apply_first_that_fits(const Rule *rule, Graph *g, const Backward *op) {
    const RuleChoice *choice = rule->data;
    const Node *n = op->node;
    for (int i = 0; i < choice->ruled->rules.count; i++) {
        const OpRule *candidate = &choice->ruled->rules.items[i];
        if (candidate->op == choice->op && rule_fits(&candidate->rule, op->x, n->x_count, op->y, n->y_count)) {
            rule_build(&candidate->rule, &choice->use, g, op, n->x_count, n->y_count);
            return;
        }
    }
    fail(g->arena, "no rule that is registered for %s fits %s", choice->op->name,
         operands_text(g->arena, op->x, n->x_count, op->y, n->y_count));
}

static void build_ruled(const Routine *routine, const RoutineUse *use) {
    const RuledRoutine *self = (const RuledRoutine *)routine;
    Arena *arena = use->graph->arena;
    RoutineUse inner = *use;
    for (const OpRule *r = self->rules.items; r < self->rules.items + self->rules.count; r++) {
        RuleChoice *choice = CLONE(arena, RuleChoice, (&(RuleChoice){self, r->op, *use}));
        hash_map_put(arena, &inner.rules, r->op->name,
                     CLONE(arena, Rule, (&(Rule){RULE_NAME, apply_first_that_fits, choice})));
    }
    self->inner->build(self->inner, &inner);
}

Routine *with_registered_rules(Routine *routine, const Op *op, Handles *x) {
    const Registry *registry = routine->object.context->registry;
    RuledRoutine *self = NULL;
    for (int i = 0; registry && i < registry->registrations.count; i++) {
        const Registration *r = &registry->registrations.items[i];
        if (op && r->op != op) {
            continue;
        }
        if (!self) {
            self = NEW_ROUTINE(routine->object.context, RuledRoutine, build_ruled, routine->output_count);
            self->inner = routine_add_part(&self->routine, routine);
        }
        text_append(&self->routine.key, &r->op, sizeof(const Op *));
        PUSH(self->routine.object.arena, &self->rules, (OpRule){r->op, rule_adopt(&self->routine, r->rule, x)});
    }
    return self ? engine_intern(&self->routine) : routine;
}

static bool take_the_same(const gtape_function *a, const gtape_function *b) {
    bool are_equal = a->inputs.count == b->inputs.count;
    for (int i = 0; i < a->inputs.count && are_equal; i++) {
        const Tensor *first = &a->inputs.items[i]->value;
        const Tensor *second = &b->inputs.items[i]->value;
        are_equal = first->type == second->type && shape_equal(&first->shape, &second->shape);
    }
    return are_equal;
}

static void add_registration(Registry *registry, Registration registration) {
    object_keep(registry, registration.rule);
    PUSH(registry->object.arena, &registry->registrations, registration);
}

static void register_rule(gtape_context *context, const Op *op, gtape_function *rule) {
    Registry *old = context->registry;
    Registry *fresh = NEW_OBJECT(context, OBJECT_INNER, Registry);
    if (rule) {
        require_handle(context, rule, OBJECT_FUNCTION, "the rule");
        add_registration(fresh, (Registration){op, rule});
    }
    for (int i = 0; old && i < old->registrations.count; i++) {
        const Registration earlier = old->registrations.items[i];
        if (earlier.op != op || (rule && !take_the_same(earlier.rule, rule))) {
            add_registration(fresh, earlier);
        }
    }
    context->registry = object_hold(fresh);
    object_release(old);
}

int gtape_register_gradient(gtape_context *context, const char *op, gtape_function *rule) {
    RETURN_STATUS_OF(context, register_rule(context, op_named(context, op), rule));
}
