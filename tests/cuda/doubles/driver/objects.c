/* The lives of the objects behind handles. */
#include "tests/cuda/doubles/driver/context.h"

static Object *destroyed;

void *create_object(ObjectKind kind, size_t size, void (*release)(void *object)) {
    CUcontext owner = current_context();
    Object *object = allocate(size);
    *object = (Object){kind, owner, release, owner->objects[kind]};
    owner->objects[kind] = object;
    return object;
}

void destroy_object(Object *object) {
    Object **link = &object->owner->objects[object->kind];
    while (*link != object) {
        link = &(*link)->next;
    }
    *link = object->next;
    if (object->release) {
        object->release(object);
    }
    object->owner = NULL;
    object->next = destroyed;
    destroyed = object;
}

CudaEnum check_handle(const void *handle, ObjectKind kind) {
    static const char *const names[OBJECT_KINDS] = {
        [STREAM] = "stream",
        [EVENT] = "event",
        [GRAPH] = "graph",
        [GRAPH_EXEC] = "executable graph",
        [MODULE] = "module",
        [FUNCTION] = "function",
        [BLAS_HANDLE] = "cuBLAS handle",
        [DNN_HANDLE] = "cuDNN handle",
        [FFT_PLAN] = "cuFFT plan",
        [SOLVER_HANDLE] = "cuSOLVER handle",
    };
    const Object *object = handle;
    if (!object || object->kind != kind) {
        return REFUSE(CUDA_ERROR_INVALID_HANDLE, "%p is no %s", handle, names[kind]);
    }
    if (object->owner != current_context()) {
        return REFUSE(CUDA_ERROR_INVALID_HANDLE, "the %s %s", names[kind],
                      object->owner ? "belongs to another context" : "has been destroyed");
    }
    return CUDA_SUCCESS;
}
