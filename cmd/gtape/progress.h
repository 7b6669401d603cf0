/* A line on standard error that shows how far work has come, if that is a terminal and the work takes over a second. */
#ifndef GTAPE_CMD_PROGRESS_H
#define GTAPE_CMD_PROGRESS_H

#include "base/arena.h"

#define WIPE_LINE "\r\033[K"

typedef struct Progress Progress;

/* Freeing the arena ends it, and wipes the line. */
Progress *progress_start(Arena *arena);

/* Work on the `number`-th of `total` has begun. `unit` is a string literal, such as "row". */
void progress_set(Progress *progress, const char *unit, int64_t number, int64_t total);

/* Makes way for other output. */
void progress_wipe(const Progress *progress);

#endif
