#include "tests/support/answer.h"

#include "io/file.h"

static Fixes fixes_named(const char *name) {
    static const char *const names[] = {[FIXES_ELEMENTS] = "elements",
                                        [FIXES_MAGNITUDES] = "magnitudes",
                                        [FIXES_SORTED] = "sorted",
                                        [FIXES_SHAPE] = "shape",
                                        [FIXES_NOTHING] = "nothing"};
    for (int i = 0; i < LENGTH(names); i++) {
        if (str_equal(name, names[i])) {
            return (Fixes)i;
        }
    }
    fail(test_arena, "a stored answer has the unknown word '%s'", name);
}

static const char *next_field(char **rest, const char *separator) {
    if (!*rest) {
        fail(test_arena, "a stored answer is cut short; delete its line and " HOW_TO_RECORD);
    }
    return strsep(rest, separator);
}

static StoredOutput parse_output(char *rest) {
    StoredOutput output = {fixes_named(next_field(&rest, " "))};
    output.type = type_named(next_field(&rest, " "));
    output.shape = next_field(&rest, " ");
    output.sketch = next_field(&rest, " ");
    return output;
}

static Answer parse_answer(char *rest) {
    Answer answer = {next_field(&rest, "\t")};
    answer.checksum = next_field(&rest, "\t");
    answer.source = next_field(&rest, "\t");
    answer.precision = type_named(next_field(&rest, "\t"));
    while (rest) {
        PUSH(test_arena, &answer.outputs, parse_output(strsep(&rest, "\t")));
    }
    return answer;
}

Answers read_answers(const CaseTable *table) {
    const char *path = formatted(test_arena, "testdata/answers/%s.tsv", table->name);
    Answers answers = {0};
    if (file_exists(path)) {
        const Bytes bytes = file_read(test_arena, path);
        char *rest = substring(test_arena, (const char *)bytes.data, bytes.size);
        while (rest && *rest) {
            PUSH(test_arena, &answers, parse_answer(strsep(&rest, "\n")));
        }
    }
    return answers;
}
