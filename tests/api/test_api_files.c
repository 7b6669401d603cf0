/* A model's files, once a program has loaded them. */
#include "io/file.h"
#include "tests/support/api.h"
#include "tests/support/scratch.h"

#include <signal.h>
#include <stdio.h>

TEST(a_loaded_model_does_not_depend_on_its_file_or_on_a_signal_handler) {
    const char *path = scratch_file();
    const Bytes contents = file_read(test_arena, "testdata/calls.pb");
    struct sigaction before;
    struct sigaction after;
    gtape_model *model = NULL;
    FILE *file = fopen(path, "w");
    ck_assert_uint_eq(fwrite(contents.data, 1, contents.size, file), contents.size);
    fclose(file);
    sigaction(SIGBUS, NULL, &before);
    MUST(gtape_load(api, path, NULL, &model));
    fclose(fopen(path, "w"));
    expect(CALL(prepared(owned(model), NULL, NULL, "x"), number(2))[1], "32");
    sigaction(SIGBUS, NULL, &after);
    ck_assert(after.sa_handler == before.sa_handler);
}

void api_files_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, api_open, api_close);
    add_test(tests, a_loaded_model_does_not_depend_on_its_file_or_on_a_signal_handler);
}
