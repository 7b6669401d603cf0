#include "tests/cuda/doubles/driver/graph.h"

#include "tests/cuda/doubles/driver/stream.h"

#include <stdlib.h>

/* What both CUgraph and CUgraphExec point to. */
typedef struct {
    Object object;
    Nodes nodes;
    Mark last_launch;
    Queue side_queues[]; /* for the lanes from 1 on */
} Graph;

size_t add_node(Nodes *nodes, Node node) {
    if (nodes->count == nodes->capacity) {
        nodes->capacity = 2 * nodes->capacity + 16;
        nodes->items = reallocate(nodes->items, nodes->capacity * sizeof node);
    }
    node.work = node.work ? duplicate(node.work, node.work->size) : NULL;
    nodes->items[nodes->count] = node;
    return nodes->count++;
}

void clear_nodes(Nodes *nodes) {
    for (size_t i = 0; i < nodes->count; i++) {
        free((void *)nodes->items[i].work);
    }
    free(nodes->items);
    *nodes = (Nodes){0};
}

bool lanes_are_joined(const Nodes *nodes) {
    size_t *joined_before = allocate(nodes->lane_count * sizeof *joined_before);
    joined_before[0] = nodes->count;
    bool are_joined = true;
    for (size_t i = nodes->count; i-- > 0;) {
        const Node *node = &nodes->items[i];
        are_joined &= node->kind == NODE_RECORD || i < joined_before[node->lane];
        if (node->kind == NODE_WAIT) {
            size_t *joined = &joined_before[nodes->items[node->awaited].lane];
            *joined = node->awaited > *joined ? node->awaited : *joined;
        }
    }
    free(joined_before);
    return are_joined;
}

static void release_graph(void *graph) {
    clear_nodes(&((Graph *)graph)->nodes);
}

static void *create_from_nodes(ObjectKind kind, const Nodes *nodes) {
    Graph *graph = create_object(kind, sizeof *graph + (nodes->lane_count - 1) * sizeof(Queue), release_graph);
    graph->nodes.lane_count = nodes->lane_count;
    for (size_t i = 0; i < nodes->count; i++) {
        add_node(&graph->nodes, nodes->items[i]);
    }
    return graph;
}

CUgraph create_graph(const Nodes *nodes) {
    return create_from_nodes(GRAPH, nodes);
}

static CudaEnum destroy_graph(void *graph, ObjectKind kind) {
    RETURN_IF_FAILED(check_handle(graph, kind));
    destroy_object(graph);
    return CUDA_SUCCESS;
}

CudaEnum cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph, unsigned long long flags) {
    ENTER_DRIVER(NEEDS_CONTEXT, CUDA_ERROR_OUT_OF_MEMORY);
    RETURN_IF_FAILED(check_handle(graph, GRAPH));
    if (flags != 0) {
        return REFUSE(CUDA_ERROR_NOT_SUPPORTED, "no flags are modelled");
    }
    *executable = create_from_nodes(GRAPH_EXEC, &((const Graph *)graph)->nodes);
    return CUDA_SUCCESS;
}

/* Launches of one graph never overlap, even on different streams. */
static void replay(Graph *graph, Queue *origin) {
    enqueue_wait(origin, graph->last_launch);
    Mark *marks = allocate(graph->nodes.count * sizeof *marks);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const Node *node = &graph->nodes.items[i];
        Queue *queue = node->lane == 0 ? origin : &graph->side_queues[node->lane - 1];
        if (node->kind == NODE_WORK) {
            enqueue(queue, node->work);
        } else if (node->kind == NODE_WAIT) {
            enqueue_wait(queue, marks[node->awaited]);
        }
        marks[i] = end_of(queue);
    }
    free(marks);
    graph->last_launch = end_of(origin);
}

CudaEnum cuGraphLaunch(CUgraphExec executable, CUstream stream) {
    ENTER_DRIVER(NEEDS_NO_CAPTURE, CUDA_ERROR_UNKNOWN);
    RETURN_IF_FAILED(check_handle(executable, GRAPH_EXEC));
    RETURN_IF_FAILED(resolve_stream(&stream));
    Graph *graph = (Graph *)executable;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const Work *work = graph->nodes.items[i].work;
        RETURN_IF_FAILED(work ? work->check(work) : CUDA_SUCCESS);
    }
    replay(graph, &stream->queue);
    return CUDA_SUCCESS;
}

CudaEnum cuGraphDestroy(CUgraph graph) {
    ENTER_DRIVER(NEEDS_CONTEXT, CUDA_ERROR_UNKNOWN);
    return destroy_graph(graph, GRAPH);
}

/* A launch that is still queued survives this, as it does on the hardware. */
CudaEnum cuGraphExecDestroy(CUgraphExec executable) {
    ENTER_DRIVER(NEEDS_CONTEXT, CUDA_ERROR_UNKNOWN);
    return destroy_graph(executable, GRAPH_EXEC);
}
