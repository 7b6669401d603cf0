#include "io/watch.h"

#include "io/file.h"

#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>

typedef struct Watched {
    struct Watched *next;
    Watch *watch;
    OpenFile file;
    Bytes mapping;
    atomic_bool is_lost;
} Watched;

static bool same_time(struct timespec a, struct timespec b) {
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static bool has_other_links_or_rights(const OpenFile *file, const struct stat *now) {
    const struct stat *then = &file->status;
    struct stat named;
    return now->st_nlink != then->st_nlink || now->st_mode != then->st_mode || now->st_uid != then->st_uid ||
           now->st_gid != then->st_gid || stat(file->name, &named) != 0 || !same_file(&named, then);
}

bool file_has_changed(const OpenFile *file) {
    const struct stat *then = &file->status;
    struct stat now;
    if (fstat(file->descriptor, &now) != 0 || now.st_size != then->st_size || !same_time(now.st_mtim, then->st_mtim)) {
        return true;
    }
    /* A writer can restore mtime but not ctime. So a new ctime counts, unless a rename, link or chmod explains it. */
    return !same_time(now.st_ctim, then->st_ctim) && !has_other_links_or_rights(file, &now);
}

static bool is_changed(const Watched *watched) {
    return watched->is_lost || file_has_changed(&watched->file);
}

static void stop_watching(void *resource) {
    const Watched *watched = resource;
    if (is_changed(watched)) {
        snprintf(watched->watch->closed_changed, sizeof watched->watch->closed_changed, "%s", watched->file.name);
    }
    Watched **link = &watched->watch->files;
    while (*link != watched) {
        link = &(*link)->next;
    }
    *link = watched->next;
}

void watch_file(Arena *arena, const OpenFile *file, Bytes mapping) {
    Watch *watch = arena_context(arena)->watch;
    watch->files = CLONE(arena, Watched, (&(Watched){watch->files, watch, *file, mapping}));
    arena_defer(arena, stop_watching, watch->files);
}

const char *watch_find_change(const Watch *watch) {
    for (const Watched *watched = watch ? watch->files : NULL; watched; watched = watched->next) {
        if (is_changed(watched)) {
            return watched->file.name;
        }
    }
    return watch && *watch->closed_changed ? watch->closed_changed : NULL;
}

bool watch_absorb_fault(Watch *watch, const void *address) {
    for (Watched *watched = watch->files; watched; watched = watched->next) {
        const Bytes mapping = watched->mapping;
        if ((uintptr_t)address - (uintptr_t)mapping.data < mapping.size) {
            watched->is_lost = true;
            return mmap((void *)mapping.data, mapping.size, PROT_READ, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1,
                        0) != MAP_FAILED;
        }
    }
    return false;
}

bool report_changed_file(Context *context) {
    const char *name = watch_find_change(context->watch);
    if (name) {
        snprintf(context->message, sizeof context->message, "%.1000s" CHANGED_WHILE_IN_USE, name);
        context->failure = FAILURE_OF_WORK;
    }
    return name != NULL;
}

void require_unchanged_files(const Arena *arena) {
    if (report_changed_file(arena_context(arena))) {
        pass_failure_on(arena_context(arena));
    }
}
