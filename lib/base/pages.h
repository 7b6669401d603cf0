/* Pre-faults fresh memory, on all threads at once.
 *
 * A huge page is usually much faster to get than the same memory in small pages. But it takes milliseconds if the
 * kernel must first compact memory, or in a virtual machine that has returned its free huge pages to the host. Small
 * pages are then several times faster, until the scattered free ones run out. */
#ifndef GTAPE_BASE_PAGES_H
#define GTAPE_BASE_PAGES_H

#include <stdbool.h>
#include <stdint.h>

typedef struct Pool Pool;

/* What earlier calls have learnt about this system. It starts zeroed. */
typedef struct Paging {
    bool are_huge_slow;
    int64_t small_bytes; /* committed in small pages since huge ones proved slow */
} Paging;

/* Pre-faults the first `bytes` of an unused block from `system_allocate`. It does nothing for less than a huge page.
 * `pool` may be NULL. */
void pages_commit(Paging *paging, Pool *pool, char *memory, int64_t bytes);

#endif
