/* Limits, from trees of files as each version of control groups has them. */
#include "base/cgroup.h"
#include "tests/support/harness.h"
#include "tests/support/scratch.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#define MEMORY "sys/fs/cgroup/memory/"
#define CPU "sys/fs/cgroup/cpu/"

static const struct {
    int64_t cores, memory;
    const char *files[6][2];
} systems[] = {
    {INT64_MAX, INT64_MAX, {{"proc/self/cgroup", "0::/\n"}}},
    {3,
     4096,
     {{"proc/self/cgroup", "0::/job/step\n"},
      {"sys/fs/cgroup/job/cpu.max", "250000 100000\n"},
      {"sys/fs/cgroup/job/step/cpu.max", "max 100000\n"},
      {"sys/fs/cgroup/job/step/memory.max", "4096\n"}}},
    /* Version 1, with the tighter limit on an ancestor. */
    {2,
     8192,
     {{"proc/self/cgroup", "5:cpuset:/\n4:memory:/job/step\n3:cpu,cpuacct:/job\n0::/\n"},
      {MEMORY "job/memory.limit_in_bytes", "8192\n"},
      {MEMORY "job/step/memory.limit_in_bytes", "9223372036854771712\n"},
      {CPU "cpu.cfs_quota_us", "-1\n"},
      {CPU "job/cpu.cfs_quota_us", "75000\n"},
      {CPU "job/cpu.cfs_period_us", "50000\n"}}},
    /* A container, whose own group is mounted as the top. */
    {1,
     1024,
     {{"proc/self/cgroup", "4:memory:/docker/id/inner\n3:cpuacct,cpu:/docker/id\n"},
      {MEMORY "memory.limit_in_bytes", "8192\n"},
      {MEMORY "inner/memory.limit_in_bytes", "1024\n"},
      {CPU "cpu.cfs_quota_us", "50000\n"},
      {CPU "cpu.cfs_period_us", "100000\n"}}},
};

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    return remove(path);
}

static void remove_tree(void *root) {
    nftw(root, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
}

static void write_with_folders(const char *path, const char *text) {
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        mkdir(substring(test_arena, path, slash - path), 0700);
    }
    Sink *sink = sink_open(test_arena, path);
    sink_puts(sink, text);
    sink_commit(sink);
}

TEST(the_tightest_limit_of_a_group_and_its_ancestors_holds) {
    char *root = formatted(test_arena, "%s.root", scratch_file());
    arena_defer(test_arena, remove_tree, root);
    for (int i = 0; i < LENGTH(systems[round].files) && systems[round].files[i][0]; i++) {
        write_with_folders(formatted(test_arena, "%s/%s", root, systems[round].files[i][0]),
                           systems[round].files[i][1]);
    }
    ck_assert_int_eq(cgroup_cores(root), systems[round].cores);
    ck_assert_int_eq(cgroup_memory(root), systems[round].memory);
}

void cgroups_tests(TCase *tests) {
    add_rounds(tests, the_tightest_limit_of_a_group_and_its_ancestors_holds, 0, LENGTH(systems));
}
