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

void reach_back(const NodeImport *d, FrameReach *reach, Edge start, Arena *arena) {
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
            hash_map_store(arena, &reach->inside, CLONE(arena, int, &edge.node), sizeof(int), def);
            reach->lacks_op |= !handler_for(d->importer->model, def);
            for (size_t i = 0; i < def->n_input; i++) {
                PUSH(arena, &pending, input_of(d, edge.node, i));
            }
        }
    }
}

void need_from_outside(const NodeImport *d, const FrameReach *reach) {
    for (int i = 0; i < reach->outside.count; i++) {
        need(d, site_of(d->importer, d->instance, reach->outside.items[i]));
    }
}

void set_built(const NodeImport *d, const FrameInstance *instance, int node, Bindings outputs) {
    NodeState *entry = entry_at(instance, node);
    entry->outputs = outputs;
    entry->progress = entry == d->entry ? entry->progress : BUILT;
}

void give_to(const NodeImport *d, int node, const TensorBinding *outputs, int count) {
    const Endpoint tensor = {d->instance->scope, node, 0};
    const Origin *outer =
        d->instance->target->is_anonymous ? arena_context(d->arena)->origin : set_origin_to_tensor(d->importer, tensor);
    NodeImport other = *d;
    other.index = node;
    other.entry = &(NodeState){0};
    give_identity(&other, outputs[0]);
    for (int i = 1; i < count; i++) {
        give(&other, outputs[i]);
    }
    set_built(d, d->instance, node, other.entry->outputs);
    entry_at(d->instance, node)->has_node = other.entry->has_node;
    set_origin(d->arena, outer);
}

Value as_predicate(Graph *g, Value x) {
    return with_rank(g, x, 0, "a Switch's predicate");
}

/* The frames say when a node runs, so these only pass their input on. */
static void plan_passage(const NodeImport *d) {
    if (d->entry->round == 0) {
        need_inputs(d, 1, true);
    }
}

static void build_passage(const NodeImport *d) {
    const TensorBinding input = input_binding(d, 0);
    const TensorBinding output =
        input.is_reference && !starts_with(d->def->op, "Ref") ? (TensorBinding){input_value(d, 0)} : input;
    const int count = is_flow_op(d->def, "Switch") ? switch_output_count(d->importer->model, d->def) : 1;
    for (int i = 0; i < count; i++) {
        give(d, output);
    }
}

static void build_trigger(const NodeImport *d) {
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
