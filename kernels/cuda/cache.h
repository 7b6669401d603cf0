/* The disk cache of compiled kernels, in $GTAPE_CACHE, $XDG_CACHE_HOME/gtape or ~/.cache/gtape. A cache that cannot be
 * read or written only costs time. */
#ifndef GTAPE_KERNELS_CUDA_CACHE_H
#define GTAPE_KERNELS_CUDA_CACHE_H

#include "base/text.h"

/* Returns no bytes unless an intact entry has exactly this key. */
Bytes cache_find(Arena *arena, const char *key);
void cache_store(Arena *arena, const char *key, Bytes contents);

/* Deletes the entries that have gone unused for longest, if all of them together pass the cache's limit. */
void cache_prune(Arena *arena);

#endif
