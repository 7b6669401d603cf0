/* Arenas, failures, hash maps, text and threads. */
#include "base/hash_map.h"
#include "base/pages.h"
#include "base/pool.h"
#include "base/system.h"
#include "tests/support/harness.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

TEST(arena_memory_is_zeroed_and_aligned_at_every_size) {
    for (int pass = 0; pass < 2; pass++) {
        Arena *arena = arena_child(test_arena);
        for (size_t size = 1; size < 1 << 23; size = 3 * size + 1) {
            uint8_t *bytes = arena_array(arena, size, 1);
            ck_assert_uint_eq((uintptr_t)bytes % alignof(max_align_t), 0);
            ck_assert(bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0);
            memset(bytes, 0xFF, size);
        }
        arena_free(arena);
    }
}

static void allocate_past_the_address_space(void *unused) {
    arena_array(test_arena, SIZE_MAX / 8 + 2, 8);
}

TEST(a_size_that_overflows_is_a_failure) {
    assert_fails(allocate_past_the_address_space, NULL, "memory");
}

static void allocate_megabytes(void *arena) {
    for (int i = 0; i < 10; i++) {
        arena_array(arena_child(arena), 1 << 20, 1);
    }
}

TEST(arenas_share_one_limit_and_give_their_part_back) {
    Context *context = arena_context(test_arena);
    const int64_t before = context->arena_bytes;
    context->settings.arena_limit = before + (15 << 20);
    Arena *arena = arena_child(test_arena);
    arena_discard(arena, arena_array(arena, 8 << 20, 1), 8 << 20);
    allocate_megabytes(arena);
    assert_fails(allocate_megabytes, arena, "out of memory");
    arena_free(arena);
    ck_assert_int_eq(context->arena_bytes, before);
}

static void append_one(void *number) {
    *(int *)number = *(int *)number * 10 + 1;
}

static void append_two(void *number) {
    *(int *)number = *(int *)number * 10 + 2;
}

TEST(clean_ups_run_once_and_latest_first_even_in_children) {
    int own = 0;
    int inherited = 0;
    Arena *arena = arena_child(test_arena);
    Arena *freed_early = arena_child(arena);
    arena_defer(arena_child(arena), append_two, &inherited);
    arena_defer(freed_early, append_one, &inherited);
    arena_defer(arena, append_one, &own);
    arena_defer(arena, append_two, &own);
    arena_free(freed_early);
    arena_free(arena);
    ck_assert_int_eq(own, 21);
    ck_assert_int_eq(inherited, 12);
}

static void fail_in_a_node(void *unused) {
    static const Origin origin = {"dense", "MatMul", PASS_FORWARD};
    set_origin(test_arena, &origin);
    (fail)(test_arena, "%0*d", 2 * MAX_MESSAGE, 0); /* not Check's macro of that name */
}

TEST(a_failure_names_its_node_is_cut_to_size_and_leaves_no_blame) {
    assert_fails(fail_in_a_node, NULL, "'dense' (MatMul)");
    ck_assert_uint_eq(strlen(arena_context(test_arena)->message), MAX_MESSAGE - 1);
    ck_assert_ptr_null(set_origin(test_arena, NULL));
}

TEST(a_table_keeps_its_entries_as_it_grows) {
    enum { COUNT = 2000 };
    HashMap table = {0};
    int *keys = NEW_ARRAY(test_arena, int, COUNT);
    ck_assert_ptr_null(hash_map_get(&table, "absent"));
    for (int i = 0; i < COUNT; i++) {
        keys[i] = i << 8;
        hash_map_store(test_arena, &table, &keys[i], sizeof(int), &keys[i]);
    }
    for (int i = 0; i < COUNT; i++) {
        ck_assert_ptr_eq(hash_map_find(&table, &(int){i << 8}, sizeof(int)), &keys[i]);
    }
    ck_assert_ptr_null(hash_map_find(&table, keys, sizeof(int) - 1));
    hash_map_put(test_arena, &table, "key", "old");
    hash_map_put(test_arena, &table, "key", "new");
    ck_assert_str_eq(hash_map_get(&table, "key"), "new");
    ck_assert_uint_eq(table.count, COUNT + 1);
}

TEST(a_glob_backtracks_and_crosses_slashes) {
    ck_assert(glob_matches("d*/kernel", "dense/kernel/inner/kernel"));
    ck_assert(glob_matches("?a**", "ba"));
    ck_assert(glob_matches("*", ""));
    ck_assert(glob_matches("*]", "y[:,0]"));
    ck_assert(glob_matches("dense_[12]/*", "dense_2/bias"));
    ck_assert(!glob_matches("*/bias", "dense/bias_1"));
    ck_assert(!glob_matches("?", ""));
}

TEST(an_integer_is_the_whole_text_and_in_range) {
    static const char *const refused[] = {"", " 1", "1 ", "1.0", "0x10", "9223372036854775808"};
    int64_t number = 0;
    ck_assert(parse_integer("-9223372036854775808", &number) && number == INT64_MIN);
    for (int i = 0; i < LENGTH(refused); i++) {
        ck_assert_msg(!parse_integer(refused[i], &number), "'%s' was taken", refused[i]);
    }
}

TEST(only_the_nearest_names_are_suggested) {
    const Strings names = {(const char *[]){"grad", "dense_1", "dense_2", "dense_10"}, 4, 4};
    ck_assert_str_eq(suggestion(test_arena, "GARD", &names), "; did you mean 'grad'?");
    ck_assert_str_eq(suggestion(test_arena, "dense_3", &names), "; did you mean 'dense_1' or 'dense_2'?");
    ck_assert_str_eq(suggestion(test_arena, "drag", &names), "");
}

TEST(a_name_cannot_steer_a_terminal) {
    ck_assert_str_eq(printable(test_arena, "a\033[2J\n"), "a\\x1b[2J\\x0a");
}

enum { THREADS = 3, TASKS = 50 };

static void count_visit(const void *job, int64_t task, int thread) {
    atomic_fetch_add((atomic_int *)job + task, thread >= 0 && thread < THREADS);
}

TEST(a_pool_does_each_task_of_each_job_once) {
    Pool *pool = pool_new(test_arena, THREADS);
    atomic_int visits[TASKS] = {0};
    for (int count = 0; count <= TASKS; count++) {
        pool_run(pool, count, count_visit, visits);
    }
    for (int task = 0; task < TASKS; task++) {
        ck_assert_int_eq(visits[task], TASKS - task);
    }
}

TEST(committed_pages_are_there_and_zero_whether_huge_or_small) {
    enum { BYTES = 5 * HUGE_PAGE / 2 };
    const int64_t pages = BYTES / sysconf(_SC_PAGESIZE);
    uint8_t *is_resident = NEW_ARRAY(test_arena, uint8_t, pages);
    Paging paging = {.are_huge_slow = round % 2};
    char *memory = system_allocate(BYTES);
    pages_commit(&paging, round < 2 ? NULL : pool_new(test_arena, 2), memory, BYTES);
    ck_assert_int_eq(mincore(memory, BYTES, is_resident), 0);
    for (int64_t i = 0; i < pages; i++) {
        ck_assert(is_resident[i] & 1);
    }
    ck_assert(memory[0] == 0 && memcmp(memory, memory + 1, BYTES - 1) == 0);
    ck_assert(round % 2 ? paging.small_bytes == BYTES : paging.small_bytes < BYTES);
    system_release(memory, BYTES);
}

void base_tests(TCase *tests) {
    add_test(tests, arena_memory_is_zeroed_and_aligned_at_every_size);
    add_test(tests, a_size_that_overflows_is_a_failure);
    add_test(tests, arenas_share_one_limit_and_give_their_part_back);
    add_test(tests, clean_ups_run_once_and_latest_first_even_in_children);
    add_test(tests, a_failure_names_its_node_is_cut_to_size_and_leaves_no_blame);
    add_test(tests, a_table_keeps_its_entries_as_it_grows);
    add_test(tests, a_glob_backtracks_and_crosses_slashes);
    add_test(tests, an_integer_is_the_whole_text_and_in_range);
    add_test(tests, only_the_nearest_names_are_suggested);
    add_test(tests, a_name_cannot_steer_a_terminal);
    add_test(tests, a_pool_does_each_task_of_each_job_once);
    add_rounds(tests, committed_pages_are_there_and_zero_whether_huge_or_small, 0, 4);
}
