#include "cmd/gtape/select.h"

static bool is_glob(const Model *model, const char *item) {
    return strpbrk(item, "*?") && model_lookup(model, item).node == NO_NODE;
}

static bool selects(const char *item, const Pb__Node *node, Value value) {
    if (same(item, "@inputs")) {
        return same(node->op, "Placeholder");
    }
    if (same(item, "@weights")) {
        return same(node->op, "Const") && rank_of(value) >= 1;
    }
    return glob_matches(item, node->name);
}

static Choices expand(const Job *job, const char *item, const char *option) {
    if (*item == '@' && !choice_number("@inputs|@weights|@trainable", item)) {
        fail(job->arena, "%s: there is no selector %s; there are @inputs, @weights and @trainable", option, item);
    }
    Choices found = {0};
    for (int node = 0; node < job->model->node_count; node++) {
        const Endpoint tensor = {node, 0};
        Value value = importer_peek(job->importer, tensor);
        if (value && type_in(value->type, TRAINABLE) && selects(item, job->model->nodes[node], value)) {
            PUSH(job->arena, &found, (Choice){model_name(job->model, tensor), tensor, value, false});
        }
    }
    return found;
}

static void exclude(const Job *job, const char *item, const char *option, Table *keys) {
    const Choices found = expand(job, item, option);
    table_put(job->arena, keys, item, item);
    for (int i = 0; i < found.count; i++) {
        table_put(job->arena, keys, found.items[i].key, item);
    }
}

static void add_new(const Job *job, Choices *chosen, Table *taken, Choice choice) {
    if (!table_get(taken, choice.key)) {
        table_put(job->arena, taken, choice.key, choice.key);
        PUSH(job->arena, chosen, choice);
    }
}

Choices select_tensors(const Job *job, const Strings *items, const char *option) {
    Table taken = {0};
    for (int i = 0; i < items->count; i++) {
        if (*items->items[i] == '!') {
            exclude(job, items->items[i] + 1, option, &taken);
        }
    }
    /* Names come last into the graph, so that the globs see only what the outputs read. */
    Choices chosen = {0};
    for (int i = 0; i < items->count; i++) {
        const char *item = items->items[i];
        if (*item == '!') {
            continue;
        }
        if (*item != '@' && !is_glob(job->model, item)) {
            add_new(job, &chosen, &taken, (Choice){item, model_find(job->model, item, option), NULL, true});
            continue;
        }
        const Choices found = expand(job, item, option);
        if (found.count == 0) {
            fail(job->arena, "%s: %s matches no float tensor that the outputs read%s", option, item,
                 same(item, "@weights") ? "" : "; name one, or try @weights");
        }
        for (int j = 0; j < found.count; j++) {
            add_new(job, &chosen, &taken, found.items[j]);
        }
    }
    for (int i = 0; i < chosen.count; i++) {
        chosen.items[i].value = importer_value(job->importer, chosen.items[i].tensor);
    }
    return chosen;
}
