/* Finds files by a shell pattern. */
#ifndef GTAPE_IO_PATHS_H
#define GTAPE_IO_PATHS_H

#include "base/text.h"

/* Returns the paths that match the literal prefix `start` followed by `pattern`, sorted by their bytes. */
Strings paths_matching(Arena *arena, const char *start, const char *pattern);

#endif
