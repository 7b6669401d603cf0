#include "tests/cuda/doubles/driver/context.h"

#include "tests/cuda/doubles/driver/stream.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int device_count; /* 0 until cuInit succeeds */
static struct CUctx_st contexts[MAX_DEVICES];
static _Thread_local CUcontext current;

int lock_driver(void) {
    return pthread_mutex_lock(&lock);
}

void unlock_driver(const int *unused) {
    pthread_mutex_unlock(&lock);
}

CUcontext current_context(void) {
    return current;
}

CudaEnum check_device(CUdevice device) {
    if (device < 0 || device >= device_count) {
        return REFUSE(CUDA_ERROR_INVALID_DEVICE, "there is no device %d", device);
    }
    return CUDA_SUCCESS;
}

static CudaEnum check_context(void) {
    if (!current) {
        return REFUSE(CUDA_ERROR_INVALID_CONTEXT, "this thread has no current context");
    }
    if (current->retains == 0) {
        return REFUSE(CUDA_ERROR_CONTEXT_IS_DESTROYED, "this thread's context has been released");
    }
    return current->fault;
}

CudaEnum check_needs(Needs needs) {
    if (needs >= NEEDS_INIT && device_count == 0) {
        return REFUSE(CUDA_ERROR_NOT_INITIALIZED, "cuInit must succeed first");
    }
    if (needs >= NEEDS_CONTEXT) {
        RETURN_IF_FAILED(check_context());
    }
    if (needs >= NEEDS_NO_CAPTURE && invalidate_thread_captures()) {
        return REFUSE(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "not allowed during a capture, which is now invalid");
    }
    if (needs >= NEEDS_IDLE_DEVICE && current->pending_work > 0) {
        return REFUSE(CUDA_ERROR_ILLEGAL_STATE, "queued work is pending; synchronise first");
    }
    return CUDA_SUCCESS;
}

CudaEnum cuInit(unsigned flags) {
    ENTER_DRIVER(NEEDS_NOTHING, CUDA_ERROR_UNKNOWN);
    if (flags != 0) {
        return REFUSE(CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
    }
    const long long wanted = knob("DOUBLE_DEVICES", 1);
    device_count = wanted < 0 ? 0 : wanted > MAX_DEVICES ? MAX_DEVICES : (int)wanted;
    return device_count ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CudaEnum cuDeviceGetCount(int *count) {
    ENTER_DRIVER(NEEDS_INIT, CUDA_ERROR_UNKNOWN);
    *count = device_count;
    return CUDA_SUCCESS;
}

CudaEnum cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    ENTER_DRIVER(NEEDS_INIT, CUDA_ERROR_OUT_OF_MEMORY);
    RETURN_IF_FAILED(check_device(device));
    *context = &contexts[device];
    contexts[device].retains++;
    return CUDA_SUCCESS;
}

CudaEnum cuDevicePrimaryCtxRelease_v2(CUdevice device) {
    ENTER_DRIVER(NEEDS_INIT, CUDA_ERROR_UNKNOWN);
    RETURN_IF_FAILED(check_device(device));
    CUcontext context = &contexts[device];
    if (context->retains == 0) {
        return REFUSE(CUDA_ERROR_INVALID_CONTEXT, "the context is not retained");
    }
    if (--context->retains == 0) {
        for (int kind = 0; kind < OBJECT_KINDS; kind++) {
            while (context->objects[kind]) {
                destroy_object(context->objects[kind]);
            }
        }
        *context = (struct CUctx_st){0};
    }
    return CUDA_SUCCESS;
}

CudaEnum cuCtxSetCurrent(CUcontext context) {
    ENTER_DRIVER(NEEDS_INIT, CUDA_ERROR_UNKNOWN);
    bool is_known = !context;
    for (int device = 0; device < device_count; device++) {
        is_known |= context == &contexts[device];
    }
    if (!is_known) {
        return REFUSE(CUDA_ERROR_INVALID_CONTEXT, "%p is not a context", (void *)context);
    }
    current = context;
    return CUDA_SUCCESS;
}
