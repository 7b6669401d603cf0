/* A pool of threads that share numbered tasks. They start with the first job that needs them. */
#ifndef GTAPE_BASE_POOL_H
#define GTAPE_BASE_POOL_H

#include "base/arena.h"

typedef struct Pool Pool;

/* `thread` is below the pool's size, and picks private scratch memory. A task must not call `fail`. */
typedef void (*Task)(const void *job, int64_t task, int thread);

Pool *pool_new(Arena *arena, int threads);

int pool_size(const Pool *pool);

/* Returns when tasks 0 to count - 1 are done. The caller works too. For one task, `pool` may be NULL. */
void pool_run(Pool *pool, int64_t count, Task task, const void *job);

/* Where the part-th of `parts` nearly equal shares of `total` begins. */
static inline int64_t share_start(int64_t total, int64_t parts, int64_t part) {
    return total / parts * part + min_i64(part, total % parts);
}

#endif
