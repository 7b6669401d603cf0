/* Targets read files that are in memory, so that no input reaches the file system. */
#include "io/file.h"
#include "tests/fuzz/guards.h"

#include <glob.h>

typedef struct Offer {
    const char *path;
    Bytes contents;
    struct Offer *earlier;
} Offer;

Bytes original_read(Arena *arena, const char *path) ORIGINAL_OF(file_read);
int original_glob(const char *pattern, int flags, void *on_error, glob_t *found) ORIGINAL_OF(glob);
Bytes offered_read(Arena *arena, const char *path) WRAPPER_OF(file_read);
Bytes offered_copy(Arena *arena, const char *path) WRAPPER_OF(file_copy);
bool offered_exists(const char *path) WRAPPER_OF(file_exists);
Bytes offered_read_beside(Arena *arena, const char *path) WRAPPER_OF(file_read_beside);
bool offered_is_folder(const char *path) WRAPPER_OF(is_folder);
int offered_glob(const char *pattern, int flags, void *on_error, glob_t *found) WRAPPER_OF(glob);

static Offer *latest;

static void withdraw(void *offer) {
    latest = ((Offer *)offer)->earlier;
}

void offer_file(Arena *arena, const char *path, Bytes contents) {
    latest = CLONE(arena, Offer, (&(Offer){path, contents, latest}));
    arena_defer(arena, withdraw, latest);
}

static const Offer *find_offer(const char *path) {
    const Offer *offer = latest;
    while (offer && !str_equal(offer->path, path)) {
        offer = offer->earlier;
    }
    return offer;
}

Bytes offered_read(Arena *arena, const char *path) {
    const Offer *offer = find_offer(path);
    if (offer) {
        return (Bytes){arena_copy(arena, offer->contents.data, offer->contents.size), offer->contents.size};
    }
    if (!glob_matches("model.data-*-of-*", path) || strchr(path, '/')) {
        report_fault("%s is read, which nobody named", path);
    }
    fail(arena, "there is no shard %s", path);
}

Bytes offered_copy(Arena *arena, const char *path) {
    return offered_read(arena, path);
}

bool offered_exists(const char *path) {
    return find_offer(path) != NULL;
}

Bytes offered_read_beside(Arena *arena, const char *path) {
    return offered_read(arena, path);
}

bool offered_is_folder(const char *path) {
    return false;
}

int offered_glob(const char *pattern, int flags, void *on_error, glob_t *found) {
    return GLOB_NOMATCH;
}

Bytes real_file(Arena *arena, const char *path) {
    return original_read(arena, path);
}

static void free_glob(void *found) {
    globfree(found);
}

void add_real_files(Arena *arena, Inputs *inputs, const char *pattern) {
    glob_t *found = NEW(arena, glob_t);
    arena_defer(arena, free_glob, found);
    if (original_glob(pattern, 0, NULL, found) != 0) {
        fail(arena, "no file matches %s", pattern);
    }
    for (size_t i = 0; i < found->gl_pathc; i++) {
        PUSH(arena, inputs, real_file(arena, found->gl_pathv[i]));
    }
}
