/* A thread pool that runs numbered tasks in parallel. Its threads start with the first job that needs them. */
#ifndef GTAPE_BASE_POOL_H
#define GTAPE_BASE_POOL_H

#include "base/arena.h"

typedef struct Pool Pool;

/* `thread` is less than the pool's size, and can index per-thread scratch memory. A task must not call `fail`. */
typedef void (*PoolTask)(const void *job, int64_t task, int thread);

Pool *pool_new(Arena *arena, int threads);

int pool_size(const Pool *pool);

/* Runs tasks 0 to count - 1, on the calling thread too, and waits for them. With one task, `pool` may be NULL. */
void pool_run(Pool *pool, int64_t count, PoolTask task, const void *job);

/* Copies memory in this many shares at once, unless it is in place already, and returns `to`. */
void *pool_copy(Pool *pool, int64_t parts, void *to, const void *from, int64_t bytes);

/* Divides `total` items into `parts` nearly equal shares, and returns the first item of share number `part`. */
static inline int64_t share_start(int64_t total, int64_t parts, int64_t part) {
    return total / parts * part + min_i64(part, total % parts);
}

#endif
