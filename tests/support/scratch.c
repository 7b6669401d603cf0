#include "tests/support/scratch.h"

#include "io/file.h"
#include "tests/support/harness.h"

#include <stdlib.h>
#include <unistd.h>

static void remove_file(void *path) {
    unlink(path);
}

const char *scratch_file(void) {
    char *path = formatted(test_arena, "%s/gtape-test-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    ck_assert_int_eq(close(mkstemp(path)), 0);
    arena_defer(test_arena, remove_file, path);
    return path;
}

Bytes file_written_by(void (*write)(Arena *, Sink *, const NamedTensors *), NamedTensor *results, int count) {
    const char *path = scratch_file();
    Sink *sink = sink_open(test_arena, path);
    write(test_arena, sink, &(NamedTensors){results, count, count});
    sink_commit(sink);
    return file_read(test_arena, path);
}
