/* The driver double's contexts, the objects that they own, and the rules for entering a call. */
#ifndef GTAPE_TESTS_CUDA_DOUBLES_DRIVER_CONTEXT_H
#define GTAPE_TESTS_CUDA_DOUBLES_DRIVER_CONTEXT_H

#include "tests/cuda/doubles/calls.h"

enum { MAX_DEVICES = 16 };

typedef enum {
    DEVICE_MEMORY,
    PINNED_MEMORY,
    STREAM,
    EVENT,
    CAPTURE,
    GRAPH,
    GRAPH_EXEC,
    MODULE,
    FUNCTION,
    BLAS_HANDLE,
    DNN_HANDLE,
    FFT_PLAN,
    SOLVER_HANDLE,
    OBJECT_KINDS
} ObjectKind;

/* The first member of whatever a handle points to. It outlasts its object, so that a stale handle is recognised. */
typedef struct Object {
    ObjectKind kind;
    CUcontext owner; /* null once destroyed */
    void (*release)(void *object);
    struct Object *next;
} Object;

struct CUctx_st {
    int retains;
    CudaEnum fault; /* after a kernel's fault, every call fails */
    size_t bytes_used, pending_work;
    CUstream default_stream;
    Object *objects[OBJECT_KINDS];
};

#define FOR_EACH_OBJECT(Type, name, kind) \
    for (Type *name = (Type *)current_context()->objects[kind]; name; name = (Type *)name->object.next)

CUcontext current_context(void);
CudaEnum check_device(CUdevice device);

/* 90 stands for compute capability 9.0. */
int card_architecture(void);
int driver_version(void);

/* `release` may be null. */
void *create_object(ObjectKind kind, size_t size, void (*release)(void *object));
void destroy_object(Object *object);
CudaEnum check_handle(const void *handle, ObjectKind kind);

/* Each need includes those before it. */
typedef enum { NEEDS_NOTHING, NEEDS_INIT, NEEDS_CONTEXT, NEEDS_NO_CAPTURE, NEEDS_IDLE_DEVICE } Needs;

CudaEnum check_needs(Needs needs);
int lock_driver(void);
void unlock_driver(const int *unused);

/* Holds until the function returns. */
#define LOCK_DRIVER() __attribute__((cleanup(unlock_driver), unused)) const int driver_lock = lock_driver()

/* Opens a function of the driver, which returns `forced_status` when DOUBLE_FAIL chooses it. */
#define ENTER_DRIVER(needs, forced_status) \
    LOCK_DRIVER();                         \
    RETURN_IF_FAILED(announce_call(__func__) ? (forced_status) : check_needs(needs))

/* Opens a function that has work to do even when DOUBLE_FAIL chooses it, which `must_fail` then says. */
#define ENTER_DRIVER_TO_FAIL_LATE(needs, must_fail) \
    LOCK_DRIVER();                                  \
    const bool must_fail = announce_call(__func__); \
    RETURN_IF_FAILED(check_needs(needs))

#endif
