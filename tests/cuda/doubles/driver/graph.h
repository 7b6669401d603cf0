/* A graph is the list of calls that a capture saw. Each stream that took part is a lane, and lane 0 began it. */
#ifndef GTAPE_TESTS_CUDA_DOUBLES_DRIVER_GRAPH_H
#define GTAPE_TESTS_CUDA_DOUBLES_DRIVER_GRAPH_H

#include "tests/cuda/doubles/driver/queue.h"

typedef enum { NODE_WORK, NODE_RECORD, NODE_WAIT } NodeKind;

typedef struct {
    NodeKind kind;
    size_t lane;
    const Work *work;
    size_t awaited; /* the index of a record */
} Node;

typedef struct {
    Node *items;
    size_t count, capacity, lane_count;
} Nodes;

/* Copies the node's work, and returns the node's index. */
size_t add_node(Nodes *nodes, Node node);
void clear_nodes(Nodes *nodes);

/* Whether the end of lane 0 comes after all that the other lanes do. */
bool lanes_are_joined(const Nodes *nodes);

CUgraph create_graph(const Nodes *nodes);

#endif
