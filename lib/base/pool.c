#include "base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

/* An idle worker spins before it sleeps, because steps are microseconds apart and waking a thread takes tens of
 * them. */
enum { SPINS_BEFORE_YIELDING = 256, SPINS_BEFORE_SLEEPING = 2048 };

typedef struct PoolWorker {
    Pool *pool;
    pthread_t thread;
    int number;
    atomic_bool is_taken; /* whether the task numbered like this array slot has been taken */
} PoolWorker;

struct Pool {
    PoolWorker *workers;
    int size;
    int started;
    PoolTask task;
    const void *job;
    int64_t count;
    /* A thread claims a task by decrementing `unclaimed`, and only then reads the three fields above. */
    atomic_int_fast64_t unclaimed;
    atomic_int_fast64_t unfinished;
    atomic_int_fast64_t next_unowned;
    atomic_int sleepers;
    atomic_bool closing;
    pthread_mutex_t lock;
    pthread_cond_t wake;
};

static void relax(int64_t spins) {
    if (spins > SPINS_BEFORE_YIELDING) {
        sched_yield();
        return;
    }
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
}

/* A thread prefers the task with its own number, whose data is likely to be in its cache from the last job. */
static int64_t choose_task(Pool *pool, int thread) {
    const int owned = (int)min_i64(pool->count, pool->size);
    if (thread < owned && !atomic_exchange(&pool->workers[thread].is_taken, true)) {
        return thread;
    }
    const int64_t unowned = pool->next_unowned++;
    if (unowned < pool->count) {
        return unowned;
    }
    for (int task = owned - 1;; task = (task + owned - 1) % owned) {
        if (!atomic_exchange(&pool->workers[task].is_taken, true)) {
            return task;
        }
    }
}

static void take_tasks(Pool *pool, int thread) {
    int_fast64_t left = pool->unclaimed;
    while (left > 0) {
        if (atomic_compare_exchange_weak(&pool->unclaimed, &left, left - 1)) {
            pool->task(pool->job, choose_task(pool, thread), thread);
            pool->unfinished--;
            left = pool->unclaimed;
        }
    }
}

static bool is_idle(const Pool *pool) {
    return pool->unclaimed == 0 && !pool->closing;
}

static void await_work(Pool *pool) {
    for (int spins = 0; spins < SPINS_BEFORE_SLEEPING; spins++) {
        if (!is_idle(pool)) {
            return;
        }
        relax(spins);
    }
    pthread_mutex_lock(&pool->lock);
    pool->sleepers++;
    while (is_idle(pool)) {
        pthread_cond_wait(&pool->wake, &pool->lock);
    }
    pool->sleepers--;
    pthread_mutex_unlock(&pool->lock);
}

static void *work(void *argument) {
    const PoolWorker *worker = argument;
    while (!worker->pool->closing) {
        take_tasks(worker->pool, worker->number);
        await_work(worker->pool);
    }
    return NULL;
}

static void wake_sleepers(Pool *pool) {
    if (pool->sleepers > 0) {
        pthread_mutex_lock(&pool->lock);
        pthread_cond_broadcast(&pool->wake);
        pthread_mutex_unlock(&pool->lock);
    }
}

/* If a thread cannot be created, the others do its share. Workers block signals, so that those go to the caller's
 * threads. SIGBUS and SIGSEGV stay unblocked, or a fault would kill the process without running its handler. */
static void start_workers(Pool *pool) {
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    sigdelset(&all, SIGBUS);
    sigdelset(&all, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    while (pool->started + 1 < pool->size) {
        PoolWorker *worker = &pool->workers[pool->started];
        *worker = (PoolWorker){.pool = pool, .number = pool->started + 1};
        if (pthread_create(&worker->thread, NULL, work, worker) == 0) {
            pool->started++;
        } else {
            pool->size = pool->started + 1;
        }
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

static void close_pool(void *resource) {
    Pool *pool = resource;
    pool->closing = true;
    wake_sleepers(pool);
    for (int i = 0; i < pool->started; i++) {
        pthread_join(pool->workers[i].thread, NULL);
    }
}

Pool *pool_new(Arena *arena, int threads) {
    Pool *pool = NEW(arena, Pool);
    *pool = (Pool){.workers = NEW_ARRAY(arena, PoolWorker, threads),
                   .size = threads,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .wake = PTHREAD_COND_INITIALIZER};
    arena_defer(arena, close_pool, pool);
    return pool;
}

int pool_size(const Pool *pool) {
    return pool->size;
}

void pool_run(Pool *pool, int64_t count, PoolTask task, const void *job) {
    if (count <= 1 || pool->size == 1) {
        for (int64_t i = 0; i < count; i++) {
            task(job, i, 0);
        }
        return;
    }
    if (pool->started == 0) {
        start_workers(pool);
    }
    pool->task = task;
    pool->job = job;
    pool->count = count;
    for (int i = 0; i < pool->size; i++) {
        atomic_store_explicit(&pool->workers[i].is_taken, false, memory_order_relaxed);
    }
    atomic_store_explicit(&pool->next_unowned, min_i64(count, pool->size), memory_order_relaxed);
    pool->unfinished = count;
    pool->unclaimed = count;
    wake_sleepers(pool);
    take_tasks(pool, 0);
    for (int64_t spins = 0; pool->unfinished > 0; spins++) {
        relax(spins);
    }
}

typedef struct SharedCopy {
    char *to;
    const char *from;
    int64_t bytes;
    int64_t parts;
} SharedCopy;

static void copy_share(const void *job, int64_t part, int thread) {
    const SharedCopy *c = job;
    const int64_t first = share_start(c->bytes, c->parts, part);
    memcpy(c->to + first, c->from + first, share_start(c->bytes, c->parts, part + 1) - first);
}

void *pool_copy(Pool *pool, int64_t parts, void *to, const void *from, int64_t bytes) {
    if (to != from) {
        pool_run(pool, parts, copy_share, &(SharedCopy){to, from, bytes, parts});
    }
    return to;
}
