#include "cmd/gtape/rules.h"

#include "import/import.h"
#include "tape/rules.h"

static _Noreturn void fail_for_unknown_op(const Invocation *call, const RuleSetting *rule) {
    const Strings names = public_op_names(call->arena, call->catalog);
    const char *near = suggestion(call->arena, rule->op, &names);
    fail(call->arena, "%s: gtape has no op %s to take a rule from%s", rule->place, rule->op,
         *near ? near : "; `gtape ops` lists them");
}

Table configured_rules(const Invocation *call) {
    Table rules = {0};
    for (const RuleSetting *r = call->options->rules.items; r < call->options->rules.items + call->options->rules.count;
         r++) {
        const Op *op = r->op ? catalog_find(call->catalog, r->op) : NULL;
        if (r->op && !op) {
            fail_for_unknown_op(call, r);
        }
        table_put(call->arena, &rules, r->target,
                  op ? rule_of_op(call->arena, op)
                     : rule_of_graph(model_open(call->arena, call->catalog, r->graph, &(ModelChoice){0})));
    }
    return rules;
}

static bool takes_rule(const Model *model, const Pb__Node *node) {
    return catalog_find(model->catalog, node->op) || called_function(model, node);
}

/* NULL if the name is no node's: a signature's key and `node:0` name tensors. Of several, one that takes a rule. */
static const Pb__Node *node_named(const Model *model, const char *name) {
    const Scopes scopes = model_scopes_with_flow(model);
    Text whole = {.arena = model->arena};
    const Pb__Node *found = NULL;
    for (int i = 0; i < scopes.count; i++) {
        const Scope *scope = scopes.items[i];
        for (int node = 0; node < scope->body->node_count; node++) {
            whole.size = 0;
            text_print(&whole, "/%s%s", scope->prefix, scope->body->nodes[node]->name);
            const char *ending = whole.size > strlen(name) ? whole.data + whole.size - strlen(name) : NULL;
            const bool fits =
                ending && same(ending, name) && (scope->parent ? ending[-1] == '/' : ending == whole.data + 1);
            found = fits && !(found && takes_rule(model, found)) ? scope->body->nodes[node] : found;
        }
    }
    return found;
}

static bool has_op(Pb__Node *const *nodes, size_t count, const char *op) {
    for (size_t i = 0; i < count; i++) {
        if (same(nodes[i]->op, op)) {
            return true;
        }
    }
    return false;
}

/* A function is an op only where a node has its name for one, and not where a PartitionedCall calls it. */
static bool names_op(const Model *model, const char *name) {
    if (catalog_find(model->catalog, name)) {
        return true;
    }
    if (!model_function(model, name)) {
        return false;
    }
    const Pb__Library *library = model->graph->library;
    bool is_used = has_op(model->graph->node, model->graph->n_node, name);
    for (size_t i = 0; i < library->n_function && !is_used; i++) {
        is_used = has_op(library->function[i]->node_def, library->function[i]->n_node_def, name);
    }
    return is_used;
}

static bool is_structural(const char *op) {
    OpKind kind = OP_KIND_CONSTANT;
    int i = 0;
    while (structural_op(i, &kind) && !same(structural_op(i, &kind), op)) {
        i++;
    }
    return structural_op(i, &kind) != NULL;
}

void warn_of_idle_rules(const Invocation *call, const Model *model) {
    const Options *o = call->options;
    for (const RuleSetting *r = o->rules.items; r < o->rules.items + o->rules.count; r++) {
        if (names_op(model, r->target)) {
            continue;
        }
        const Pb__Node *node = node_named(model, r->target);
        if (!node && is_structural(r->target)) {
            warn(call->arena, "%s: the rule for '%s' is not applied: that op takes none", r->place, r->target);
        } else if (!node) {
            warn(call->arena, "%s: '%s' is neither an op nor a node of %s", r->place, r->target, model->source);
        } else if (!takes_rule(model, node)) {
            warn(call->arena, "%s: the rule for '%s' is not applied: its op, %s, takes none", r->place, r->target,
                 node->op);
        }
    }
}
