/* Reads CPU and memory limits from /proc/self/cgroup and /sys/fs/cgroup. */
#include "base/cgroup.h"

#include "base/text.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef int64_t (*LimitReader)(const char *folder);

/* The first two numbers in a file. A number that is missing or "max" is 0. */
typedef struct NumberPair {
    int64_t first, second;
} NumberPair;

static NumberPair read_numbers(const char *folder, const char *name) {
    char text[2 * PATH_MAX];
    NumberPair numbers = {0};
    snprintf(text, sizeof text, "%s/%s", folder, name);
    FILE *file = fopen(text, "re");
    if (!file) {
        return numbers;
    }
    if (fgets(text, sizeof text, file)) {
        char *rest = NULL;
        numbers.first = strtoll(text, &rest, 10);
        numbers.second = strtoll(rest, NULL, 10);
    }
    fclose(file);
    return numbers;
}

static int64_t cores_of(int64_t quota, int64_t period) {
    return quota > 0 && period > 0 ? ceil_div(quota, period) : INT64_MAX;
}

static int64_t cores_in_v1(const char *folder) {
    const int64_t quota = read_numbers(folder, "cpu.cfs_quota_us").first;
    return cores_of(quota, quota > 0 ? read_numbers(folder, "cpu.cfs_period_us").first : 0);
}

static int64_t cores_in_v2(const char *folder) {
    const NumberPair limit = read_numbers(folder, "cpu.max");
    return cores_of(limit.first, limit.second);
}

static int64_t bytes_in(const char *folder, const char *name) {
    const int64_t bytes = read_numbers(folder, name).first;
    return bytes > 0 ? bytes : INT64_MAX;
}

static int64_t memory_in_v1(const char *folder) {
    return bytes_in(folder, "memory.limit_in_bytes");
}

static int64_t memory_in_v2(const char *folder) {
    return bytes_in(folder, "memory.max");
}

static bool has_controller(char *controllers, const char *wanted) {
    for (const char *controller = NULL; (controller = strsep(&controllers, ","));) {
        if (str_equal(controller, wanted)) {
            return true;
        }
    }
    return false;
}

typedef struct Cgroup {
    bool is_v1;
    char path[PATH_MAX];
} Cgroup;

/* Each line of /proc/self/cgroup is NUMBER:CONTROLLERS:PATH. A controller that is in no cgroup v1 hierarchy belongs to
 * the v2 hierarchy. */
static Cgroup find_group(const char *root, const char *controller) {
    Cgroup group = {false, ""};
    char line[PATH_MAX];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *file = fopen(line, "re");
    if (!file) {
        return group;
    }
    while (!group.is_v1 && fgets(line, sizeof line, file)) {
        char *rest = line;
        const bool is_v2 = str_equal(strsep(&rest, ":"), "0");
        group.is_v1 = has_controller(strsep(&rest, ":"), controller);
        if (rest && (group.is_v1 || is_v2)) {
            snprintf(group.path, sizeof group.path, "%s", strsep(&rest, "\n"));
        }
    }
    fclose(file);
    return group;
}

static int64_t tightest_limit(const char *root, const char *controller, LimitReader in_v1, LimitReader in_v2) {
    const Cgroup group = find_group(root, controller);
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/sys/fs/cgroup%s%s", root, group.is_v1 ? "/" : "",
             group.is_v1 ? controller : "");
    const size_t top = strlen(folder);
    /* A container may mount its own cgroup as the root and still be told its path on the host. So leading folders are
     * dropped from the path until it exists. */
    for (const char *path = group.path; strlen(path) > 1; path = strchrnul(path + 1, '/')) {
        snprintf(folder + top, sizeof folder - top, "%s", path);
        if (access(folder, F_OK) == 0) {
            break;
        }
        folder[top] = '\0';
    }
    const LimitReader read_limit = group.is_v1 ? in_v1 : in_v2;
    int64_t limit = read_limit(folder);
    while (strlen(folder) > top) {
        *strrchr(folder, '/') = '\0';
        limit = min_i64(limit, read_limit(folder));
    }
    return limit;
}

int64_t cgroup_cores(const char *root) {
    return tightest_limit(root, "cpu", cores_in_v1, cores_in_v2);
}

int64_t cgroup_memory(const char *root) {
    return tightest_limit(root, "memory", memory_in_v1, memory_in_v2);
}
