/* What every test file uses. A file adds its tests in a function `void NAME_tests(TCase *)`, which the Makefile finds.
 */
#ifndef GTAPE_TESTS_HARNESS_H
#define GTAPE_TESTS_HARNESS_H

#include "base/text.h"
#include "graph/graph.h"
#include "test_suites.h"

#include <check.h>

/* Check has a deprecated macro of this name, which would hide the library's function. */
#undef fail

#define DECLARE_SUITE(name) void name(TCase *tests);
TEST_SUITES(DECLARE_SUITE)

/* Fresh for each test. */
extern Arena *test_arena;
extern const Catalog *test_catalog;

/* Defines a test whose body may call the library; a failure there fails the test with its message. `round` is the
 * index of a loop test. */
#define TEST(name)                      \
    static void name##_body(int round); \
    START_TEST(name) {                  \
        run_trapped(name##_body, _i);   \
    }                                   \
    END_TEST                            \
    static void name##_body(int round)

void run_trapped(void (*body)(int round), int round);

/* The exit status when the filters select no test. A mistyped filter must not look like success. */
enum { EXIT_NO_TEST = 2 };

/* Ends the program because the environment variable of this name selects no test. */
_Noreturn void refuse_filter(const char *variable);

/* With SHARE=I/N set, only every Nth of all the rounds is added, from the Ith on. */
void add_rounds(TCase *tests, const TTest *test, int first, int end);

static inline void add_test(TCase *tests, const TTest *test) {
    add_rounds(tests, test, 0, 1);
}

/* With DEVICE=cuda set, the tests compute on a GPU. The device is opened once in a process. */
bool tests_use_gpu(void);
Device *test_gpu(void);

/* Requires that `work` fails with `words` in its message. */
void assert_fails(void (*work)(void *argument), void *argument, const char *words);

/* A tensor from a literal, such as "[[1,2],[3,4]]". */
const Tensor *literal(DType type, const char *text);

/* The same, where the word may name a type other than the usual one: "int32=[0,1]". */
const Tensor *typed_literal(const char *word, DType usual);

/* Requires the same type and shape, and elements within `tolerance` times the largest expected one (or `floor`). */
void assert_close(const Tensor *got, const Tensor *expected, double tolerance, double floor, const char *what);
void assert_equals(const Tensor *got, const char *expected);

#endif
