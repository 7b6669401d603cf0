/* Imports TensorFlow 1's control flow. Reaching a Merge builds its branches, and reaching an Exit builds its loop. */
#ifndef GTAPE_TENSORFLOW_IMPORT_FRAMES_H
#define GTAPE_TENSORFLOW_IMPORT_FRAMES_H

#include "tensorflow/import/flow.h"

static inline Body *body_of(const NodeImport *ni) {
    return ni->instance->scope->body;
}

static inline Edge input_of(const NodeImport *ni, int node, size_t input) {
    return node_input(ni->importer->model, body_of(ni), node, input);
}

static inline bool is_op(const NodeImport *ni, int node, const char *op) {
    return node >= 0 && is_flow_op(body_of(ni)->nodes[node], op);
}

static inline ControlFrame *frame_of(const NodeImport *ni, Edge edge) {
    return edge_frame(ni->instance->frames, body_of(ni), edge);
}

/* The result of walking back from some edges, without leaving a frame. */
typedef struct FrameReach {
    const ControlFrame *frame;
    HashMap inside;       /* the nodes that the walk met, by number */
    VECTOR(Edge) outside; /* the edges on which it left the frame */
    bool lacks_op;        /* one of those nodes has an op that gtape lacks */
} FrameReach;

void reach_back(const NodeImport *ni, FrameReach *reach, Edge start, Arena *arena);
bool has_reached(const FrameReach *reach, int node);

/* Makes the node need everything that enters the frame from outside. Loops and branches are built by recursion, and
 * building those inputs first keeps the recursion only as deep as they are nested, however many follow each other. */
void need_from_outside(const NodeImport *ni, const FrameReach *reach);

void set_built(const NodeImport *ni, const FrameInstance *instance, int node, Bindings outputs);

/* Sets the outputs of another Merge or Exit that was built together with this one, under that node's own name. */
void give_to(const NodeImport *ni, int node, const TensorBinding *outputs, int count);

/* Checks that a Switch's predicate is a scalar. If and While accept any shape, but Switch does not. */
Value as_predicate(Graph *g, Value x);

void plan_merge(const NodeImport *ni);
void build_merge(const NodeImport *ni);
void plan_exit(const NodeImport *ni);
void build_exit(const NodeImport *ni);

#endif
