/* Each synchronisation ranks the queues at random, and always runs the first that is not waiting. So work that no wait
 * holds in place runs as early or as late as it can. */
#include "tests/cuda/doubles/driver/queue.h"

#include "tests/cuda/doubles/driver/faults.h"
#include "tests/cuda/doubles/driver/memory.h"
#include "tests/cuda/doubles/driver/random.h"

#include <limits.h>
#include <stdlib.h>

typedef struct {
    Work work;
    Mark mark;
} Wait;

static Queue *needed_queues;

static const Wait *as_wait(const Work *work) {
    return work->run ? NULL : (const Wait *)work;
}

static bool is_reached(Mark mark) {
    return !mark.queue || mark.queue->completed >= mark.count;
}

void enqueue(Queue *queue, const Work *work) {
    Work *copy = duplicate(work, work->size);
    copy->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = copy;
    queue->last = copy;
    if (!queue->first_unneeded) {
        queue->first_unneeded = copy;
    }
    queue->submitted++;
    current_context()->pending_work += !as_wait(work);
}

void enqueue_wait(Queue *queue, Mark mark) {
    if (mark.queue != queue && !is_reached(mark)) {
        const Wait wait = {{sizeof wait}, mark};
        enqueue(queue, &wait.work);
    }
}

static void dequeue(Queue *queue) {
    Work *work = queue->first;
    queue->first = work->next;
    queue->completed++;
    current_context()->pending_work -= !as_wait(work);
    free(work);
}

bool holds_work(const Queue *queue) {
    const Work *work = queue->first;
    while (work && as_wait(work)) {
        work = work->next;
    }
    return work != NULL;
}

static void list_as_needed(Queue *queue) {
    static uint64_t draws;
    uint64_t random = random_state(draws++);
    queue->priority = random_below(&random, UINT_MAX);
    queue->next_needed = needed_queues;
    needed_queues = queue;
}

static void need(Mark mark) {
    Queue *queue = mark.queue;
    while (queue->needed < mark.count) {
        if (queue->needed++ == queue->completed) {
            list_as_needed(queue);
        }
        const Wait *wait = as_wait(queue->first_unneeded);
        queue->first_unneeded = queue->first_unneeded->next;
        if (wait) {
            need(wait->mark);
        }
    }
}

static bool can_advance(const Queue *queue) {
    return queue->completed < queue->needed && (!as_wait(queue->first) || is_reached(as_wait(queue->first)->mark));
}

static Queue *choose_queue(void) {
    Queue *chosen = NULL;
    for (Queue *queue = needed_queues; queue; queue = queue->next_needed) {
        if (can_advance(queue) && (!chosen || queue->priority > chosen->priority)) {
            chosen = queue;
        }
    }
    return chosen;
}

static void run_needed(const void *unused) {
    for (Queue *queue = choose_queue(); queue; queue = choose_queue()) {
        if (!as_wait(queue->first)) {
            queue->first->run(queue->first);
        }
        dequeue(queue);
    }
}

static void drop_needed(void) {
    for (; needed_queues; needed_queues = needed_queues->next_needed) {
        while (needed_queues->completed < needed_queues->needed) {
            dequeue(needed_queues);
        }
    }
}

CudaEnum synchronize(Mark mark, bool must_fail) {
    if (!is_reached(mark)) {
        need(mark);
        if (!must_fail) {
            set_device_memory_reachable(true);
            current_context()->fault = catch_faults(run_needed, NULL);
            set_device_memory_reachable(false);
        }
        drop_needed();
    }
    return must_fail ? CUDA_ERROR_LAUNCH_FAILED : current_context()->fault;
}
