/* Compiled kernels on disk, in $GTAPE_CACHE, or else in gtape under $XDG_CACHE_HOME or ~/.cache. A cache that cannot be
 * read or written only costs time. */
#ifndef GTAPE_KERNELS_CUDA_CACHE_H
#define GTAPE_KERNELS_CUDA_CACHE_H

#include "base/text.h"

/* Empty unless an entry with the very same key is there, and whole. */
Bytes cache_find(Arena *arena, const char *key);
void cache_store(Arena *arena, const char *key, Bytes contents);

#endif
