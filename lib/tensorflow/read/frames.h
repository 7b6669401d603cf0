/* Recovers the structure of TensorFlow 1's control flow. Enter and Exit bound the frame of a loop, and Switch and Merge
 * that of a branch. Every node lies in one frame, and frames nest. */
#ifndef GTAPE_TENSORFLOW_READ_FRAMES_H
#define GTAPE_TENSORFLOW_READ_FRAMES_H

#include "tensorflow/read/model.h"

typedef enum { FRAME_ROOT, FRAME_LOOP, FRAME_BRANCH } FrameKind;

typedef struct ControlFrame {
    FrameKind kind;
    struct ControlFrame *parent;
    int depth;
    VECTOR(int) nodes;
    const char *name;           /* a loop's frame_name */
    Edge predicate;             /* a branch's condition */
    struct ControlFrame *sides; /* the branch and its alternatives, one for each output of their Switch */
    int side_count;
    bool is_indexed; /* the predicate is an index, as in a lowered Case */
} ControlFrame;

/* The frames of one body. A Switch lies outside the branches that it feeds, and so do Merge and Exit. An Enter lies
 * inside its loop. */
typedef struct Frames {
    ControlFrame root;
    ControlFrame **homes; /* by node: its frame */
    int *positions;       /* by node: its position among its frame's nodes */
    ControlFrame **sides; /* by node: for a branch's Switch or Merge, the array of its sides */
    HashMap known;        /* loops by name, and branches by predicate */
} Frames;

Frames *body_frames(const TfModel *model, Body *body);

/* Returns the frame that an edge belongs to. For a Switch's output, that is the branch which it feeds. */
ControlFrame *edge_frame(const Frames *frames, const Body *body, Edge edge);

/* Tells whether a node has this op or its Ref variant. _SwitchN counts as a Switch. */
bool is_flow_op(const Pb__Node *node, const char *op);

int switch_output_count(const TfModel *model, const Pb__Node *node);

/* Follows an edge back through Identity nodes. */
Edge edge_source(const TfModel *model, const Body *body, Edge edge);

/* Returns an input of a node. Its `node` is NO_NODE if there is no such input. */
Edge node_input(const TfModel *model, const Body *body, int node, size_t input);

#endif
