/* Streams, which queue their work or add it to a capture. */
#ifndef GTAPE_TESTS_CUDA_DOUBLES_DRIVER_STREAM_H
#define GTAPE_TESTS_CUDA_DOUBLES_DRIVER_STREAM_H

#include "tests/cuda/doubles/driver/graph.h"

#include <pthread.h>

/* It is destroyed when it ends. */
typedef struct {
    Object object;
    Nodes nodes;
    pthread_t thread;
    bool is_invalid;
} Capture;

struct CUstream_st {
    Object object;
    Queue queue;
    Capture *capture; /* null unless the stream is being captured */
    size_t lane;
};

/* Checks the handle, and replaces a null one with the default stream. */
CudaEnum resolve_stream(CUstream *stream);

/* Also checks that the stream can take more work. */
CudaEnum resolve_open_stream(CUstream *stream);

/* Queues or captures a copy of the work. */
CudaEnum submit(CUstream stream, const Work *work);

void join_capture(CUstream stream, Capture *capture);

/* Says whether this thread was capturing. */
bool invalidate_thread_captures(void);

#endif
