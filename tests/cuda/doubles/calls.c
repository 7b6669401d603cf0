#include "tests/cuda/doubles/calls.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static _Thread_local const char *current_symbol;

static void log_call(const char *symbol) {
    const char *path = getenv("DOUBLE_LOG");
    const int file = path ? open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644) : -1;
    if (file >= 0) {
        dprintf(file, "%s\n", symbol);
        close(file);
    }
}

static bool is_chosen_to_fail(const char *symbol) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static char counted_choice[128];
    static long long calls;

    const char *variable = getenv("DOUBLE_FAIL");
    const char *choice = variable ? variable : "";
    const size_t length = strcspn(choice, ":");
    const long long ordinal = choice[length] ? strtoll(choice + length + 1, NULL, 10) : 1;
    pthread_mutex_lock(&lock);
    if (strcmp(choice, counted_choice) != 0) {
        snprintf(counted_choice, sizeof counted_choice, "%s", choice);
        calls = 0;
    }
    const bool chosen = strlen(symbol) == length && strncmp(symbol, choice, length) == 0 && ++calls == ordinal;
    pthread_mutex_unlock(&lock);
    return chosen;
}

bool announce_call(const char *symbol) {
    current_symbol = symbol;
    log_call(symbol);
    return is_chosen_to_fail(symbol);
}

double wrongness(void) {
    const char *choice = getenv("DOUBLE_WRONG");
    return choice && strcmp(choice, current_symbol) == 0 ? 1.05 : 1;
}

void complain(const char *format, ...) {
    char words[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);
    fprintf(stderr, "CUDA double: %s: %s\n", current_symbol, words);
}

long long knob(const char *name, long long fallback) {
    const char *value = getenv(name);
    return value && *value ? strtoll(value, NULL, 10) : fallback;
}

const char *temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

void *allocate(size_t size) {
    void *memory = calloc(1, size ? size : 1);
    if (!memory) {
        abort();
    }
    return memory;
}

void *reallocate(void *memory, size_t size) {
    void *moved = realloc(memory, size);
    if (!moved) {
        abort();
    }
    return moved;
}

void *duplicate(const void *bytes, size_t size) {
    return memcpy(allocate(size), bytes, size);
}

char *formatted(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        abort();
    }
    return text;
}
