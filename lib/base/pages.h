/* Gets the pages of fresh memory ahead of their use.
 *
 * A huge page usually comes in a fraction of the time of its small ones. But it takes milliseconds if the system must
 * compact its memory first, or is a virtual machine that has given its free huge pages back to the host. The small
 * pages that lie scattered between them are then several times quicker, for as long as they last. */
#ifndef GTAPE_BASE_PAGES_H
#define GTAPE_BASE_PAGES_H

#include <stdbool.h>
#include <stdint.h>

typedef struct Pool Pool;

/* What has been learnt so far; zero at first. */
typedef struct Paging {
    bool are_huge_slow;
    int64_t small_bytes; /* taken since */
} Paging;

/* For the start of an unused block from `system_allocate`. One too small for a huge page is left alone. `pool` may be
 * NULL. */
void pages_commit(Paging *paging, Pool *pool, char *memory, int64_t bytes);

#endif
