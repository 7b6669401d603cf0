/* What the operating system gives this process: cores, memory and time. */
#ifndef GTAPE_BASE_SYSTEM_H
#define GTAPE_BASE_SYSTEM_H

#include <stddef.h>
#include <stdint.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

/* These follow the affinity mask, the cgroup and the address limit. */
int system_cores(void);
int64_t system_memory(void);

/* The tighter of `ulimit -v` and `ulimit -d`, in bytes; INT64_MAX if there is neither. */
int64_t system_address_limit(void);

/* Of one core's second-level cache; a common size where that is unknown or shared. */
int64_t system_cache_bytes(void);

/* Zeroed memory, in huge pages when it is large; NULL when there is none. */
void *system_allocate(size_t size);
void system_release(void *memory, size_t size);

/* Seconds on a clock that never goes back. */
double system_seconds(void);

#endif
