/* TensorFlow 1's control flow. A Merge builds its branches, and an Exit its loop. */
#ifndef GTAPE_TENSORFLOW_IMPORT_FRAMES_H
#define GTAPE_TENSORFLOW_IMPORT_FRAMES_H

#include "tensorflow/import/flow.h"

static inline Body *body_of(const NodeImport *d) {
    return d->instance->scope->body;
}

static inline Edge input_of(const NodeImport *d, int node, size_t input) {
    return node_input(d->importer->model, body_of(d), node, input);
}

static inline bool is_op(const NodeImport *d, int node, const char *op) {
    return node >= 0 && is_flow_op(body_of(d)->nodes[node], op);
}

static inline ControlFrame *frame_of(const NodeImport *d, Edge edge) {
    return edge_frame(d->instance->frames, body_of(d), edge);
}

/* A walk back from some edges, as far as a frame reaches. */
typedef struct FrameReach {
    const ControlFrame *frame;
    HashMap inside;       /* the nodes that it met, by number */
    VECTOR(Edge) outside; /* where it left the frame */
    bool lacks_op;        /* one of those nodes has an op that gtape lacks */
} FrameReach;

void reach_back(const NodeImport *d, FrameReach *reach, Edge start, Arena *arena);
bool has_reached(const FrameReach *reach, int node);

/* Loops and branches are built by recursion. Building first what comes from outside keeps that as shallow as they are
 * nested, however many follow each other. */
void need_from_outside(const NodeImport *d, const FrameReach *reach);

void set_built(const NodeImport *d, const FrameInstance *instance, int node, Bindings outputs);

/* Gives a Merge or an Exit its outputs, under its own name. */
void give_to(const NodeImport *d, int node, const TensorBinding *outputs, int count);

/* Unlike If and While, a Switch takes only a scalar. */
Value as_predicate(Graph *g, Value x);

void plan_merge(const NodeImport *d);
void build_merge(const NodeImport *d);
void plan_exit(const NodeImport *d);
void build_exit(const NodeImport *d);

#endif
