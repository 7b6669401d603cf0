/* The limits of this process's control groups and their ancestors, in either version. INT64_MAX stands for none. */
#ifndef GTAPE_BASE_CGROUP_H
#define GTAPE_BASE_CGROUP_H

#include <stdint.h>

/* `root` goes before /proc and /sys; "" is the system's own. */
int64_t cgroup_cores(const char *root);
int64_t cgroup_memory(const char *root);

#endif
