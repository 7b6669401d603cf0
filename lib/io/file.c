#include "io/file.h"

#include "tensor/tensor.h"

#include <errno.h>
#include <fcntl.h>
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

static void map_source(Source *source) {
    struct stat status;
    if (fstat(source->descriptor, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
        lseek(source->descriptor, 0, SEEK_CUR) == 0) {
        const void *mapped = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, source->descriptor, 0);
        source->mapped = mapped == MAP_FAILED ? (Bytes){0} : (Bytes){mapped, status.st_size};
    }
}

static Source *open_source(Arena *arena, const char *path) {
    Source *source = NEW(arena, Source);
    arena_defer(arena, close_source, source);
    source->descriptor = same(path, "-") ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (source->descriptor < 0) {
        fail_to_read(arena, path);
    }
    map_source(source);
    return source;
}

Bytes file_read(Arena *arena, const char *path) {
    Source *source = open_source(arena, path);
    const Bytes bytes = source->mapped.data ? source->mapped : read_stream(arena, source->descriptor, path);
    if (source->descriptor > STDIN_FILENO) {
        close(source->descriptor);
        source->descriptor = -1;
    }
    return bytes;
}

Bytes file_read_beside(Arena *arena, const char *path) {
    struct stat status;
    if (stat(path, &status) != 0) {
        fail_to_read(arena, path);
    }
    if (!S_ISREG(status.st_mode)) {
        fail(arena, "cannot read %s: it is not a regular file", path);
    }
    /* The files of /proc have no size, and some have no end. */
    return status.st_size > 0 ? file_read(arena, path) : (Bytes){(const uint8_t *)"", 0};
}

Bytes file_map(Arena *arena, const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open_source(arena, path)->mapped : (Bytes){0};
}

void mapping_evict(Bytes mapping) {
    if (mapping.data) {
        madvise((void *)mapping.data, mapping.size, MADV_DONTNEED);
    }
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
