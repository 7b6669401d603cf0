/* Finds files by a pattern. */
#ifndef GTAPE_IO_PATHS_H
#define GTAPE_IO_PATHS_H

#include "base/text.h"

/* The paths that begin with `start`, which is no pattern, and go on as `pattern` says; in the order of their bytes. */
Strings paths_matching(Arena *arena, const char *start, const char *pattern);

#endif
