#include "tests/cuda/doubles/driver/stream.h"

static CUstream create_stream(void) {
    return create_object(STREAM, sizeof(struct CUstream_st), NULL);
}

CudaEnum resolve_stream(CUstream *stream) {
    if (*stream) {
        return check_handle(*stream, STREAM);
    }
    CUcontext context = current_context();
    if (!context->default_stream) {
        context->default_stream = create_stream();
    }
    *stream = context->default_stream;
    return CUDA_SUCCESS;
}

CudaEnum resolve_open_stream(CUstream *stream) {
    if (!*stream && invalidate_thread_captures()) {
        return REFUSE(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "work on the default stream would escape the capture");
    }
    RETURN_IF_FAILED(resolve_stream(stream));
    if ((*stream)->capture && (*stream)->capture->is_invalid) {
        return REFUSE(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "an earlier call made the capture invalid");
    }
    return CUDA_SUCCESS;
}

CudaEnum submit(CUstream stream, const Work *work) {
    RETURN_IF_FAILED(resolve_open_stream(&stream));
    RETURN_IF_FAILED(work->check(work));
    if (stream->capture) {
        add_node(&stream->capture->nodes, (Node){NODE_WORK, stream->lane, work});
    } else {
        enqueue(&stream->queue, work);
    }
    return CUDA_SUCCESS;
}

CudaEnum cuStreamCreate(CUstream *stream, unsigned flags) {
    ENTER_DRIVER(NEEDS_CONTEXT, CUDA_ERROR_OUT_OF_MEMORY);
    if (flags != NV_CU_STREAM_NON_BLOCKING) {
        return REFUSE(CUDA_ERROR_NOT_SUPPORTED, "only non-blocking streams are modelled");
    }
    *stream = create_stream();
    return CUDA_SUCCESS;
}

CudaEnum cuStreamDestroy_v2(CUstream stream) {
    ENTER_DRIVER(NEEDS_CONTEXT, CUDA_ERROR_UNKNOWN);
    RETURN_IF_FAILED(check_handle(stream, STREAM));
    if (stream->capture) {
        return REFUSE(CUDA_ERROR_ILLEGAL_STATE, "the stream is being captured");
    }
    if (holds_work(&stream->queue)) {
        return REFUSE(CUDA_ERROR_ILLEGAL_STATE, "queued work is pending; synchronise first");
    }
    destroy_object(&stream->object);
    return CUDA_SUCCESS;
}

CudaEnum cuStreamSynchronize(CUstream stream) {
    ENTER_DRIVER_TO_FAIL_LATE(NEEDS_NO_CAPTURE, must_fail);
    RETURN_IF_FAILED(resolve_stream(&stream));
    if (stream->capture) {
        stream->capture->is_invalid = true;
        return REFUSE(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "not allowed during a capture, which is now invalid");
    }
    return synchronize(end_of(&stream->queue), must_fail);
}
