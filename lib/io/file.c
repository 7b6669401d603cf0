#include "io/file.h"

#include "tensor/tensor.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK = 64 << 10 };

typedef struct Source {
    int descriptor;
    Bytes mapped;
} Source;

static void close_source(void *resource) {
    Source *source = resource;
    if (source->descriptor > STDIN_FILENO) {
        close(source->descriptor);
    }
    if (source->mapped.data) {
        munmap((void *)source->mapped.data, source->mapped.size);
    }
}

static _Noreturn void fail_to_read(Arena *arena, const char *path) {
    fail(arena, "cannot read %s: %s", file_display_name(path), strerror(errno));
}

static Bytes read_stream(Arena *arena, int descriptor, const char *path) {
    Text text = {.arena = arena};
    char *chunk = arena_array(arena, CHUNK, 1);
    for (ssize_t size = 0; (size = read(descriptor, chunk, CHUNK)) != 0;) {
        if (size < 0 && errno != EINTR) {
            fail_to_read(arena, path);
        }
        /* A growing text holds up to four times its size. */
        require_memory(arena, file_display_name(path), 4 * (int64_t)text.size);
        text_append(&text, chunk, (size_t)most(size, 0));
    }
    return (Bytes){(const uint8_t *)text_string(&text), text.size};
}

Bytes file_read(Arena *arena, const char *path) {
    Source *source = NEW(arena, Source);
    arena_defer(arena, close_source, source);
    source->descriptor = same(path, "-") ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (source->descriptor < 0 || fstat(source->descriptor, &status) != 0) {
        fail_to_read(arena, path);
    }
    if (S_ISREG(status.st_mode) && status.st_size > 0 && lseek(source->descriptor, 0, SEEK_CUR) == 0) {
        const void *mapped = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, source->descriptor, 0);
        source->mapped = mapped == MAP_FAILED ? (Bytes){0} : (Bytes){mapped, status.st_size};
    }
    const Bytes bytes = source->mapped.data ? source->mapped : read_stream(arena, source->descriptor, path);
    if (source->descriptor > STDIN_FILENO) {
        close(source->descriptor);
        source->descriptor = -1;
    }
    return bytes;
}

bool file_exists(const char *path) {
    return access(path, F_OK) == 0;
}

bool is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

const char *file_display_name(const char *path) {
    return same(path, "-") ? "standard input" : path;
}

bool has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot + 1, extension) == 0;
}

struct Sink {
    Arena *arena;
    const char *name;
    const char *target; /* the file that committing replaces; NULL for a stream */
    char *temporary;    /* beside it */
    bool is_named;      /* the temporary exists under its name */
    int descriptor;
    size_t used;
    char buffer[CHUNK];
};

static void close_sink(void *resource) {
    Sink *sink = resource;
    if (sink->descriptor > STDERR_FILENO) {
        close(sink->descriptor);
    }
    if (sink->is_named) {
        unlink(sink->temporary);
    }
}

static void require_written(const Sink *sink, bool succeeded) {
    if (!succeeded) {
        fail(sink->arena, "cannot write %s: %s", sink->name, strerror(errno));
    }
}

/* Where the file system allows it the temporary has no name, so that not even a kill leaves it behind. */
static void open_temporary(Sink *sink, const char *path, const struct stat *existing) {
    char *resolved = realpath(path, NULL);
    arena_defer(sink->arena, free, resolved);
    sink->target = resolved ? resolved : path;
    const char *slash = strrchr(sink->target, '/');
    const char *folder = slash ? substring(sink->arena, sink->target, slash + 1 - sink->target) : "./";
    sink->temporary = formatted(sink->arena, "%s.gtape-%d-%p", folder, (int)getpid(), (void *)sink);
    sink->descriptor = file_exists("/proc/self/fd") ? open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666) : -1;
    if (sink->descriptor < 0) {
        sink->descriptor = open(sink->temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
        sink->is_named = sink->descriptor >= 0;
    }
    if (existing && sink->descriptor >= 0) {
        fchmod(sink->descriptor, existing->st_mode & 0777);
    }
}

Sink *sink_open(Arena *arena, const char *path) {
    Sink *sink = NEW(arena, Sink);
    sink->arena = arena;
    sink->name = same(path, "-") ? "standard output" : path;
    arena_defer(arena, close_sink, sink);
    struct stat status;
    const bool exists = stat(path, &status) == 0;
    if (same(path, "-") || same(path, "/dev/stdout")) {
        sink->descriptor = STDOUT_FILENO;
    } else if (exists && !S_ISREG(status.st_mode)) {
        sink->descriptor = open(path, O_WRONLY | O_CLOEXEC);
    } else {
        require_written(sink, !exists || access(path, W_OK) == 0);
        open_temporary(sink, path, exists ? &status : NULL);
    }
    require_written(sink, sink->descriptor >= 0);
    return sink;
}

static void write_all(const Sink *sink, const char *data, size_t size) {
    while (size > 0) {
        const ssize_t written = write(sink->descriptor, data, size);
        require_written(sink, written >= 0 || errno == EINTR);
        data += most(written, 0);
        size -= most(written, 0);
    }
}

static void flush(Sink *sink) {
    write_all(sink, sink->buffer, sink->used);
    sink->used = 0;
}

void sink_write(Sink *sink, const void *data, size_t size) {
    if (sink->used + size > CHUNK) {
        flush(sink);
    }
    if (size > CHUNK) {
        write_all(sink, data, size);
    } else if (size > 0) {
        memcpy(sink->buffer + sink->used, data, size);
        sink->used += size;
    }
}

void sink_puts(Sink *sink, const char *text) {
    sink_write(sink, text, strlen(text));
}

void sink_print(Sink *sink, const char *format, ...) {
    Text text = {.arena = arena_child(sink->arena)};
    va_list arguments;
    va_start(arguments, format);
    text_print_list(&text, format, arguments);
    va_end(arguments);
    sink_write(sink, text.data, text.size);
    arena_free(text.arena);
}

void sink_commit(Sink *sink) {
    flush(sink);
    if (!sink->target) {
        return;
    }
    if (!sink->is_named) {
        const char *handle = formatted(sink->arena, "/proc/self/fd/%d", sink->descriptor);
        require_written(sink, linkat(AT_FDCWD, handle, AT_FDCWD, sink->temporary, AT_SYMLINK_FOLLOW) == 0);
        sink->is_named = true;
    }
    const int descriptor = sink->descriptor;
    sink->descriptor = -1;
    require_written(sink, close(descriptor) == 0 && rename(sink->temporary, sink->target) == 0);
    sink->is_named = false;
}

bool sink_is_terminal(const Sink *sink) {
    return isatty(sink->descriptor);
}
