#include "tests/fuzz/written.h"

#include "tests/fuzz/guards.h"

#include <stdlib.h>
#include <unistd.h>

Bytes written_by(Arena *arena, void (*write)(Arena *arena, Sink *sink, const void *subject), const void *subject) {
    char *path = formatted(arena, "%s/gtape-seed-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    if (close(mkstemp(path)) != 0) {
        fail(arena, "cannot make %s", path);
    }
    Arena *writing = arena_child(arena);
    Sink *sink = sink_open(writing, path);
    write(writing, sink, subject);
    sink_commit(sink);
    arena_free(writing);
    const Bytes bytes = real_file(arena, path);
    unlink(path);
    return bytes;
}
