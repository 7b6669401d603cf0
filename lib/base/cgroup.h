/* The tightest limits of this process's Linux cgroups (v1 or v2) and their ancestors. INT64_MAX means no limit. */
#ifndef GTAPE_BASE_CGROUP_H
#define GTAPE_BASE_CGROUP_H

#include <stdint.h>

/* `root` is a prefix for /proc and /sys, so that tests can supply their own. It is "" for the real ones. */
int64_t cgroup_cores(const char *root);
int64_t cgroup_memory(const char *root);

#endif
