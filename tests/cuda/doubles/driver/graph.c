/* Capture, and the graphs that come of it. */
#include "tests/cuda/doubles/driver/stream.h"

/* What both CUgraph and CUgraphExec point to. */
typedef struct {
    Object object;
    WorkList work;
} Graph;

static void release_graph(void *graph) {
    clear_work(&((Graph *)graph)->work);
}

static void *create_graph(ObjectKind kind, const WorkList *work) {
    Graph *graph = create_object(kind, sizeof *graph, release_graph);
    append_all_work(&graph->work, work);
    return graph;
}

static CudaEnum destroy_graph(void *graph, ObjectKind kind) {
    RETURN_IF_FAILED(check_handle(graph, kind));
    destroy_object(graph);
    return CUDA_SUCCESS;
}

CudaEnum cuStreamBeginCapture_v2(CUstream stream, CudaEnum mode) {
    ENTER_DRIVER(NEEDS_CONTEXT, CUDA_ERROR_UNKNOWN);
    if (!stream) {
        return REFUSE(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the default stream cannot be captured");
    }
    RETURN_IF_FAILED(check_handle(stream, STREAM));
    if (mode != NV_CU_STREAM_CAPTURE_MODE_THREAD_LOCAL) {
        return REFUSE(CUDA_ERROR_NOT_SUPPORTED, "only thread-local capture is modelled");
    }
    if (stream->capture != CAPTURE_NONE) {
        return REFUSE(CUDA_ERROR_ILLEGAL_STATE, "the stream is already being captured");
    }
    stream->capture = CAPTURE_ACTIVE;
    stream->capturing_thread = pthread_self();
    return CUDA_SUCCESS;
}

CudaEnum cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    LOCK_DRIVER();
    const bool must_fail = announce_call(__func__);
    *graph = NULL;
    RETURN_IF_FAILED(check_needs(NEEDS_CONTEXT));
    RETURN_IF_FAILED(resolve_stream(&stream));
    if (stream->capture == CAPTURE_NONE) {
        return REFUSE(CUDA_ERROR_ILLEGAL_STATE, "the stream is not being captured");
    }
    if (!pthread_equal(stream->capturing_thread, pthread_self())) {
        return REFUSE(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "another thread began the capture");
    }
    if (stream->capture == CAPTURE_INVALID) {
        complain("an earlier call made the capture invalid");
    } else if (!must_fail) {
        *graph = create_graph(GRAPH, &stream->captured);
    }
    clear_work(&stream->captured);
    stream->capture = CAPTURE_NONE;
    return *graph ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

CudaEnum cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph, unsigned long long flags) {
    ENTER_DRIVER(NEEDS_CONTEXT, CUDA_ERROR_OUT_OF_MEMORY);
    RETURN_IF_FAILED(check_handle(graph, GRAPH));
    if (flags != 0) {
        return REFUSE(CUDA_ERROR_NOT_SUPPORTED, "no flags are modelled");
    }
    *executable = create_graph(GRAPH_EXEC, &((const Graph *)graph)->work);
    return CUDA_SUCCESS;
}

CudaEnum cuGraphLaunch(CUgraphExec executable, CUstream stream) {
    ENTER_DRIVER(NEEDS_NO_CAPTURE, CUDA_ERROR_UNKNOWN);
    RETURN_IF_FAILED(check_handle(executable, GRAPH_EXEC));
    RETURN_IF_FAILED(resolve_stream(&stream));
    const WorkList *list = &((const Graph *)executable)->work;
    for (const Work *work = list->first; work; work = work->next) {
        RETURN_IF_FAILED(work->check(work));
    }
    append_all_work(&stream->queued, list);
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
