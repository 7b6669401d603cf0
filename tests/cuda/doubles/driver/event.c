/* Events, which order one stream after another. */
#include "tests/cuda/doubles/driver/stream.h"

/* Its latest record is a mark, a node of a capture, or neither. */
struct CUevent_st {
    Object object;
    Mark mark;
    Capture *capture;
    size_t node;
};

CudaEnum cuEventCreate(CUevent *event, unsigned flags) {
    ENTER_DRIVER(NEEDS_CONTEXT, CUDA_ERROR_OUT_OF_MEMORY);
    if (flags != NV_CU_EVENT_DISABLE_TIMING) {
        return REFUSE(CUDA_ERROR_NOT_SUPPORTED, "only events without timing are modelled");
    }
    *event = create_object(EVENT, sizeof **event, NULL);
    return CUDA_SUCCESS;
}

CudaEnum cuEventDestroy_v2(CUevent event) {
    ENTER_DRIVER(NEEDS_CONTEXT, CUDA_ERROR_UNKNOWN);
    RETURN_IF_FAILED(check_handle(event, EVENT));
    destroy_object(&event->object);
    return CUDA_SUCCESS;
}

CudaEnum cuEventRecord(CUevent event, CUstream stream) {
    ENTER_DRIVER(NEEDS_CONTEXT, CUDA_ERROR_UNKNOWN);
    RETURN_IF_FAILED(check_handle(event, EVENT));
    RETURN_IF_FAILED(resolve_open_stream(&stream));
    *event = (struct CUevent_st){event->object, .capture = stream->capture};
    if (stream->capture) {
        event->node = add_node(&stream->capture->nodes, (Node){NODE_RECORD, stream->lane});
    } else {
        event->mark = end_of(&stream->queue);
    }
    return CUDA_SUCCESS;
}

CudaEnum cuEventSynchronize(CUevent event) {
    ENTER_DRIVER_TO_FAIL_LATE(NEEDS_NO_CAPTURE, must_fail);
    RETURN_IF_FAILED(check_handle(event, EVENT));
    if (event->capture) {
        event->capture->is_invalid = true;
        return REFUSE(CUDA_ERROR_CAPTURED_EVENT, "the event was last recorded inside a capture");
    }
    return synchronize(event->mark, must_fail);
}

static CudaEnum wait_for_node(CUstream stream, Capture *capture, size_t node) {
    if (!capture->object.owner) {
        return REFUSE(CUDA_ERROR_INVALID_VALUE, "the event was last recorded inside a capture that has ended");
    }
    if (!stream->capture) {
        join_capture(stream, capture);
    }
    if (stream->capture != capture) {
        capture->is_invalid = true;
        return REFUSE(CUDA_ERROR_STREAM_CAPTURE_MERGE, "the event belongs to another capture");
    }
    add_node(&capture->nodes, (Node){NODE_WAIT, stream->lane, .awaited = node});
    return CUDA_SUCCESS;
}

static CudaEnum wait_for_mark(CUstream stream, Mark mark) {
    if (stream->capture && mark.queue) {
        return REFUSE(CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "the event was last recorded outside the capture");
    }
    enqueue_wait(&stream->queue, mark);
    return CUDA_SUCCESS;
}

CudaEnum cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    ENTER_DRIVER(NEEDS_CONTEXT, CUDA_ERROR_UNKNOWN);
    RETURN_IF_FAILED(check_handle(event, EVENT));
    RETURN_IF_FAILED(resolve_open_stream(&stream));
    if (flags != 0) {
        return REFUSE(CUDA_ERROR_NOT_SUPPORTED, "no flags are modelled");
    }
    const CudaEnum status =
        event->capture ? wait_for_node(stream, event->capture, event->node) : wait_for_mark(stream, event->mark);
    if (status && stream->capture) {
        stream->capture->is_invalid = true;
    }
    return status;
}
