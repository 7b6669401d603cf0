/* Shows how far the work has come, in one line on standard error, if that is a terminal and the work takes over a
 * second. */
#ifndef GTAPE_CMD_PROGRESS_H
#define GTAPE_CMD_PROGRESS_H

#include "base/arena.h"

#define WIPE_LINE "\r\033[K"

typedef struct Progress Progress;

/* Starts a thread that redraws the line. Freeing the arena ends it, and wipes the line. */
Progress *progress_start(Arena *arena);

/* Says that work has begun on the `number`-th of `total` units. `unit` is a string literal, such as "row". */
void progress_set(Progress *progress, const char *unit, int64_t number, int64_t total);

/* Wipes the line, so that other output can be printed. */
void progress_wipe(const Progress *progress);

#endif
