#include "session/rules.h"

#include "autodiff/rules.h"
#include "session/formats.h"

static const Rule *rule_from_setting(Arena *arena, const Catalog *catalog, const RuleSetting *setting) {
    if (!setting->op) {
        return model_as_rule(model_open(arena, catalog, setting->graph, &(ModelChoice){0}));
    }
    const Op *op = catalog_find(catalog, setting->op);
    if (!op) {
        const Strings names = public_op_names(arena, catalog);
        const char *near = suggestion(arena, setting->op, &names);
        fail(arena, "%s: gtape has no op %s to take a rule from%s", setting->place, setting->op,
             *near ? near : "; `gtape ops` lists them");
    }
    return rule_of_op(arena, op);
}

HashMap rules_from_settings(Arena *arena, const Catalog *catalog, const RuleSettings *settings) {
    HashMap rules = {0};
    for (int i = 0; i < settings->count; i++) {
        hash_map_put(arena, &rules, settings->items[i].target, rule_from_setting(arena, catalog, &settings->items[i]));
    }
    return rules;
}

bool is_op_type(Arena *arena, const Catalog *catalog, const char *name) {
    if (catalog_find(catalog, name) || is_structural_op(name)) {
        return true;
    }
    const Strings names = defined_op_names(arena);
    return strings_contain(&names, name);
}

static _Noreturn void fail_for_unknown_key(Arena *arena, const Model *model, const RuleSetting *setting) {
    Strings names = defined_op_names(arena);
    const Strings nodes = model_rule_keys(model);
    for (int i = 0; i < nodes.count; i++) {
        PUSH(arena, &names, nodes.items[i]);
    }
    const char *near = suggestion(arena, setting->target, &names);
    fail(arena, "%s: '%s' is neither an op nor a node of %s%s", setting->place, setting->target, model->source,
         *near ? near : "; `gtape ops` and `gtape info --nodes` list them");
}

static void check_rule_key(Arena *arena, const Model *model, const RuleSetting *setting) {
    if (catalog_find(model->catalog, setting->target)) {
        return;
    }
    const RuleKeyMatch match = model_match_rule_key(model, setting->target);
    if (match.obstacle) {
        warn(arena, "%s: the rule for '%s' is not applied: %s", setting->place, setting->target, match.obstacle);
    } else if (!match.is_in_model && !setting->is_in_batch && !is_op_type(arena, model->catalog, setting->target)) {
        fail_for_unknown_key(arena, model, setting);
    }
}

void check_rule_keys(Arena *arena, const Model *model, const RuleSettings *settings) {
    for (int i = 0; i < settings->count; i++) {
        check_rule_key(arena, model, &settings->items[i]);
    }
}
