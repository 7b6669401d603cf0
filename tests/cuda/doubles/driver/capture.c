/* The beginning and the end of a capture. */
#include "tests/cuda/doubles/driver/stream.h"

void join_capture(CUstream stream, Capture *capture) {
    stream->capture = capture;
    stream->lane = capture->nodes.lane_count++;
}

bool invalidate_thread_captures(void) {
    bool was_capturing = false;
    FOR_EACH_OBJECT(Capture, capture, CAPTURE) {
        if (pthread_equal(capture->thread, pthread_self())) {
            capture->is_invalid = true;
            was_capturing = true;
        }
    }
    return was_capturing;
}

static void release_capture(void *capture) {
    clear_nodes(&((Capture *)capture)->nodes);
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
    if (stream->capture) {
        return REFUSE(CUDA_ERROR_ILLEGAL_STATE, "the stream is already being captured");
    }
    Capture *capture = create_object(CAPTURE, sizeof *capture, release_capture);
    capture->thread = pthread_self();
    join_capture(stream, capture);
    return CUDA_SUCCESS;
}

static CudaEnum check_may_end(CUstream stream) {
    if (!stream->capture) {
        return REFUSE(CUDA_ERROR_ILLEGAL_STATE, "the stream is not being captured");
    }
    if (!pthread_equal(stream->capture->thread, pthread_self())) {
        return REFUSE(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "another thread began the capture");
    }
    if (stream->lane != 0) {
        stream->capture->is_invalid = true;
        return REFUSE(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, "another stream began the capture");
    }
    return CUDA_SUCCESS;
}

static CudaEnum finish_graph(const Capture *capture, CUgraph *graph) {
    if (capture->is_invalid) {
        return REFUSE(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "an earlier call made the capture invalid");
    }
    if (!lanes_are_joined(&capture->nodes)) {
        return REFUSE(CUDA_ERROR_STREAM_CAPTURE_UNJOINED, "a forked stream was not joined back");
    }
    *graph = create_graph(&capture->nodes);
    return CUDA_SUCCESS;
}

static void end_capture(Capture *capture) {
    FOR_EACH_OBJECT(struct CUstream_st, stream, STREAM) {
        if (stream->capture == capture) {
            stream->capture = NULL;
        }
    }
    destroy_object(&capture->object);
}

CudaEnum cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    *graph = NULL;
    ENTER_DRIVER_TO_FAIL_LATE(NEEDS_CONTEXT, must_fail);
    RETURN_IF_FAILED(resolve_stream(&stream));
    RETURN_IF_FAILED(check_may_end(stream));
    const CudaEnum status = must_fail ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : finish_graph(stream->capture, graph);
    end_capture(stream->capture);
    return status;
}
