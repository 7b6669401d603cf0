/* A node that only passes a tensor on, such as a Switch or a call, has its input's value and adds nothing to the graph.
 * That holds until the two must differ in their gradients: then it gets an Identity. */
#include "tensorflow/import/importer.h"

#include "ops/list.h"

/* What the readers of a reference see of its variable. An assignment may come first, so it is made when it is read. */
struct Reading {
    Binding reference;
    const Origin *origin;
    const Rule *rule;
    Value value;   /* the latest */
    bool is_split; /* there was another before it */
};

void importer_isolate(Importer *im, Endpoint tensor) {
    Endpoint *key = CLONE(im->arena, Endpoint, &tensor);
    hash_map_store(im->arena, &im->isolated, key, sizeof *key, key);
}

void importer_isolate_names(Importer *im, const Strings *names) {
    for (int i = 0; i < names->count; i++) {
        const Endpoints found = model_lookup(im->model, names->items[i]);
        if (found.count == 1) {
            importer_isolate(im, found.items[0]);
        } else if (*names->items[i] != '!' && strpbrk(names->items[i], "*?")) {
            PUSH(im->arena, &im->isolated_globs, names->items[i]);
        }
    }
}

static bool is_isolated(const Importer *im, Site site) {
    const Endpoint tensor = endpoint_of(site);
    if (site.instance->target != im->root->target) {
        return false;
    }
    /* A glob finds only what importer_tensors lists. */
    const bool is_listed = site.output == 0 && !entry_at(site.instance, site.node)->callee;
    for (int i = 0; i < im->isolated_globs.count && is_listed; i++) {
        if (name_matches(im->isolated_globs.items[i], tensor.scope, model_name(im->model, tensor))) {
            return true;
        }
    }
    return hash_map_find(&im->isolated, &tensor, sizeof tensor) != NULL;
}

static bool drops_rule(const Importer *im, Site site) {
    return !entry_at(site.instance, site.node)->has_rule && stores_rule(im, endpoint_node(endpoint_of(site)));
}

bool lacks_own_value(const Importer *im, Site site) {
    const Entry *entry = entry_at(site.instance, site.node);
    const bool is_own = entry->has_node && !entry->outputs.items[site.output].shared;
    return !endpoint_variable(im->model, endpoint_of(site)) &&
           (drops_rule(im, site) || (!is_own && is_isolated(im, site)));
}

static Value identity_of(Graph *g, Value value, const Origin *origin, const Rule *rule) {
    const Origin *outer = set_origin(g->arena, origin);
    Value own = APPLY(g, "Identity", value);
    own->node->rule = rule;
    set_origin(g->arena, outer);
    return own;
}

Binding with_own_value(Importer *im, Site site, Binding binding) {
    const Binding *kept = hash_map_find(&im->own_values, &site, sizeof site);
    if (kept) {
        return *kept;
    }
    const Origin *outer = arena_context(im->arena)->origin;
    set_origin_to_site(im, site);
    const Origin *origin = set_origin(im->arena, outer);
    const Rule *rule = drops_rule(im, site) ? dropped_rule(im, endpoint_node(endpoint_of(site))) : NULL;
    if (binding.is_reference || binding.shared) {
        binding.reading = CLONE(im->arena, Reading, (&(Reading){binding, origin, rule}));
        binding.shared_value = NULL;
    } else if (binding.value && (type_in(binding.value->type, TRAINABLE) || is_list(binding.value))) {
        binding.value = identity_of(site.instance->target->graph, binding.value, origin, rule);
    }
    hash_map_store(im->arena, &im->own_values, CLONE(im->arena, Site, &site), sizeof site,
                   CLONE(im->arena, Binding, &binding));
    return binding;
}

Value reading_value(Importer *im, const State *state, Reading *reading) {
    Value now = settled(im, state, reading->reference).value;
    if (!type_in(now->type, TRAINABLE)) {
        return now;
    }
    if (!reading->value || reading->value->node->x[0] != now) {
        reading->is_split = reading->value != NULL;
        reading->value = identity_of(now->node->graph, now, reading->origin, reading->rule);
    }
    return reading->value;
}

Value value_as_read(Importer *im, Site site, Binding binding) {
    const Reading *reading = binding.reading;
    if (!reading || !reading->value || !is_isolated(im, site)) {
        return binding_value(im, site.instance, binding);
    }
    if (reading->is_split || reading->value->node->graph != im->root->target->graph) {
        fail(im->arena, "its variable is assigned between its readers, so it has no one value; name the variable");
    }
    return reading->value;
}
