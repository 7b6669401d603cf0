#include "tests/cuda/doubles/driver/stream.h"

#include "tests/cuda/doubles/driver/faults.h"
#include "tests/cuda/doubles/driver/memory.h"

#include <stdlib.h>

static void append_work(WorkList *list, const Work *work) {
    Work *copy = duplicate(work, work->size);
    copy->next = NULL;
    *(list->last ? &list->last->next : &list->first) = copy;
    list->last = copy;
}

void append_all_work(WorkList *list, const WorkList *source) {
    for (const Work *work = source->first; work; work = work->next) {
        append_work(list, work);
    }
}

void clear_work(WorkList *list) {
    while (list->first) {
        Work *work = list->first;
        list->first = work->next;
        free(work);
    }
    list->last = NULL;
}

static void release_stream(void *object) {
    CUstream stream = object;
    clear_work(&stream->queued);
    clear_work(&stream->captured);
}

static CUstream create_stream(void) {
    return create_object(STREAM, sizeof(struct CUstream_st), release_stream);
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

CudaEnum submit(CUstream stream, const Work *work) {
    if (!stream && invalidate_thread_captures()) {
        return REFUSE(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "work on the default stream would escape the capture");
    }
    RETURN_IF_FAILED(resolve_stream(&stream));
    if (stream->capture == CAPTURE_INVALID) {
        return REFUSE(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "an earlier call made the capture invalid");
    }
    RETURN_IF_FAILED(work->check(work));
    append_work(stream->capture == CAPTURE_ACTIVE ? &stream->captured : &stream->queued, work);
    return CUDA_SUCCESS;
}

bool has_pending_work(void) {
    FOR_EACH_OBJECT(const struct CUstream_st, stream, STREAM) {
        if (stream->queued.first) {
            return true;
        }
    }
    return false;
}

bool invalidate_thread_captures(void) {
    bool was_capturing = false;
    FOR_EACH_OBJECT(struct CUstream_st, stream, STREAM) {
        if (stream->capture != CAPTURE_NONE && pthread_equal(stream->capturing_thread, pthread_self())) {
            stream->capture = CAPTURE_INVALID;
            was_capturing = true;
        }
    }
    return was_capturing;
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
    if (stream->capture != CAPTURE_NONE) {
        return REFUSE(CUDA_ERROR_ILLEGAL_STATE, "the stream is being captured");
    }
    if (stream->queued.first) {
        return REFUSE(CUDA_ERROR_ILLEGAL_STATE, "queued work is pending; synchronise first");
    }
    destroy_object(&stream->object);
    return CUDA_SUCCESS;
}

static void run_all(const void *list) {
    for (const Work *work = ((const WorkList *)list)->first; work; work = work->next) {
        work->run(work);
    }
}

CudaEnum cuStreamSynchronize(CUstream stream) {
    LOCK_DRIVER();
    const bool must_fail = announce_call(__func__);
    RETURN_IF_FAILED(check_needs(NEEDS_NO_CAPTURE));
    RETURN_IF_FAILED(resolve_stream(&stream));
    if (stream->capture != CAPTURE_NONE) {
        stream->capture = CAPTURE_INVALID;
        return REFUSE(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "not allowed during a capture, which is now invalid");
    }
    if (stream->queued.first && !must_fail) {
        set_device_memory_reachable(true);
        current_context()->fault = catch_faults(run_all, &stream->queued);
        set_device_memory_reachable(false);
    }
    clear_work(&stream->queued);
    return must_fail ? CUDA_ERROR_LAUNCH_FAILED : current_context()->fault;
}
