/* Imports a TensorFlow 1 while loop, when the walk reaches one of its Exit nodes. */
#include "tensorflow/import/frames.h"

/* A loop variable. There is one for each of the loop's Merge nodes. */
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

static LoopParts parts_of(const NodeImport *ni) {
    LoopParts parts = {frame_of(ni, input_of(ni, ni->index, 0)), .condition = {NO_NODE, 0}};
    for (int i = 0; parts.frame->kind == FRAME_LOOP && i < parts.frame->nodes.count; i++) {
        const int node = parts.frame->nodes.items[i];
        const int way_back = is_op(ni, input_of(ni, node, 1).node, "NextIteration");
        if (is_op(ni, node, "LoopCond")) {
            parts.condition = (Edge){node, 0};
        } else if (is_op(ni, node, "Merge") && is_op(ni, input_of(ni, node, way_back).node, "NextIteration")) {
            PUSH(ni->arena, &parts.variables,
                 (LoopVariable){node, input_of(ni, node, !way_back), input_of(ni, node, way_back)});
        }
    }
    if (parts.condition.node == NO_NODE) {
        fail(ni->arena, "gtape finds no loop that this Exit belongs to");
    }
    return parts;
}

/* Returns the loop variable that an edge carries straight from its Switch, or -1. */
static int variable_behind(const NodeImport *ni, const LoopParts *parts, Edge edge) {
    const Edge source = edge_source(ni->importer->model, body_of(ni), edge);
    const int merge = is_op(ni, source.node, "Switch") ? input_of(ni, source.node, 0).node : NO_NODE;
    for (int i = 0; i < parts->variables.count; i++) {
        if (parts->variables.items[i].merge == merge && !ni->instance->frames->sides[source.node]) {
            return i;
        }
    }
    return -1;
}

static bool reaches_lacking_op(const NodeImport *ni, const ControlFrame *loop, int merge) {
    Arena *scratch = arena_child(ni->arena);
    FrameReach reach = {loop};
    reach_back(ni, &reach, (Edge){merge, 0}, scratch);
    arena_free(scratch);
    return reach.lacks_op;
}

/* Keeps the loop variables that this Exit needs, and any others that can be built. tf.gradients adds some that cannot,
 * since they push each iteration's values on its stacks. */
static FrameReach choose_variables(const NodeImport *ni, LoopParts *parts) {
    FrameReach reach = {parts->frame};
    reach_back(ni, &reach, parts->condition, ni->arena);
    reach_back(ni, &reach, input_of(ni, ni->index, 0), ni->arena);
    for (const LoopVariable *v = parts->variables.items; v < parts->variables.items + parts->variables.count; v++) {
        if (!has_reached(&reach, v->merge) && !reaches_lacking_op(ni, parts->frame, v->merge)) {
            reach_back(ni, &reach, (Edge){v->merge, 0}, ni->arena);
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

void plan_exit(const NodeImport *ni) {
    if (ni->entry->round == 0) {
        LoopParts parts = parts_of(ni);
        const FrameReach reach = choose_variables(ni, &parts);
        need_from_outside(ni, &reach);
    }
}

static Bindings build_loop_part(const FlowSource *source, int function, BuildTarget *target, const Bindings *values) {
    const NodeImport *ni = source->node_import;
    const LoopParts *parts = source->data;
    FrameInstance *inside = instance_new(ni->importer, ni->instance->scope, parts->frame, target, ni->instance);
    for (int i = 0; i < values->count; i++) {
        set_built(ni, inside, parts->variables.items[i].merge, (Bindings){&values->items[i], 1, 1});
    }
    Bindings results = {0};
    for (int i = 0; i < (function == LOOP_BODY ? values->count : 1); i++) {
        const Edge result = function == LOOP_BODY ? parts->variables.items[i].next : parts->condition;
        PUSH(ni->arena, &results, resolve(ni->importer, site_of(ni->importer, inside, result)));
    }
    if (function == LOOP_CONDITION) {
        *results.items =
            (TensorBinding){as_predicate(target->graph, binding_value(ni->importer, inside, *results.items))};
    }
    return results;
}

/* Tells whether the body returns a loop variable unchanged. One that passes a gradient rule on the way does not count,
 * since the rule must apply in each iteration. */
static bool is_unchanged(const NodeImport *ni, const LoopParts *parts, int variable) {
    const LoopVariable *v = &parts->variables.items[variable];
    const Edge next = input_of(ni, v->next.node, 0);
    if (variable_behind(ni, parts, next) != variable || passes_rule(ni->importer, ni->instance->scope, next)) {
        return false;
    }
    const int way_round[] = {v->merge, edge_source(ni->importer->model, body_of(ni), next).node, v->next.node};
    bool has_rule = false;
    for (int i = 0; i < LENGTH(way_round); i++) {
        has_rule |= stores_rule(ni->importer, body_of(ni)->nodes[way_round[i]]);
    }
    return !has_rule;
}

/* A loop variable's Enter is never built, so a gradient rule that is stored on it is attached here, as a lost one. */
static TensorBinding entered(const NodeImport *ni, int enter, TensorBinding start) {
    const Pb__Node *def = body_of(ni)->nodes[enter];
    if (start.value && stores_rule(ni->importer, def)) {
        const Origin *outer = arena_context(ni->arena)->origin;
        set_origin_to_site(ni->importer, (Site){ni->instance, enter, 0});
        start.value = APPLY(ni->graph, "Identity", start.value);
        start.value->node->rule = dropped_rule(ni->importer, def);
        set_origin(ni->arena, outer);
    }
    return start;
}

void build_exit(const NodeImport *ni) {
    LoopParts parts = parts_of(ni);
    choose_variables(ni, &parts);
    Bindings initial = {0};
    bool *is_invariant = NEW_ARRAY(ni->arena, bool, parts.variables.count);
    for (int i = 0; i < parts.variables.count; i++) {
        const LoopVariable *v = &parts.variables.items[i];
        const Edge start = input_of(ni, v->enter.node, 0);
        if (!is_op(ni, v->enter.node, "Enter") || start.node == NO_NODE) {
            fail(ni->arena, "a variable of its loop has no Enter");
        }
        const TensorBinding binding = resolve(ni->importer, site_of(ni->importer, ni->instance, start));
        PUSH(ni->arena, &initial, entered(ni, v->enter.node, settled(ni->importer, *state_of(ni->instance), binding)));
        is_invariant[i] = is_unchanged(ni, &parts, i);
    }
    const State *before = *state_of(ni->instance);
    const Bindings results = import_loop(&(FlowSource){ni, build_loop_part, &parts}, &initial, is_invariant);
    const ControlFrame *frame = ni->instance->frame;
    for (const int *node = frame->nodes.items; node < frame->nodes.items + frame->nodes.count; node++) {
        const int variable = is_op(ni, *node, "Exit") ? variable_behind(ni, &parts, input_of(ni, *node, 0)) : -1;
        if (variable >= 0 && entry_at(ni->instance, *node)->progress != BUILT) {
            give_to(ni, *node, &results.items[variable], 1);
        } else if (variable >= 0 && *state_of(ni->instance) != before) {
            fail(ni->arena, "it comes from an op that gtape lacks, in a loop that assigns to variables");
        }
    }
    if (ni->entry->outputs.count == 0) {
        fail(ni->arena, "its input is not one of its loop's variables");
    }
}
