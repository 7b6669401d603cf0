/* What the operating system gives this process: cores, memory and time. */
#ifndef GTAPE_BASE_SYSTEM_H
#define GTAPE_BASE_SYSTEM_H

#include <stddef.h>
#include <stdint.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

/* These two return what the process may use, given its affinity mask, its cgroups and its address limit. */
int system_cores(void);
int64_t system_memory(void);

/* Returns the lower of `ulimit -v` and `ulimit -d` in bytes, or INT64_MAX if neither is set. */
int64_t system_address_limit(void);

/* Returns the size of one core's L2 cache, clamped to common sizes because it may be unknown or shared. */
int64_t system_cache_bytes(void);

/* Returns zeroed memory, in huge pages if it is large, or NULL if there is none. */
void *system_allocate(size_t size);
void system_release(void *memory, size_t size);

/* Returns the seconds on a monotonic clock. */
double system_seconds(void);

#endif
