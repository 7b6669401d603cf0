/* Lays a program out as files for the host's compiler. */
#include "tests/cuda/doubles/nvrtc/program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define EMBED(name, path)                                                                   \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection"); \
    __attribute__((visibility("hidden"))) extern const char name[]

EMBED(prelude_text, "tests/cuda/doubles/nvrtc/prelude.hpp");
EMBED(module_abi_text, "tests/cuda/doubles/module_abi.h");

/* Makes the folders on the way, too. */
static bool write_file(Program *program, const char *folder, const char *name, const char *text) {
    char *path = formatted("%s/%s", folder, name);
    for (char *slash = path + strlen(folder); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "we");
    free(path);
    const bool is_written = file && fputs(text, file) >= 0;
    return (file && fclose(file) == 0 && is_written) || log_failure(program, "cannot write %s in %s", name, folder);
}

static void overwrite_all(char *text, const char *words, const char *as_many_letters) {
    for (char *found = text; (found = strstr(found, words));) {
        memmove(found, as_many_letters, strlen(words));
    }
}

/* The prelude's __shared__ means `static`, which C++ lets neither `static` precede nor `alignas` follow. */
static char *rewrite_shared(char *text) {
    overwrite_all(text, "static __shared__", "       __shared__");
    overwrite_all(text, "__shared__ alignas", "__shared_alignas__");
    return text;
}

static bool write_header(Program *program, const char *folder, const char *name, const char *text) {
    if (name[0] == '/' || strstr(name, "..")) {
        return log_failure(program, "the header name %s leaves its folder", name);
    }
    char *path = formatted(HEADER_FOLDER "/%s", name);
    char *host_text = rewrite_shared(formatted("#line 1 \"%s\"\n%s", name, text));
    const bool is_written = write_file(program, folder, path, host_text);
    free(path);
    free(host_text);
    return is_written;
}

/* What follows the parenthesis that closes the one at `text`, or the end of the text. */
static const char *skip_parentheses(const char *text) {
    int depth = 0;
    do {
        depth += (*text == '(') - (*text == ')');
    } while (*++text && depth > 0);
    return text;
}

static void write_entries(FILE *out, const char *source) {
    static const char opening[] = "extern \"C\" __global__ void __launch_bounds__";
    for (const char *found = source; (found = strstr(found, opening));) {
        const bool starts_line = found == source || found[-1] == '\n';
        const char *bounds = found += strlen(opening);
        if (starts_line && *bounds == '(') {
            const char *name = skip_parentheses(bounds);
            fprintf(out, "DOUBLE_ENTRY(%.*s, %.*s)\n", (int)strcspn(name, "("), name, (int)(name - bounds), bounds);
        }
    }
}

static bool write_main_file(Program *program, const char *folder) {
    Buffer text;
    FILE *out = open_memstream(&text.bytes, &text.size);
    fprintf(out, "#include \"prelude.hpp\"\n#line 1 \"%s\"\n%s\n", program->name, program->source);
    write_entries(out, program->source);
    fclose(out);
    const bool is_written = write_file(program, folder, MAIN_FILE, rewrite_shared(text.bytes));
    free(text.bytes);
    return is_written;
}

bool write_sources(Program *program, const char *folder) {
    for (int i = 0; i < program->header_count; i++) {
        if (!write_header(program, folder, program->header_names[i], program->headers[i])) {
            return false;
        }
    }
    return write_file(program, folder, "prelude.hpp", prelude_text) &&
           write_file(program, folder, "module_abi.h", module_abi_text) && write_main_file(program, folder);
}
