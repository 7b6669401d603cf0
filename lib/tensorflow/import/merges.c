/* Builds the branches that end in a Merge. */
#include "tensorflow/import/frames.h"

#include "ops/formula.h"

typedef VECTOR(int) Indices;

static ControlFrame *sides_of(const NodeImport *d) {
    ControlFrame *sides = d->instance->frames->sides[d->index];
    if (!sides) {
        fail(d->arena, "gtape finds no Switch or loop that this Merge belongs to");
    }
    return sides;
}

/* A Switch has its false side first, and a branch node its true one. */
static ControlFrame *branch_of(const NodeImport *d, int function) {
    return &sides_of(d)[sides_of(d)->is_indexed ? function : !function];
}

/* The input of a Merge that is alive on one side. */
static int live_input(const NodeImport *d, int merge, const ControlFrame *branch) {
    int found = -1;
    for (size_t i = 0; i < body_of(d)->nodes[merge]->n_input; i++) {
        const Edge input = input_of(d, merge, i);
        if (input.output != CONTROL && frame_of(d, input) == branch) {
            found = found < 0 ? (int)i : found;
        }
    }
    if (found < 0) {
        fail(d->arena, "it has no input for one side of its Switch");
    }
    return found;
}

static Value selector_of(const NodeImport *d) {
    const Edge predicate = sides_of(d)->predicate;
    if (predicate.node == NO_NODE) {
        fail(d->arena, "its Switch has no predicate");
    }
    Value x =
        binding_value(d->importer, d->instance, resolve(d->importer, site_of(d->importer, d->instance, predicate)));
    x = as_predicate(d->graph, x);
    return sides_of(d)->is_indexed ? cast(d->graph, x, TYPE_INT32) : truth_of(d->graph, x);
}

/* Tools that prune a branch leave its Merge behind, with one input and no Switch. */
static bool is_leftover(const NodeImport *d) {
    return !d->instance->frames->sides[d->index] && input_count(d) == 1;
}

void plan_merge(const NodeImport *d) {
    if (is_leftover(d)) {
        need_inputs(d, d->entry->round == 0, d->entry->round == 0);
    } else if (d->entry->round == 0 && sides_of(d)->predicate.node != NO_NODE) {
        need(d, site_of(d->importer, d->instance, sides_of(d)->predicate));
    } else if (d->entry->round == 1) {
        const bool has_fault = built_binding(d->importer, d->entry->needs.items[0]).fault != NULL;
        const int taken = has_fault ? UNKNOWN : branch_taken(selector_of(d), sides_of(d)->side_count);
        for (int function = 0; function < sides_of(d)->side_count; function++) {
            if (taken == UNKNOWN || taken == function) {
                FrameReach reach = {branch_of(d, function)};
                reach_back(d, &reach, input_of(d, d->index, live_input(d, d->index, reach.frame)), d->arena);
                need_from_outside(d, &reach);
            }
        }
    }
}

/* Gives each Merge's value, and the number of the input that it took. */
static Bindings build_side(const FlowSource *source, int function, BuildTarget *target, const Bindings *values) {
    const NodeImport *d = source->draft;
    const Indices *merges = source->data;
    ControlFrame *branch = branch_of(d, function);
    FrameInstance *inside = instance_new(d->importer, d->instance->scope, branch, target, d->instance);
    Bindings results = {0};
    for (const int *merge = merges->items; merge < merges->items + merges->count; merge++) {
        const int input = live_input(d, *merge, branch);
        PUSH(d->arena, &results, resolve(d->importer, site_of(d->importer, inside, input_of(d, *merge, input))));
        PUSH(d->arena, &results, (TensorBinding){int_scalar(target->graph, input)});
    }
    return results;
}

typedef struct MergeGroup {
    const NodeImport *draft;
    Indices merges;
} MergeGroup;

static void build_merges(void *argument) {
    const MergeGroup *group = argument;
    const NodeImport *d = group->draft;
    const Bindings results =
        import_branch(&(FlowSource){d, build_side, &group->merges}, selector_of(d), sides_of(d)->side_count);
    for (int i = 0; i < group->merges.count; i++) {
        give_to(d, group->merges.items[i], &results.items[2 * i], 2);
    }
}

/* One tf.cond gives its Merges one name scope. Built together, they share the work and the random draws. */
static Indices sibling_merges(const NodeImport *d) {
    const char *slash = strrchr(d->def->name, '/');
    const char *scope = substring(d->arena, d->def->name, slash ? slash + 1 - d->def->name : 0);
    const ControlFrame *frame = d->instance->frame;
    Indices merges = {0};
    PUSH(d->arena, &merges, d->index);
    for (const int *node = frame->nodes.items; slash && node < frame->nodes.items + frame->nodes.count; node++) {
        if (d->instance->frames->sides[*node] == sides_of(d) && is_op(d, *node, "Merge") &&
            entry_at(d->instance, *node)->progress == UNSEEN && starts_with(body_of(d)->nodes[*node]->name, scope)) {
            PUSH(d->arena, &merges, *node);
        }
    }
    return merges;
}

void build_merge(const NodeImport *d) {
    if (is_leftover(d)) {
        give_identity(d, input_binding(d, 0));
        give(d, (TensorBinding){int_scalar(d->graph, 0)});
        return;
    }
    MergeGroup group = {d, sibling_merges(d)};
    TfImporter *im = d->importer;
    const bool is_computed = im->options.is_computed;
    bool is_built = false;
    if (group.merges.count > 1) {
        im->options.is_computed = false; /* a fault on the way to a sibling must not spoil the branch */
        is_built = import_attempt(im, build_merges, &group);
        im->options.is_computed = is_computed;
    }
    if (!is_built) {
        group.merges.count = 1;
        build_merges(&group);
    }
}
