#include "cmd/gtape/rules.h"

#include "autodiff/rules.h"
#include "cmd/gtape/tensorflow_ops.h"
#include "tensorflow/import/import.h"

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
                ending && str_equal(ending, name) && (scope->parent ? ending[-1] == '/' : ending == whole.data + 1);
            found = fits && !(found && takes_rule(model, found)) ? scope->body->nodes[node] : found;
        }
    }
    return found;
}

static bool has_op(Pb__Node *const *nodes, size_t count, const char *op) {
    for (size_t i = 0; i < count; i++) {
        if (str_equal(nodes[i]->op, op)) {
            return true;
        }
    }
    return false;
}

/* A function is an op only where a node has its name for one, and not where a PartitionedCall calls it. */
static bool uses_op(const Model *model, const char *name) {
    const Pb__Library *library = model->graph->library;
    bool is_used = has_op(model->graph->node, model->graph->n_node, name);
    for (size_t i = 0; library && i < library->n_function && !is_used; i++) {
        is_used = has_op(library->function[i]->node_def, library->function[i]->n_node_def, name);
    }
    return is_used;
}

/* As the graph and its functions have them, whether or not the signature calls those. */
static Strings node_names(const Model *model) {
    const Pb__Library *library = model->graph->library;
    Strings names = {0};
    for (size_t i = 0; i < model->graph->n_node; i++) {
        PUSH(model->arena, &names, model->graph->node[i]->name);
    }
    for (size_t i = 0; library && i < library->n_function; i++) {
        for (size_t j = 0; j < library->function[i]->n_node_def; j++) {
            PUSH(model->arena, &names, library->function[i]->node_def[j]->name);
        }
    }
    return names;
}

static bool is_structural(const char *op) {
    OpKind kind = OP_KIND_CONSTANT;
    int i = 0;
    while (structural_op(i, &kind) && !str_equal(structural_op(i, &kind), op)) {
        i++;
    }
    return structural_op(i, &kind) != NULL;
}

bool is_op_type(const Invocation *call, const char *name) {
    if (catalog_find(call->catalog, name) || is_structural(name)) {
        return true;
    }
    const Strings names = tensorflow_op_names(call->arena);
    return strings_contain(&names, name);
}

bool model_has_rule_key(const Model *model, const char *key) {
    const Strings names = node_names(model);
    return uses_op(model, key) || node_named(model, key) || strings_contain(&names, key);
}

static _Noreturn void fail_for_unknown_key(const Invocation *call, const Model *model, const RuleSetting *rule) {
    Strings names = tensorflow_op_names(call->arena);
    const Strings nodes = node_names(model);
    for (int i = 0; i < nodes.count; i++) {
        PUSH(call->arena, &names, nodes.items[i]);
    }
    const char *near = suggestion(call->arena, rule->target, &names);
    fail(call->arena, "%s: '%s' is neither an op nor a node of %s%s", rule->place, rule->target, model->source,
         *near ? near : "; `gtape ops` and `gtape info --nodes` list them");
}

static void check_rule(const Invocation *call, const Model *model, const RuleSetting *r) {
    if (catalog_find(model->catalog, r->target) || (model_function(model, r->target) && uses_op(model, r->target))) {
        return;
    }
    const Pb__Node *node = node_named(model, r->target);
    if (node) {
        if (!takes_rule(model, node)) {
            warn(call->arena, "%s: the rule for '%s' is not applied: its op, %s, takes none", r->place, r->target,
                 node->op);
        }
    } else if (is_structural(r->target)) {
        warn(call->arena, "%s: the rule for '%s' is not applied: that op takes none", r->place, r->target);
    } else if (model_has_rule_key(model, r->target)) {
        warn(call->arena, "%s: the rule for '%s' is not applied: %s", r->place, r->target,
             uses_op(model, r->target) ? "gtape lacks that op" : "that node is in a function that is not called");
    } else if (!r->is_in_batch && !is_op_type(call, r->target)) {
        fail_for_unknown_key(call, model, r);
    }
}

void check_rule_keys(const Invocation *call, const Model *model) {
    for (int i = 0; i < call->options->rules.count; i++) {
        check_rule(call, model, &call->options->rules.items[i]);
    }
}
