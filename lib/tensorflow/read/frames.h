/* The structure in TensorFlow 1's control flow. Enter and Exit bound a loop's frame, and Switch and Merge a branch;
 * every node lies in one frame, and frames nest. */
#ifndef GTAPE_TENSORFLOW_READ_FRAMES_H
#define GTAPE_TENSORFLOW_READ_FRAMES_H

#include "tensorflow/read/model.h"

typedef enum { FRAME_ROOT, FRAME_LOOP, FRAME_BRANCH } FrameKind;

typedef struct ControlFrame {
    FrameKind kind;
    struct ControlFrame *parent;
    int depth;
    VECTOR(int) nodes;
    const char *name;           /* of a loop */
    Edge predicate;             /* of a branch, */
    struct ControlFrame *sides; /* the branches that it chooses among, one for each output of their Switch */
    int side_count;
    bool is_indexed; /* the predicate is a number, as a lowered Case has it */
} ControlFrame;

/* A Switch lies outside the branches that it feeds, as do Merge and Exit; an Enter lies inside its loop. */
typedef struct Frames {
    ControlFrame root;
    ControlFrame **homes; /* by node */
    int *positions;       /* by node, among its frame's nodes */
    ControlFrame **sides; /* by node: of a branch's Switch or Merge, the first of its sides */
    HashMap known;
} Frames;

Frames *body_frames(const TfModel *model, Body *body);

/* The frame that a node's output, or its having run, belongs to. */
ControlFrame *edge_frame(const Frames *frames, const Body *body, Edge edge);

/* Whether an op is this one, or its twin for references. _SwitchN counts as a Switch. */
bool is_flow_op(const Pb__Node *node, const char *op);

int switch_output_count(const TfModel *model, const Pb__Node *node);

/* Looks back through Identity nodes. */
Edge edge_source(const TfModel *model, const Body *body, Edge edge);

/* An input of a node; its node is NO_NODE if there is none. */
Edge node_input(const TfModel *model, const Body *body, int node, size_t input);

#endif
