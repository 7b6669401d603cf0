/* Queues of work, which run only as far as a synchronisation needs. */
#ifndef GTAPE_TESTS_CUDA_DOUBLES_DRIVER_QUEUE_H
#define GTAPE_TESTS_CUDA_DOUBLES_DRIVER_QUEUE_H

#include "tests/cuda/doubles/driver/context.h"

/* The first member of a copy, a launch or a library's routine. The `size` bytes from its start are all of it. */
typedef struct Work {
    size_t size;
    /* Whether what it refers to is alive: asked when it is submitted, and again at each replay. */
    CudaEnum (*check)(const struct Work *work);
    void (*run)(const struct Work *work);
    struct Work *next;
} Work;

/* A queue lies inside an Object, so it outlasts every mark in it. */
typedef struct Queue {
    Work *first, *first_unneeded, *last;
    uint64_t completed, needed, submitted; /* counts of work and waits, in ascending order */
    unsigned priority;
    struct Queue *next_needed;
} Queue;

/* The moment at which a queue has completed so much. A mark with no queue has always been reached. */
typedef struct {
    Queue *queue;
    uint64_t count;
} Mark;

static inline Mark end_of(Queue *queue) {
    return (Mark){queue, queue->submitted};
}

/* Appends a copy of the work. */
void enqueue(Queue *queue, const Work *work);
void enqueue_wait(Queue *queue, Mark mark);

/* Waits do not count as work. */
bool holds_work(const Queue *queue);

/* Runs all that the mark depends on, or drops it and fails if `must_fail`. */
CudaEnum synchronize(Mark mark, bool must_fail);

#endif
