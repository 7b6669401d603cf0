/* Notices that a mapped file has changed. Its bytes then change under whoever reads them, or vanish.
 *
 * Files are mapped only in a context that has a watch. Its owner must catch SIGBUS, which a library may not do. */
#ifndef GTAPE_IO_WATCH_H
#define GTAPE_IO_WATCH_H

#include "base/text.h"

#include <sys/stat.h>

#define CHANGED_WHILE_IN_USE " changed while it was in use; run again once it is complete, or use a copy"

/* A regular file, with its status from before any of it was read. */
typedef struct OpenFile {
    const char *name; /* for messages; its path, if it has one */
    int descriptor;
    struct stat status;
} OpenFile;

/* A file that is only renamed, removed or replaced by another has not changed: its bytes are still whole. */
bool file_has_changed(const OpenFile *file);

/* Empty when zeroed. */
typedef struct Watch {
    struct Watched *files;
    char closed_changed[MAX_MESSAGE / 2]; /* the name of a file that had changed by the time it was closed */
} Watch;

/* Until the arena is freed, for which time the file must stay open. */
void watch_file(Arena *arena, const OpenFile *file, Bytes mapping);

/* The name of a file that has changed, or NULL. A signal handler may call it. */
const char *watch_find_change(const Watch *watch);

/* For a handler of SIGBUS: lets the reader go on over zeros, and counts the file as changed. False if the address is in
 * none of the files. */
bool watch_absorb_fault(Watch *watch, const void *address);

/* Fails if a file has changed. Nothing that came from the files may be given out before this. */
void require_unchanged_files(const Arena *arena);

/* A changed file can make work fail in any way. If there is one, it becomes the context's last failure. */
bool blame_changed_file(Context *context);

#endif
