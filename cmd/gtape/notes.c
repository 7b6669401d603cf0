#include "cmd/gtape/notes.h"

#include "base/scramble.h"
#include "base/text.h"
#include "cmd/gtape/progress.h"

#include <stdio.h>
#include <unistd.h>

enum { REMEMBERED_WARNINGS = 64 };

static const char *subject;

/* Each row of --each and each run of --repeat would give the same warning again, so hashes of the latest are kept. */
static uint64_t warning_hashes[REMEMBERED_WARNINGS];
static unsigned warning_count;

void note(const char *format, ...) {
    char line[2 * MAX_MESSAGE];
    const int used = subject ? snprintf(line, MAX_MESSAGE, "%.1000s: ", subject) : 0;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + used, sizeof line - used, format, arguments);
    va_end(arguments);
    /* Names come from files, and must not steer a terminal. */
    for (char *c = line; *c; c += max_i64(printable_length(c), 1)) {
        *c = printable_length(c) || starts_with(c, NEXT_LINE) ? *c : '?';
    }
    fprintf(stderr, "%sgtape: %s\n", isatty(STDERR_FILENO) ? WIPE_LINE : "", line);
}

void note_warning(const char *message) {
    uint64_t hash = 1;
    for (const char *c = message; *c; c++) {
        hash = scrambled(hash + (uint8_t)*c);
    }
    for (int i = 0; i < REMEMBERED_WARNINGS; i++) {
        if (warning_hashes[i] == hash) {
            return;
        }
    }
    warning_hashes[warning_count++ % REMEMBERED_WARNINGS] = hash;
    note("warning: %s", message);
}

void note_about(const char *model) {
    subject = model;
    memset(warning_hashes, 0, sizeof warning_hashes);
}
