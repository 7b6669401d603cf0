#include "io/file.h"

#include "io/paged.h"
#include "io/watch.h"
#include "tensor/tensor.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CHUNK = 64 << 10 };

typedef struct InputFile {
    OpenFile file;
    Bytes mapped;
} InputFile;

static void close_file(OpenFile *file) {
    if (file->descriptor > STDIN_FILENO) {
        close(file->descriptor);
        file->descriptor = -1;
    }
}

static void close_source(void *resource) {
    InputFile *source = resource;
    close_file(&source->file);
    if (source->mapped.data) {
        munmap((void *)source->mapped.data, source->mapped.size);
    }
}

static _Noreturn void fail_to_read(Arena *arena, const char *name) {
    fail(arena, "cannot read %s: %s", name, strerror(errno));
}

/* Returns 0 only at the end of the file. */
static size_t read_some(Arena *arena, const OpenFile *file, void *room, size_t capacity) {
    ssize_t size = 0;
    while ((size = read(file->descriptor, room, capacity)) < 0) {
        if (errno != EINTR) {
            fail_to_read(arena, file->name);
        }
    }
    return (size_t)size;
}

static Bytes read_stream(Arena *arena, const OpenFile *file) {
    Text text = {.arena = arena};
    char *chunk = arena_array(arena, CHUNK, 1);
    for (size_t size = 0; (size = read_some(arena, file, chunk, CHUNK)) > 0;) {
        /* A growing Text takes up to four times its size, since the arena keeps the buffers that it outgrew. */
        require_memory(arena, file->name, 4 * (int64_t)text.size);
        text_append(&text, chunk, size);
    }
    return (Bytes){(const uint8_t *)text_string(&text), text.size};
}

static Bytes read_whole(Arena *arena, const OpenFile *file) {
    const size_t capacity = (size_t)file->status.st_size;
    uint8_t *data = arena_array(arena, capacity, 1);
    size_t size = 0;
    for (size_t part = 1; part > 0 && size < capacity; size += part) {
        part = read_some(arena, file, data + size, capacity - size);
    }
    if (file_has_changed(file)) {
        fail(arena, "%s" CHANGED_WHILE_IN_USE, file->name);
    }
    return (Bytes){data, size};
}

/* Standard input may be a regular file that is already partly read, so the position is checked too. */
static bool has_known_size(const OpenFile *file) {
    return S_ISREG(file->status.st_mode) && file->status.st_size > 0 && lseek(file->descriptor, 0, SEEK_CUR) == 0;
}

static InputFile *open_source(Arena *arena, const char *path) {
    InputFile *source = NEW(arena, InputFile);
    OpenFile *file = &source->file;
    arena_defer(arena, close_source, source);
    file->name = formatted(arena, "%s", file_display_name(path));
    file->descriptor = str_equal(path, "-") ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (file->descriptor < 0 || fstat(file->descriptor, &file->status) != 0) {
        fail_to_read(arena, file->name);
    }
    return source;
}

/* Returns no bytes if the file cannot be mapped, or if there is no watch to notice that it changes. */
static Bytes map_source(Arena *arena, InputFile *source) {
    const OpenFile *file = &source->file;
    if (arena_context(arena)->watch && has_known_size(file)) {
        const void *mapped = mmap(NULL, file->status.st_size, PROT_READ, MAP_PRIVATE, file->descriptor, 0);
        if (mapped != MAP_FAILED) {
            source->mapped = (Bytes){mapped, file->status.st_size};
            watch_file(arena, file, source->mapped);
        }
    }
    return source->mapped;
}

static Bytes copy_source(Arena *arena, InputFile *source) {
    const Bytes bytes = (has_known_size(&source->file) ? read_whole : read_stream)(arena, &source->file);
    close_file(&source->file);
    return bytes;
}

Bytes file_read(Arena *arena, const char *path) {
    InputFile *source = open_source(arena, path);
    return map_source(arena, source).data ? source->mapped : copy_source(arena, source);
}

PagedBytes file_read_paged(Arena *arena, const char *path) {
    InputFile *source = open_source(arena, path);
    if (map_source(arena, source).data) {
        return (PagedBytes){source->mapped, source->mapped};
    }
    if (S_ISCHR(source->file.status.st_mode)) { /* A device may never end, and memory is the nearer limit. */
        return (PagedBytes){copy_source(arena, source)};
    }
    Spool *spool = spool_new(arena, source->file.name);
    char *chunk = arena_array(arena, CHUNK, 1);
    for (size_t size = 0; (size = read_some(arena, &source->file, chunk, CHUNK)) > 0;) {
        spool_write(spool, chunk, size);
    }
    if (S_ISREG(source->file.status.st_mode) && file_has_changed(&source->file)) {
        fail(arena, "%s" CHANGED_WHILE_IN_USE, source->file.name);
    }
    close_file(&source->file);
    return spool_finish(spool);
}

Bytes file_copy(Arena *arena, const char *path) {
    return copy_source(arena, open_source(arena, path));
}

Bytes file_read_beside(Arena *arena, const char *path) {
    struct stat status;
    if (stat(path, &status) != 0) {
        fail_to_read(arena, path);
    }
    if (!S_ISREG(status.st_mode)) {
        fail(arena, "cannot read %s: it is not a regular file", path);
    }
    /* Files in /proc report a size of 0 and some never end, so a file of size 0 is not read. */
    return status.st_size > 0 ? file_read(arena, path) : (Bytes){(const uint8_t *)"", 0};
}

Bytes file_ending(Arena *arena, const char *path, size_t size) {
    uint8_t *data = arena_array(arena, size, 1);
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return (Bytes){0};
    }
    const bool is_read =
        lseek(descriptor, -(off_t)size, SEEK_END) >= 0 && read(descriptor, data, size) == (ssize_t)size;
    close(descriptor);
    return (Bytes){data, is_read ? size : 0};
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

bool is_regular_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

const char *file_display_name(const char *path) {
    return str_equal(path, "-") ? "standard input" : path;
}

bool has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot + 1, extension) == 0;
}

bool has_inner_extension(const char *path, const char *extension) {
    const size_t end = strlen(path) - (has_extension(path, "gz") ? strlen(".gz") : 0);
    const size_t length = strlen(extension);
    return end > length && path[end - length - 1] == '.' && strncasecmp(path + end - length, extension, length) == 0;
}
