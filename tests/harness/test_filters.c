/* Runs the test program itself under filters, since one that selects no test must not look like success. */
#include "tests/support/harness.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct {
    const char *settings;
    int status;
} runs[] = {
    {"CK_RUN_SUITE=op_tests OP=L2Loss", EXIT_SUCCESS},
    {"CK_RUN_CASE=op_tests OP=L2Loss SHARE=1/2", EXIT_SUCCESS},
    {"CK_RUN_SUITE=op_tests OP=L3Loss", EXIT_NO_TEST},
    {"CK_RUN_SUITE=fourier_tests OP=L3Loss", EXIT_NO_TEST},
    {"CK_RUN_SUITE=no_tests", EXIT_NO_TEST},
    {"CK_RUN_CASE=no_tests", EXIT_NO_TEST},
    {"CK_RUN_SUITE=op_tests CK_RUN_CASE=fourier_tests", EXIT_NO_TEST},
    {"CK_RUN_SUITE=fourier_tests SHARE=999999/1000000", EXIT_NO_TEST},
    {"CK_RUN_SUITE=fourier_tests SHARE=2/2", EXIT_NO_TEST},
    {"CK_RUN_SUITE=fourier_tests SHARE=half", EXIT_NO_TEST},
};

/* The filters that this process runs under are not passed on. */
static _Noreturn void become_test_program(const char *settings) {
    static const char *const filters[] = {"CK_RUN_SUITE", "CK_RUN_CASE", "OP", "SHARE", "DEVICE"};
    for (int i = 0; i < LENGTH(filters); i++) {
        unsetenv(filters[i]);
    }
    char *rest = formatted(test_arena, "%s", settings);
    while (rest) {
        putenv(strsep(&rest, " "));
    }
    const int nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
    execl("/proc/self/exe", "unit-tests", NULL);
    _exit(EXIT_FAILURE);
}

TEST(only_filters_that_select_a_test_succeed) {
    const pid_t child = fork();
    if (child == 0) {
        become_test_program(runs[round].settings);
    }
    int status = 0;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_msg(WIFEXITED(status) && WEXITSTATUS(status) == runs[round].status, "%s: the wait status is %#x",
                  runs[round].settings, status);
}

void filter_tests(TCase *tests) {
    add_rounds(tests, only_filters_that_select_a_test_succeed, 0, LENGTH(runs));
}
