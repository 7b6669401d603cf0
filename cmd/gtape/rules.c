#include "cmd/gtape/rules.h"

#include "autodiff/rules.h"
#include "session/formats.h"

static _Noreturn void fail_for_unknown_op(const Invocation *call, const RuleSetting *rule) {
    const Strings names = public_op_names(call->arena, call->catalog);
    const char *near = suggestion(call->arena, rule->op, &names);
    fail(call->arena, "%s: gtape has no op %s to take a rule from%s", rule->place, rule->op,
         *near ? near : "; `gtape ops` lists them");
}

HashMap configured_rules(const Invocation *call) {
    HashMap rules = {0};
    for (const RuleSetting *r = call->options->rules.items; r < call->options->rules.items + call->options->rules.count;
         r++) {
        const Op *op = r->op ? catalog_find(call->catalog, r->op) : NULL;
        if (r->op && !op) {
            fail_for_unknown_op(call, r);
        }
        hash_map_put(call->arena, &rules, r->target,
                     op ? rule_of_op(call->arena, op)
                        : model_as_rule(model_open(call->arena, call->catalog, r->graph, &(ModelChoice){0})));
    }
    return rules;
}

bool is_op_type(const Invocation *call, const char *name) {
    if (catalog_find(call->catalog, name) || is_structural_op(name)) {
        return true;
    }
    const Strings names = defined_op_names(call->arena);
    return strings_contain(&names, name);
}

static _Noreturn void fail_for_unknown_key(const Invocation *call, const Model *model, const RuleSetting *rule) {
    Strings names = defined_op_names(call->arena);
    const Strings nodes = model_rule_keys(model);
    for (int i = 0; i < nodes.count; i++) {
        PUSH(call->arena, &names, nodes.items[i]);
    }
    const char *near = suggestion(call->arena, rule->target, &names);
    fail(call->arena, "%s: '%s' is neither an op nor a node of %s%s", rule->place, rule->target, model->source,
         *near ? near : "; `gtape ops` and `gtape info --nodes` list them");
}

static void check_rule(const Invocation *call, const Model *model, const RuleSetting *r) {
    if (catalog_find(model->catalog, r->target)) {
        return;
    }
    const RuleKeyMatch match = model_match_rule_key(model, r->target);
    if (match.obstacle) {
        warn(call->arena, "%s: the rule for '%s' is not applied: %s", r->place, r->target, match.obstacle);
    } else if (!match.is_in_model && !r->is_in_batch && !is_op_type(call, r->target)) {
        fail_for_unknown_key(call, model, r);
    }
}

void check_rule_keys(const Invocation *call, const Model *model) {
    for (int i = 0; i < call->options->rules.count; i++) {
        check_rule(call, model, &call->options->rules.items[i]);
    }
}
