/* A hash map from byte strings to pointers. A zeroed one is empty. Keys are not copied, so they must outlive it. */
#ifndef GTAPE_BASE_HASH_MAP_H
#define GTAPE_BASE_HASH_MAP_H

#include "base/arena.h"

typedef struct HashMap {
    struct HashMapEntry *entries;
    size_t count;
    size_t capacity;
} HashMap;

/* Returns NULL if the key is absent. */
void *hash_map_find(const HashMap *map, const void *key, size_t size);
void hash_map_store(Arena *arena, HashMap *map, const void *key, size_t size, const void *value);

/* Like hash_map_find and hash_map_store, for keys that are C strings. */
void *hash_map_get(const HashMap *map, const char *key);
void hash_map_put(Arena *arena, HashMap *map, const char *key, const void *value);

#endif
