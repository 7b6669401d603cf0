/* The helpers for TensorFlow 1's control flow, and the handlers of its ops. merges.c and exits.c build on them. */
#include "tensorflow/import/frames.h"

#include "ops/formula.h"

static bool lies_within(const ControlFrame *frame, const ControlFrame *outer) {
    while (frame && frame != outer) {
        frame = frame->parent;
    }
    return frame != NULL;
}

bool has_reached(const FrameReach *reach, int node) {
    return hash_map_find(&reach->inside, &node, sizeof node) != NULL;
}

void reach_back(const NodeImport *ni, FrameReach *reach, Edge start, Arena *arena) {
    VECTOR(Edge) pending = {0};
    PUSH(arena, &pending, start);
    while (pending.count > 0) {
        const Edge edge = pending.items[--pending.count];
        if (edge.node == NO_NODE) {
            continue; /* building the node reports the error */
        }
        if (edge.node == ARGUMENT || !lies_within(ni->instance->frames->homes[edge.node], reach->frame)) {
            PUSH(arena, &reach->outside, edge);
        } else if (!has_reached(reach, edge.node)) {
            const Pb__Node *def = body_of(ni)->nodes[edge.node];
            hash_map_store(arena, &reach->inside, CLONE(arena, int, &edge.node), sizeof(int), def);
            reach->lacks_op |= !handler_for(ni->importer->model, def);
            for (size_t i = 0; i < def->n_input; i++) {
                PUSH(arena, &pending, input_of(ni, edge.node, i));
            }
        }
    }
}

void need_from_outside(const NodeImport *ni, const FrameReach *reach) {
    for (int i = 0; i < reach->outside.count; i++) {
        need(ni, site_of(ni->importer, ni->instance, reach->outside.items[i]));
    }
}

void set_built(const NodeImport *ni, const FrameInstance *instance, int node, Bindings outputs) {
    NodeState *entry = entry_at(instance, node);
    entry->outputs = outputs;
    entry->progress = entry == ni->entry ? entry->progress : BUILT;
}

void give_to(const NodeImport *ni, int node, const TensorBinding *outputs, int count) {
    const Endpoint tensor = {ni->instance->scope, node, 0};
    const Origin *outer = ni->instance->target->is_anonymous ? arena_context(ni->arena)->origin
                                                             : set_origin_to_tensor(ni->importer, tensor);
    NodeImport other = *ni;
    other.index = node;
    other.entry = &(NodeState){0};
    give_identity(&other, outputs[0]);
    for (int i = 1; i < count; i++) {
        give(&other, outputs[i]);
    }
    set_built(ni, ni->instance, node, other.entry->outputs);
    entry_at(ni->instance, node)->has_node = other.entry->has_node;
    set_origin(ni->arena, outer);
}

Value as_predicate(Graph *g, Value x) {
    return with_rank(g, x, 0, "a Switch's predicate");
}

/* Switch, Enter and the like only pass their input on, since the frames already say when each node runs. */
static void plan_passage(const NodeImport *ni) {
    if (ni->entry->round == 0) {
        need_inputs(ni, 1, true);
    }
}

static void build_passage(const NodeImport *ni) {
    const TensorBinding input = input_binding(ni, 0);
    const TensorBinding output =
        input.is_reference && !starts_with(ni->def->op, "Ref") ? (TensorBinding){input_value(ni, 0)} : input;
    const int count = is_flow_op(ni->def, "Switch") ? switch_output_count(ni->importer->model, ni->def) : 1;
    for (int i = 0; i < count; i++) {
        give(ni, output);
    }
}

static void build_trigger(const NodeImport *ni) {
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
