/* Builds the loop that ends in an Exit. */
#include "tensorflow/import/frames.h"

/* One for each of a loop's Merges. */
typedef struct LoopVariable {
    int merge;
    Edge enter;
    Edge next;
} LoopVariable;

typedef struct LoopParts {
    ControlFrame *frame;
    VECTOR(LoopVariable) variables;
    Edge condition;
} LoopParts;

static LoopParts parts_of(const NodeImport *d) {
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
static int variable_behind(const NodeImport *d, const LoopParts *parts, Edge edge) {
    const Edge source = edge_source(d->importer->model, body_of(d), edge);
    const int merge = is_op(d, source.node, "Switch") ? input_of(d, source.node, 0).node : NO_NODE;
    for (int i = 0; i < parts->variables.count; i++) {
        if (parts->variables.items[i].merge == merge && !d->instance->frames->sides[source.node]) {
            return i;
        }
    }
    return -1;
}

static bool reaches_lacking_op(const NodeImport *d, const ControlFrame *loop, int merge) {
    Arena *scratch = arena_child(d->arena);
    FrameReach reach = {loop};
    reach_back(d, &reach, (Edge){merge, 0}, scratch);
    arena_free(scratch);
    return reach.lacks_op;
}

/* Keeps the variables that this Exit needs, and the others that can be built. tf.gradients adds some that cannot: they
 * push every iteration's values on its stacks. */
static FrameReach choose_variables(const NodeImport *d, LoopParts *parts) {
    FrameReach reach = {parts->frame};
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

void plan_exit(const NodeImport *d) {
    if (d->entry->round == 0) {
        LoopParts parts = parts_of(d);
        const FrameReach reach = choose_variables(d, &parts);
        need_from_outside(d, &reach);
    }
}

static Bindings build_loop_part(const FlowSource *source, int function, BuildTarget *target, const Bindings *values) {
    const NodeImport *d = source->draft;
    const LoopParts *parts = source->data;
    FrameInstance *inside = instance_new(d->importer, d->instance->scope, parts->frame, target, d->instance);
    for (int i = 0; i < values->count; i++) {
        set_built(d, inside, parts->variables.items[i].merge, (Bindings){&values->items[i], 1, 1});
    }
    Bindings results = {0};
    for (int i = 0; i < (function == LOOP_BODY ? values->count : 1); i++) {
        const Edge result = function == LOOP_BODY ? parts->variables.items[i].next : parts->condition;
        PUSH(d->arena, &results, resolve(d->importer, site_of(d->importer, inside, result)));
    }
    if (function == LOOP_CONDITION) {
        *results.items =
            (TensorBinding){as_predicate(target->graph, binding_value(d->importer, inside, *results.items))};
    }
    return results;
}

/* A variable with a rule on its way round must make each iteration, though its value stays. */
static bool is_unchanged(const NodeImport *d, const LoopParts *parts, int variable) {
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
static TensorBinding entered(const NodeImport *d, int enter, TensorBinding start) {
    const Pb__Node *def = body_of(d)->nodes[enter];
    if (start.value && stores_rule(d->importer, def)) {
        const Origin *outer = arena_context(d->arena)->origin;
        set_origin_to_site(d->importer, (Site){d->instance, enter, 0});
        start.value = APPLY(d->graph, "Identity", start.value);
        start.value->node->rule = dropped_rule(d->importer, def);
        set_origin(d->arena, outer);
    }
    return start;
}

void build_exit(const NodeImport *d) {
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
        const TensorBinding binding = resolve(d->importer, site_of(d->importer, d->instance, start));
        PUSH(d->arena, &initial, entered(d, v->enter.node, settled(d->importer, *state_of(d->instance), binding)));
        is_invariant[i] = is_unchanged(d, &parts, i);
    }
    const State *before = *state_of(d->instance);
    const Bindings results = import_loop(&(FlowSource){d, build_loop_part, &parts}, &initial, is_invariant);
    const ControlFrame *frame = d->instance->frame;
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
