/* Streams, and the work that they queue or capture. */
#ifndef GTAPE_TESTS_CUDA_DOUBLES_DRIVER_STREAM_H
#define GTAPE_TESTS_CUDA_DOUBLES_DRIVER_STREAM_H

#include "tests/cuda/doubles/driver/context.h"

#include <pthread.h>

/* The first member of a copy, a launch or a GEMM. The `size` bytes from its start are all of it. */
typedef struct Work {
    size_t size;
    /* Whether what it refers to is alive: asked when it is submitted, and again at each replay. */
    CudaEnum (*check)(const struct Work *work);
    void (*run)(const struct Work *work);
    struct Work *next;
} Work;

typedef struct {
    Work *first, *last;
} WorkList;

typedef enum { CAPTURE_NONE, CAPTURE_ACTIVE, CAPTURE_INVALID } CaptureState;

struct CUstream_st {
    Object object;
    WorkList queued, captured;
    CaptureState capture;
    pthread_t capturing_thread;
};

void append_all_work(WorkList *list, const WorkList *source);
void clear_work(WorkList *list);

/* Checks the handle, and replaces a null one with the default stream. */
CudaEnum resolve_stream(CUstream *stream);

/* Queues or captures a copy of the work. */
CudaEnum submit(CUstream stream, const Work *work);

bool has_pending_work(void);

/* Says whether this thread was capturing. */
bool invalidate_thread_captures(void);

#endif
