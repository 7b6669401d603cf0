/* Imports a TensorFlow 1 cond, when the walk reaches one of its Merge nodes. */
#include "tensorflow/import/frames.h"

#include "ops/formula.h"

typedef VECTOR(int) Indices;

static ControlFrame *sides_of(const NodeImport *ni) {
    ControlFrame *sides = ni->instance->frames->sides[ni->index];
    if (!sides) {
        fail(ni->arena, "gtape finds no Switch or loop that this Merge belongs to");
    }
    return sides;
}

/* A Switch has its false output first, and gtape's branch node has its true function first. */
static ControlFrame *branch_of(const NodeImport *ni, int function) {
    return &sides_of(ni)[sides_of(ni)->is_indexed ? function : !function];
}

/* Returns which input of a Merge is live in one branch. */
static int live_input(const NodeImport *ni, int merge, const ControlFrame *branch) {
    int found = -1;
    for (size_t i = 0; i < body_of(ni)->nodes[merge]->n_input; i++) {
        const Edge input = input_of(ni, merge, i);
        if (input.output != CONTROL && frame_of(ni, input) == branch) {
            found = found < 0 ? (int)i : found;
        }
    }
    if (found < 0) {
        fail(ni->arena, "it has no input for one side of its Switch");
    }
    return found;
}

static Value selector_of(const NodeImport *ni) {
    const Edge predicate = sides_of(ni)->predicate;
    if (predicate.node == NO_NODE) {
        fail(ni->arena, "its Switch has no predicate");
    }
    Value x = binding_value(ni->importer, ni->instance,
                            resolve(ni->importer, site_of(ni->importer, ni->instance, predicate)));
    x = as_predicate(ni->graph, x);
    return sides_of(ni)->is_indexed ? cast(ni->graph, x, TYPE_INT32) : truth_of(ni->graph, x);
}

/* Tools that prune a branch leave its Merge behind, with one input and no Switch. */
static bool is_leftover(const NodeImport *ni) {
    return !ni->instance->frames->sides[ni->index] && input_count(ni) == 1;
}

void plan_merge(const NodeImport *ni) {
    if (is_leftover(ni)) {
        need_inputs(ni, ni->entry->round == 0, ni->entry->round == 0);
    } else if (ni->entry->round == 0 && sides_of(ni)->predicate.node != NO_NODE) {
        need(ni, site_of(ni->importer, ni->instance, sides_of(ni)->predicate));
    } else if (ni->entry->round == 1) {
        const bool has_fault = built_binding(ni->importer, ni->entry->needs.items[0]).fault != NULL;
        const int taken = has_fault ? UNKNOWN : branch_taken(selector_of(ni), sides_of(ni)->side_count);
        for (int function = 0; function < sides_of(ni)->side_count; function++) {
            if (taken == UNKNOWN || taken == function) {
                FrameReach reach = {branch_of(ni, function)};
                reach_back(ni, &reach, input_of(ni, ni->index, live_input(ni, ni->index, reach.frame)), ni->arena);
                need_from_outside(ni, &reach);
            }
        }
    }
}

/* Builds one branch. Its results are each Merge's two outputs: the value, and the number of the input that it took. */
static Bindings build_side(const FlowSource *source, int function, BuildTarget *target, const Bindings *values) {
    const NodeImport *ni = source->node_import;
    const Indices *merges = source->data;
    ControlFrame *branch = branch_of(ni, function);
    FrameInstance *inside = instance_new(ni->importer, ni->instance->scope, branch, target, ni->instance);
    Bindings results = {0};
    for (const int *merge = merges->items; merge < merges->items + merges->count; merge++) {
        const int input = live_input(ni, *merge, branch);
        PUSH(ni->arena, &results, resolve(ni->importer, site_of(ni->importer, inside, input_of(ni, *merge, input))));
        PUSH(ni->arena, &results, (TensorBinding){int_scalar(target->graph, input)});
    }
    return results;
}

typedef struct MergeGroup {
    const NodeImport *node_import;
    Indices merges;
} MergeGroup;

static void build_merges(void *argument) {
    const MergeGroup *group = argument;
    const NodeImport *ni = group->node_import;
    const Bindings results =
        import_branch(&(FlowSource){ni, build_side, &group->merges}, selector_of(ni), sides_of(ni)->side_count);
    for (int i = 0; i < group->merges.count; i++) {
        give_to(ni, group->merges.items[i], &results.items[2 * i], 2);
    }
}

/* The Merges of one tf.cond share a name scope. They are built together, so that they share their work and their random
 * numbers. */
static Indices sibling_merges(const NodeImport *ni) {
    const char *slash = strrchr(ni->def->name, '/');
    const char *scope = substring(ni->arena, ni->def->name, slash ? slash + 1 - ni->def->name : 0);
    const ControlFrame *frame = ni->instance->frame;
    Indices merges = {0};
    PUSH(ni->arena, &merges, ni->index);
    for (const int *node = frame->nodes.items; slash && node < frame->nodes.items + frame->nodes.count; node++) {
        if (ni->instance->frames->sides[*node] == sides_of(ni) && is_op(ni, *node, "Merge") &&
            entry_at(ni->instance, *node)->progress == UNSEEN && starts_with(body_of(ni)->nodes[*node]->name, scope)) {
            PUSH(ni->arena, &merges, *node);
        }
    }
    return merges;
}

void build_merge(const NodeImport *ni) {
    if (is_leftover(ni)) {
        give_identity(ni, input_binding(ni, 0));
        give(ni, (TensorBinding){int_scalar(ni->graph, 0)});
        return;
    }
    MergeGroup group = {ni, sibling_merges(ni)};
    TfImporter *im = ni->importer;
    const bool is_computed = im->options.is_computed;
    bool is_built = false;
    if (group.merges.count > 1) {
        im->options.is_computed = false; /* a fault on the way to a sibling must not spoil the whole branch */
        is_built = import_attempt(im, build_merges, &group);
        im->options.is_computed = is_computed;
    }
    if (!is_built) {
        group.merges.count = 1;
        build_merges(&group);
    }
}
