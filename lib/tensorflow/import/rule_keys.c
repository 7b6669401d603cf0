/* Matches the keys of configured gradient rules against a model. */
#include "tensorflow/import/rule_keys.h"

#include "tensorflow/import/import.h"

static bool takes_rule(const TfModel *model, const Pb__Node *node) {
    return catalog_find(model->base.catalog, node->op) || called_function(model, node);
}

/* Returns the node with this name, or NULL. A signature's key and "node:0" name tensors, and so do not count. Among
 * several nodes, it prefers one that can take a rule. */
static const Pb__Node *node_named(const TfModel *model, const char *name) {
    const Scopes scopes = model_scopes_with_flow(model);
    Text whole = {.arena = model->base.arena};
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

/* A function counts as an op type only where a node has its name as its op, and not where a PartitionedCall calls
 * it. */
static bool uses_op(const TfModel *model, const char *name) {
    const Pb__Library *library = model->graph->library;
    bool is_used = has_op(model->graph->node, model->graph->n_node, name);
    for (size_t i = 0; library && i < library->n_function && !is_used; i++) {
        is_used = has_op(library->function[i]->node_def, library->function[i]->n_node_def, name);
    }
    return is_used;
}

Strings tf_node_names(const TfModel *model) {
    const Pb__Library *library = model->graph->library;
    Strings names = {0};
    for (size_t i = 0; i < model->graph->n_node; i++) {
        PUSH(model->base.arena, &names, model->graph->node[i]->name);
    }
    for (size_t i = 0; library && i < library->n_function; i++) {
        for (size_t j = 0; j < library->function[i]->n_node_def; j++) {
            PUSH(model->base.arena, &names, library->function[i]->node_def[j]->name);
        }
    }
    return names;
}

RuleKeyMatch tf_match_rule_key(const TfModel *model, const char *key) {
    const bool is_used_op = uses_op(model, key);
    if (is_used_op && model_function(model, key)) {
        return (RuleKeyMatch){true};
    }
    const Pb__Node *node = node_named(model, key);
    if (node) {
        return (RuleKeyMatch){
            true, takes_rule(model, node) ? NULL : formatted(model->base.arena, "its op, %s, takes none", node->op)};
    }
    const Strings names = tf_node_names(model);
    const bool is_in_model = is_used_op || strings_contain(&names, key);
    if (tf_is_structural(key)) {
        return (RuleKeyMatch){is_in_model, "that op takes none"};
    }
    if (!is_in_model || catalog_find(model->base.catalog, key)) {
        return (RuleKeyMatch){is_in_model};
    }
    return (RuleKeyMatch){true, is_used_op ? "gtape lacks that op" : "that node is in a function that is not called"};
}
