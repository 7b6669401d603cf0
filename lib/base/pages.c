#include "base/pages.h"

#include "base/pool.h"
#include "base/system.h"

#include <stdatomic.h>
#include <sys/mman.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* older system headers lack it */
#endif

enum { SMALL_PAGE = 4 << 10, MAX_SMALL_BYTES = 128 << 20 };

/* A huge page is slow if it takes this long, which is twice the time for the same memory in small pages. */
static const double SLOW_SECONDS = 2e-3;

/* Memory is committed in rounds of one huge page's worth for each thread, and each round is timed. */
typedef struct CommitRound {
    char *memory;
    int64_t bytes;
    bool is_small;
    atomic_int slow_pages;
} CommitRound;

static void touch(const void *job, int64_t task, int thread) {
    CommitRound *round = (CommitRound *)job;
    char *memory = round->memory + task * HUGE_PAGE;
    const int64_t bytes = min_i64(round->bytes - task * HUGE_PAGE, HUGE_PAGE);
    const double start = system_seconds();
    if (madvise(memory, bytes, MADV_POPULATE_WRITE) != 0) { /* it fails before Linux 5.14 */
        for (int64_t at = 0; at < bytes; at += SMALL_PAGE) {
            memory[at] = 0;
        }
    }
    round->slow_pages += system_seconds() - start > SLOW_SECONDS;
}

static void run_round(Pool *pool, CommitRound *round) {
    if (round->is_small) {
        madvise(round->memory, round->bytes, MADV_NOHUGEPAGE);
    }
    pool_run(pool, ceil_div(round->bytes, HUGE_PAGE), touch, round);
    if (round->is_small) { /* lets the kernel merge the small pages later */
        madvise(round->memory, round->bytes, MADV_HUGEPAGE);
    }
}

void pages_commit(Paging *paging, Pool *pool, char *memory, int64_t bytes) {
    bytes = round_up(bytes, SMALL_PAGE);
    if (bytes < HUGE_PAGE || (uintptr_t)memory % HUGE_PAGE != 0) {
        return;
    }
    const int64_t round_bytes = (int64_t)(pool ? pool_size(pool) : 1) * HUGE_PAGE;
    for (int64_t at = 0; at < bytes; at += round_bytes) {
        CommitRound round = {memory + at, min_i64(round_bytes, bytes - at),
                             paging->are_huge_slow && paging->small_bytes < MAX_SMALL_BYTES};
        run_round(pool, &round);
        paging->small_bytes += round.is_small ? round.bytes : 0;
        paging->are_huge_slow |= round.slow_pages >= max_i64(round.bytes / HUGE_PAGE, 1);
    }
}
