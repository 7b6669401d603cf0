/* Notices that a mapped file has changed. Its bytes would then change under their reader, or vanish with a SIGBUS.
 *
 * Files are mapped only in a context that has a watch. The watch's owner must catch SIGBUS, which a library may not. */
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

/* A file that was only renamed, removed or replaced by another has not changed, since its bytes are still intact. */
bool file_has_changed(const OpenFile *file);

/* The set of watched files. A zeroed one is empty. */
typedef struct Watch {
    struct Watched *files;
    char closed_changed[MAX_MESSAGE / 2]; /* the name of a file that had changed by the time it was closed */
} Watch;

/* Watches the file until the arena is freed. It must stay open for that long. */
void watch_file(Arena *arena, const OpenFile *file, Bytes mapping);

/* Returns the name of a file that has changed, or NULL. A signal handler may call it. */
const char *watch_find_change(const Watch *watch);

/* For a SIGBUS handler: maps zeros over the file so that its reader can go on, and marks it as changed. It returns
 * false if the address is in no watched file. */
bool watch_absorb_fault(Watch *watch, const void *address);

/* Fails if a file has changed. Call it before giving out anything that was computed from the files. */
void require_unchanged_files(const Arena *arena);

/* A changed file can make work fail in any way. So if there is one, this reports it in place of the context's last
 * failure, and returns true. */
bool report_changed_file(Context *context);

#endif
