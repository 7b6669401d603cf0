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

/* A walk back from some edges, as far as a frame reaches. */
typedef struct Reach {
    const Frame *frame;
    Table inside;         /* the nodes that it met, by number */
    VECTOR(Edge) outside; /* where it left the frame */
    bool lacks_op;        /* one of those nodes has an op that gtape lacks */
} Reach;

static bool has_reached(const Reach *reach, int node) {
    return table_find(&reach->inside, &node, sizeof node) != NULL;
}

static void reach_back(const Draft *d, Reach *reach, Edge start, Arena *arena) {
    VECTOR(Edge) pending = {0};
    PUSH(arena, &pending, start);
    while (pending.count > 0) {
        const Edge edge = pending.items[--pending.count];
        if (edge.node == NO_NODE) {
            continue; /* building reports it */
        }
        if (edge.node == ARGUMENT || !lies_within(d->instance->frames->homes[edge.node], reach->frame)) {
            PUSH(arena, &reach->outside, edge);
        } else if (!has_reached(reach, edge.node)) {
            const Pb__Node *def = body_of(d)->nodes[edge.node];
            table_store(arena, &reach->inside, CLONE(arena, int, &edge.node), sizeof(int), def);
            reach->lacks_op |= !handler_for(d->importer->model, def);
            for (size_t i = 0; i < def->n_input; i++) {
                PUSH(arena, &pending, input_of(d, edge.node, i));
            }
        }
    }
}

/* Loops and branches are built by recursion. Building first what comes from outside keeps that as shallow as they are
 * nested, however many follow each other. */
static void need_from_outside(const Draft *d, const Reach *reach) {
    for (int i = 0; i < reach->outside.count; i++) {
        need(d, site_of(d->importer, d->instance, reach->outside.items[i]));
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
    entry_at(d->instance, node)->has_node = other.entry->has_node;
    blame(d->arena, outer);
}

/* Branches. */

static Frame *sides_of(const Draft *d) {
    Frame *sides = d->instance->frames->sides[d->index];
    if (!sides) {
        fail(d->arena, "gtape finds no Switch or loop that this Merge belongs to");
    }
    return sides;
}

/* A Switch has its false side first, and a branch node its true one. */
static Frame *branch_of(const Draft *d, int function) {
    return &sides_of(d)[sides_of(d)->is_indexed ? function : !function];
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

static Value selector_of(const Draft *d) {
    const Edge predicate = sides_of(d)->predicate;
    if (predicate.node == NO_NODE) {
        fail(d->arena, "its Switch has no predicate");
    }
    Value x =
        binding_value(d->importer, d->instance, resolve(d->importer, site_of(d->importer, d->instance, predicate)));
    return sides_of(d)->is_indexed ? cast(d->graph, x, TYPE_INT32) : truth_of(d->graph, x);
}

/* Tools that prune a branch leave its Merge behind, with one input and no Switch. */
static bool is_leftover(const Draft *d) {
    return !d->instance->frames->sides[d->index] && input_count(d) == 1;
}

static void plan_merge(const Draft *d) {
    if (is_leftover(d)) {
        need_inputs(d, d->entry->round == 0, d->entry->round == 0);
    } else if (d->entry->round == 0 && sides_of(d)->predicate.node != NO_NODE) {
        need(d, site_of(d->importer, d->instance, sides_of(d)->predicate));
    } else if (d->entry->round == 1) {
        const int taken = branch_taken(selector_of(d), sides_of(d)->side_count);
        for (int function = 0; function < sides_of(d)->side_count; function++) {
            if (taken == UNKNOWN || taken == function) {
                Reach reach = {branch_of(d, function)};
                reach_back(d, &reach, input_of(d, d->index, live_input(d, d->index, reach.frame)), d->arena);
                need_from_outside(d, &reach);
            }
        }
    }
}

/* Gives each Merge's value, and the number of the input that it took. */
static Bindings build_side(const FlowSource *source, int function, Target *target, const Bindings *values) {
    const Draft *d = source->draft;
    const Indices *merges = source->data;
    Frame *branch = branch_of(d, function);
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
        import_branch(&(FlowSource){d, build_side, &group->merges}, selector_of(d), sides_of(d)->side_count);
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
        if (d->instance->frames->sides[*node] == sides_of(d) && is_op(d, *node, "Merge") &&
            entry_at(d->instance, *node)->progress == UNSEEN && starts_with(body_of(d)->nodes[*node]->name, scope)) {
            PUSH(d->arena, &merges, *node);
        }
    }
    return merges;
}

static void build_merge(const Draft *d) {
    if (is_leftover(d)) {
        give_identity(d, input_binding(d, 0));
        give(d, (Binding){int_scalar(d->graph, 0)});
        return;
    }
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

static bool reaches_lacking_op(const Draft *d, const Frame *loop, int merge) {
    Arena *scratch = arena_child(d->arena);
    Reach reach = {loop};
    reach_back(d, &reach, (Edge){merge, 0}, scratch);
    arena_free(scratch);
    return reach.lacks_op;
}

/* Keeps the variables that this Exit needs, and the others that can be built. tf.gradients adds some that cannot: they
 * push every trip's values on its stacks. */
static Reach choose_variables(const Draft *d, LoopParts *parts) {
    Reach reach = {parts->frame};
    reach_back(d, &reach, parts->condition, d->arena);
    reach_back(d, &reach, input_of(d, d->index, 0), d->arena);
    for (const LoopVariable *v = parts->variables.items; v < parts->variables.items + parts->variables.count; v++) {
        if (!has_reached(&reach, v->merge) && !reaches_lacking_op(d, parts->frame, v->merge)) {
            reach_back(d, &reach, (Edge){v->merge, 0}, d->arena);
        }
    }
    int kept = 0;
    for (int i = 0; i < parts->variables.count; i++) {
        if (has_reached(&reach, parts->variables.items[i].merge)) {
            parts->variables.items[kept++] = parts->variables.items[i];
        }
    }
    parts->variables.count = kept;
    return reach;
}

static void plan_exit(const Draft *d) {
    if (d->entry->round == 0) {
        LoopParts parts = parts_of(d);
        const Reach reach = choose_variables(d, &parts);
        need_from_outside(d, &reach);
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

/* A variable with a rule on its way round must make each trip, though its value stays. */
static bool is_unchanged(const Draft *d, const LoopParts *parts, int variable) {
    const LoopVariable *v = &parts->variables.items[variable];
    const Edge next = input_of(d, v->next.node, 0);
    if (variable_behind(d, parts, next) != variable || passes_rule(d->importer, d->instance->scope, next)) {
        return false;
    }
    const int way_round[] = {v->merge, edge_source(d->importer->model, body_of(d), next).node, v->next.node};
    bool has_rule = false;
    for (int i = 0; i < LENGTH(way_round); i++) {
        has_rule |= stores_rule(d->importer, body_of(d)->nodes[way_round[i]]);
    }
    return !has_rule;
}

/* A variable's Enter is never built, so nothing else sees its stored rule. */
static Binding entered(const Draft *d, int enter, Binding start) {
    const Pb__Node *def = body_of(d)->nodes[enter];
    if (start.value && stores_rule(d->importer, def)) {
        const Origin *outer = arena_context(d->arena)->origin;
        blame_site(d->importer, (Site){d->instance, enter, 0});
        start.value = APPLY(d->graph, "Identity", start.value);
        start.value->node->rule = dropped_rule(d->importer, def);
        blame(d->arena, outer);
    }
    return start;
}

static void build_exit(const Draft *d) {
    LoopParts parts = parts_of(d);
    choose_variables(d, &parts);
    Bindings initial = {0};
    bool *is_invariant = NEW_ARRAY(d->arena, bool, parts.variables.count);
    for (int i = 0; i < parts.variables.count; i++) {
        const LoopVariable *v = &parts.variables.items[i];
        const Edge start = input_of(d, v->enter.node, 0);
        if (!is_op(d, v->enter.node, "Enter") || start.node == NO_NODE) {
            fail(d->arena, "a variable of its loop has no Enter");
        }
        const Binding binding = resolve(d->importer, site_of(d->importer, d->instance, start));
        PUSH(d->arena, &initial, entered(d, v->enter.node, settled(d->importer, *state_of(d->instance), binding)));
        is_invariant[i] = is_unchanged(d, &parts, i);
    }
    const State *before = *state_of(d->instance);
    const Bindings results = import_loop(&(FlowSource){d, build_loop_part, &parts}, &initial, is_invariant);
    const Frame *frame = d->instance->frame;
    for (const int *node = frame->nodes.items; node < frame->nodes.items + frame->nodes.count; node++) {
        const int variable = is_op(d, *node, "Exit") ? variable_behind(d, &parts, input_of(d, *node, 0)) : -1;
        if (variable >= 0 && entry_at(d->instance, *node)->progress != BUILT) {
            give_to(d, *node, &results.items[variable], 1);
        } else if (variable >= 0 && *state_of(d->instance) != before) {
            fail(d->arena, "it comes from an op that gtape lacks, in a loop that assigns to variables");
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
    const int count = is_flow_op(d->def, "Switch") ? switch_output_count(d->importer->model, d->def) : 1;
    for (int i = 0; i < count; i++) {
        give(d, output);
    }
}

static void build_trigger(const Draft *d) {
}

const Handler frame_handlers[] = {
    {"Switch", build_passage, plan_passage},
    {"RefSwitch", build_passage, plan_passage},
    {"_SwitchN", build_passage, plan_passage},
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
