/* An op that gtape lacks matters only to whatever reads its value, or a variable that it may have changed. */
#include "tensorflow/import/importer.h"

void fail_as_lacking(TfImporter *im, const char *message) {
    im->lacks_op = true;
    fail(im->arena, "%s", message);
}

/* Only a numeric tensor outside all loops and branches can be fed. */
static bool can_be_fed(const TfImporter *im, Site site) {
    const DType type = tf_importer_declared(im, endpoint_of(site)).type;
    bool can = !im->is_loader && (type == TYPE_NONE || type_in(type, PLAIN_DATA));
    for (const FrameInstance *at = site.instance; at; at = at->outer) {
        can &= !at->frame->parent && !at->arguments;
    }
    return can;
}

void fail_for_op(TfImporter *im, Site site) {
    fail_as_lacking(im, formatted(im->arena, "gtape does not have the op %s%s", endpoint_node(endpoint_of(site))->op,
                                  can_be_fed(im, site) ? "; --feed the node's output to start after it" : ""));
}

static void build_lacking(const NodeImport *d) {
    fail_for_op(d->importer, (Site){d->instance, d->index, 0});
}

const Handler lacking_handler = {.build = build_lacking};

static bool takes_strings(const NodeImport *d) {
    bool takes = false;
    for (int i = 0; i < d->entry->needs.count; i++) {
        Value value = built_binding(d->importer, d->entry->needs.items[i]).value;
        takes |= value && value->type == TYPE_STRING;
    }
    return takes;
}

static bool only_reads(const NodeImport *d) {
    static const char *const ops[] = {"ReadVariableOp", "ResourceGather*", "VariableShape"};
    return catalog_find(d->graph->catalog, d->def->op) || matches_any(ops, LENGTH(ops), d->def->op);
}

static void spoil_variables(const NodeImport *d) {
    const State **state = state_of(d->instance);
    for (int i = 0; i < d->entry->needs.count && !only_reads(d); i++) {
        const Variable *variable = built_binding(d->importer, d->entry->needs.items[i]).variable;
        if (variable) {
            *state = CLONE(d->arena, State, (&(State){variable, NULL, *state, d->entry->fault}));
        }
    }
}

static void try_build(void *argument) {
    const NodeImport *d = argument;
    d->entry->handler->build(d);
}

void build_or_pass_over(const NodeImport *d) {
    TfImporter *im = d->importer;
    const Origin *origin = arena_context(d->arena)->origin;
    im->lacks_op = false;
    if (import_attempt(im, try_build, (void *)d)) {
        return;
    }
    /* An op that gtape has only for numbers is lacking for strings. */
    if (!im->lacks_op && !(d->entry->handler == &ordinary_handler && takes_strings(d))) {
        fail_again(im);
    }
    im->lacks_op = false;
    d->entry->fault = formatted(d->arena, "%s", arena_context(d->arena)->message);
    d->entry->outputs.count = 0;
    spoil_variables(d);
    if (str_equal(d->def->op, "Assert") && !im->options.is_quiet) {
        set_origin(d->arena, origin);
        warn(d->arena, "the assertion is not checked, since it needs an op that gtape lacks");
    }
}
