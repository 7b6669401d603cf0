/* Isolates tensors. A node that only passes a tensor on, such as a Switch or a call, normally shares its input's value
 * and adds nothing to the graph. If the two need different gradients, the node gets an Identity. */
#include "tensorflow/import/importer.h"

#include "ops/list.h"

/* An isolated read of a TensorFlow 1 reference. The variable may be assigned before anything reads the reference, so
 * the Identity is made only when something does. */
struct Reading {
    TensorBinding reference;
    const Origin *origin;
    const Rule *rule;
    Value value;   /* the latest Identity */
    bool is_split; /* an earlier reader saw another value */
};

void tf_importer_isolate(TfImporter *im, Endpoint tensor) {
    Endpoint *key = CLONE(im->arena, Endpoint, &tensor);
    hash_map_store(im->arena, &im->isolated, key, sizeof *key, key);
}

void tf_importer_isolate_glob(TfImporter *im, const char *glob) {
    PUSH(im->arena, &im->isolated_globs, glob);
}

static bool is_isolated(const TfImporter *im, Site site) {
    const Endpoint tensor = endpoint_of(site);
    if (site.instance->target != im->root->target) {
        return false;
    }
    /* A glob matches only the tensors that the importer lists. */
    const bool is_listed = site.output == 0 && !entry_at(site.instance, site.node)->callee;
    for (int i = 0; i < im->isolated_globs.count && is_listed; i++) {
        if (name_matches(im->isolated_globs.items[i], tensor.scope, tf_tensor_name(im->model, tensor))) {
            return true;
        }
    }
    return hash_map_find(&im->isolated, &tensor, sizeof tensor) != NULL;
}

static bool drops_rule(const TfImporter *im, Site site) {
    return !entry_at(site.instance, site.node)->has_rule && stores_rule(im, endpoint_node(endpoint_of(site)));
}

bool lacks_own_value(const TfImporter *im, Site site) {
    const NodeState *entry = entry_at(site.instance, site.node);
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

TensorBinding with_own_value(TfImporter *im, Site site, TensorBinding binding) {
    const TensorBinding *kept = hash_map_find(&im->own_values, &site, sizeof site);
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
                   CLONE(im->arena, TensorBinding, &binding));
    return binding;
}

Value reading_value(TfImporter *im, const State *state, Reading *reading) {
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

Value value_as_read(TfImporter *im, Site site, TensorBinding binding) {
    const Reading *reading = binding.reading;
    if (!reading || !reading->value || !is_isolated(im, site)) {
        return binding_value(im, site.instance, binding);
    }
    if (reading->is_split || reading->value->node->graph != im->root->target->graph) {
        fail(im->arena, "its variable is assigned between its readers, so it has no one value; name the variable");
    }
    return reading->value;
}
