/* TensorFlow 1's control flow. A Merge builds its branches, and an Exit its loop. */
#include "import/flow.h"

#include "ops/formula.h"

typedef VECTOR(int) Indices;

static Body *body_of(const Draft *d) {
    return d->instance->scope->body;
}

static Edge input_of(const Draft *d, int node, size_t input) {
    return node_input(d->importer->model, body_of(d), node, input);
}

static bool is_op(const Draft *d, int node, const char *op) {
    return node >= 0 && is_flow_op(body_of(d)->nodes[node], op);
}

static Frame *frame_of(const Draft *d, Edge edge) {
    return edge_frame(d->instance->frames, body_of(d), edge);
}

static bool lies_within(const Frame *frame, const Frame *outer) {
    while (frame && frame != outer) {
        frame = frame->parent;
    }
    return frame != NULL;
}

/* Needs what comes into `frame` from outside on the way to `start`. Loops and branches are built by recursion, and
 * this keeps that as shallow as they are nested, however many follow each other. */
static void need_from_outside(const Draft *d, const Frame *frame, Edge start, Table *seen) {
    Arena *arena = d->arena;
    VECTOR(Edge) pending = {0};
    PUSH(arena, &pending, start);
    while (pending.count > 0) {
        const Edge edge = pending.items[--pending.count];
        if (edge.node == NO_NODE) {
            continue; /* building reports it */
        }
        if (edge.node == ARGUMENT || !lies_within(d->instance->frames->homes[edge.node], frame)) {
            need(d, site_of(d->importer, d->instance, edge));
        } else if (!table_find(seen, &edge.node, sizeof(int))) {
            table_store(arena, seen, CLONE(arena, int, &edge.node), sizeof(int), frame);
            for (size_t i = 0; i < body_of(d)->nodes[edge.node]->n_input; i++) {
                PUSH(arena, &pending, input_of(d, edge.node, i));
            }
        }
    }
}

static void set_built(const Draft *d, const Instance *instance, int node, Bindings outputs) {
    Entry *entry = entry_at(instance, node);
    entry->outputs = outputs;
    entry->progress = entry == d->entry ? entry->progress : BUILT;
}

/* Gives a Merge or an Exit its outputs, under its own name. */
static void give_to(const Draft *d, int node, const Binding *outputs, int count) {
    const Endpoint tensor = {d->instance->scope, node, 0};
    const Origin *outer =
        d->instance->target->is_anonymous ? arena_context(d->arena)->origin : blame_tensor(d->importer, tensor);
    Draft other = *d;
    other.index = node;
    other.entry = &(Entry){0};
    give_identity(&other, outputs[0]);
    for (int i = 1; i < count; i++) {
        give(&other, outputs[i]);
    }
    set_built(d, d->instance, node, other.entry->outputs);
    blame(d->arena, outer);
}

/* Branches. */

static Frame *branch_of(const Draft *d, bool side) {
    Frame *when_false = d->instance->frames->sides[d->index];
    if (!when_false) {
        fail(d->arena, "gtape finds no Switch or loop that this Merge belongs to");
    }
    return side ? when_false->opposite : when_false;
}

/* The input of a Merge that is alive on one side. */
static int live_input(const Draft *d, int merge, const Frame *branch) {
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

static Value predicate_of(const Draft *d) {
    const Edge predicate = branch_of(d, false)->predicate;
    if (predicate.node == NO_NODE) {
        fail(d->arena, "its Switch has no predicate");
    }
    return binding_value(d->importer, d->instance, resolve(d->importer, site_of(d->importer, d->instance, predicate)));
}

static void plan_merge(const Draft *d) {
    if (d->entry->round == 0 && branch_of(d, false)->predicate.node != NO_NODE) {
        need(d, site_of(d->importer, d->instance, branch_of(d, false)->predicate));
    } else if (d->entry->round == 1) {
        const Tensor *known = predicate_of(d)->known;
        Table seen = {0};
        for (int side = 0; side < 2; side++) {
            if (!known || tensor_count(known) != 1 || (tensor_integer(known, 0) != 0) == side) {
                need_from_outside(d, branch_of(d, side),
                                  input_of(d, d->index, live_input(d, d->index, branch_of(d, side))), &seen);
            }
        }
    }
}

/* Gives each Merge's value, and the number of the input that it took. */
static Bindings build_side(const FlowSource *source, int function, Target *target, const Bindings *values) {
    const Draft *d = source->draft;
    const Indices *merges = source->data;
    Frame *branch = branch_of(d, function == 0);
    Instance *inside = instance_new(d->importer, d->instance->scope, branch, target, d->instance);
    Bindings results = {0};
    for (const int *merge = merges->items; merge < merges->items + merges->count; merge++) {
        const int input = live_input(d, *merge, branch);
        PUSH(d->arena, &results, resolve(d->importer, site_of(d->importer, inside, input_of(d, *merge, input))));
        PUSH(d->arena, &results, (Binding){int_scalar(target->graph, input)});
    }
    return results;
}

typedef struct MergeGroup {
    const Draft *draft;
    Indices merges;
} MergeGroup;

static void build_merges(void *argument) {
    const MergeGroup *group = argument;
    const Draft *d = group->draft;
    const Bindings results =
        import_branch(&(FlowSource){d, build_side, &group->merges}, truth_of(d->graph, predicate_of(d)), 2);
    for (int i = 0; i < group->merges.count; i++) {
        give_to(d, group->merges.items[i], &results.items[2 * i], 2);
    }
}

/* One tf.cond gives its Merges one name scope. Built together, they share the work and the random draws. */
static Indices sibling_merges(const Draft *d) {
    const char *slash = strrchr(d->def->name, '/');
    const char *scope = substring(d->arena, d->def->name, slash ? slash + 1 - d->def->name : 0);
    const Frame *frame = d->instance->frame;
    Indices merges = {0};
    PUSH(d->arena, &merges, d->index);
    for (const int *node = frame->nodes.items; slash && node < frame->nodes.items + frame->nodes.count; node++) {
        if (d->instance->frames->sides[*node] == branch_of(d, false) && is_op(d, *node, "Merge") &&
            entry_at(d->instance, *node)->progress == UNSEEN && starts_with(body_of(d)->nodes[*node]->name, scope)) {
            PUSH(d->arena, &merges, *node);
        }
    }
    return merges;
}

static void build_merge(const Draft *d) {
    MergeGroup group = {d, sibling_merges(d)};
    Importer *im = d->importer;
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

/* Loops. */

/* One for each of a loop's Merges. */
typedef struct LoopVariable {
    int merge;
    Edge enter;
    Edge next;
} LoopVariable;

typedef struct LoopParts {
    Frame *frame;
    VECTOR(LoopVariable) variables;
    Edge condition;
} LoopParts;

static LoopParts parts_of(const Draft *d) {
    LoopParts parts = {frame_of(d, input_of(d, d->index, 0)), .condition = {NO_NODE, 0}};
    for (int i = 0; parts.frame->kind == FRAME_LOOP && i < parts.frame->nodes.count; i++) {
        const int node = parts.frame->nodes.items[i];
        const int way_back = is_op(d, input_of(d, node, 1).node, "NextIteration");
        if (is_op(d, node, "LoopCond")) {
            parts.condition = (Edge){node, 0};
        } else if (is_op(d, node, "Merge") && is_op(d, input_of(d, node, way_back).node, "NextIteration")) {
            PUSH(d->arena, &parts.variables,
                 (LoopVariable){node, input_of(d, node, !way_back), input_of(d, node, way_back)});
        }
    }
    if (parts.condition.node == NO_NODE) {
        fail(d->arena, "gtape finds no loop that this Exit belongs to");
    }
    return parts;
}

/* The loop variable that an edge carries straight from its Switch, or -1. */
static int variable_behind(const Draft *d, const LoopParts *parts, Edge edge) {
    const Edge source = edge_source(d->importer->model, body_of(d), edge);
    const int merge = is_op(d, source.node, "Switch") ? input_of(d, source.node, 0).node : NO_NODE;
    for (int i = 0; i < parts->variables.count; i++) {
        if (parts->variables.items[i].merge == merge && !d->instance->frames->sides[source.node]) {
            return i;
        }
    }
    return -1;
}

static void plan_exit(const Draft *d) {
    if (d->entry->round == 0) {
        const LoopParts parts = parts_of(d);
        Table seen = {0};
        need_from_outside(d, parts.frame, parts.condition, &seen);
        for (int i = 0; i < parts.variables.count; i++) {
            need_from_outside(d, parts.frame, (Edge){parts.variables.items[i].merge, 0}, &seen);
        }
    }
}

static Bindings build_loop_part(const FlowSource *source, int function, Target *target, const Bindings *values) {
    const Draft *d = source->draft;
    const LoopParts *parts = source->data;
    Instance *inside = instance_new(d->importer, d->instance->scope, parts->frame, target, d->instance);
    for (int i = 0; i < values->count; i++) {
        set_built(d, inside, parts->variables.items[i].merge, (Bindings){&values->items[i], 1, 1});
    }
    Bindings results = {0};
    for (int i = 0; i < (function == LOOP_BODY ? values->count : 1); i++) {
        const Edge result = function == LOOP_BODY ? parts->variables.items[i].next : parts->condition;
        PUSH(d->arena, &results, resolve(d->importer, site_of(d->importer, inside, result)));
    }
    return results;
}

static void build_exit(const Draft *d) {
    const LoopParts parts = parts_of(d);
    Bindings initial = {0};
    bool *is_invariant = NEW_ARRAY(d->arena, bool, parts.variables.count);
    for (int i = 0; i < parts.variables.count; i++) {
        const LoopVariable *v = &parts.variables.items[i];
        const Edge start = input_of(d, v->enter.node, 0);
        if (!is_op(d, v->enter.node, "Enter") || start.node == NO_NODE) {
            fail(d->arena, "a variable of its loop has no Enter");
        }
        const Binding binding = resolve(d->importer, site_of(d->importer, d->instance, start));
        PUSH(d->arena, &initial,
             binding.is_reference ? (Binding){binding_value(d->importer, d->instance, binding)} : binding);
        is_invariant[i] = variable_behind(d, &parts, input_of(d, v->next.node, 0)) == i;
    }
    const Bindings results = import_loop(&(FlowSource){d, build_loop_part, &parts}, &initial, is_invariant);
    const Frame *frame = d->instance->frame;
    for (const int *node = frame->nodes.items; node < frame->nodes.items + frame->nodes.count; node++) {
        const int variable = is_op(d, *node, "Exit") ? variable_behind(d, &parts, input_of(d, *node, 0)) : -1;
        if (variable >= 0) {
            give_to(d, *node, &results.items[variable], 1);
        }
    }
    if (d->entry->outputs.count == 0) {
        fail(d->arena, "its input is not one of its loop's variables");
    }
}

/* The frames say when a node runs, so these only pass their input on. */
static void plan_passage(const Draft *d) {
    if (d->entry->round == 0) {
        need_inputs(d, 1, true);
    }
}

static void build_passage(const Draft *d) {
    const Binding input = input_binding(d, 0);
    const Binding output = input.is_reference && !starts_with(d->def->op, "Ref") ? (Binding){input_value(d, 0)} : input;
    give(d, output);
    if (is_flow_op(d->def, "Switch")) {
        give(d, output);
    }
}

static void build_trigger(const Draft *d) {
}

const Handler frame_handlers[] = {
    {"Switch", build_passage, plan_passage},
    {"RefSwitch", build_passage, plan_passage},
    {"Enter", build_passage},
    {"RefEnter", build_passage},
    {"NextIteration", build_passage},
    {"RefNextIteration", build_passage},
    {"RefIdentity", build_passage},
    {"LoopCond", build_passage, NULL, OP_KIND_CONSTANT},
    {"Merge", build_merge, plan_merge},
    {"RefMerge", build_merge, plan_merge},
    {"Exit", build_exit, plan_exit},
    {"RefExit", build_exit, plan_exit},
    {"ControlTrigger", build_trigger, NULL, OP_KIND_CONSTANT},
    {0},
};
