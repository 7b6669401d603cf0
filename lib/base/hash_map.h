/* A hash table from byte strings to pointers, empty when zeroed. It borrows its keys. */
#ifndef GTAPE_BASE_HASH_MAP_H
#define GTAPE_BASE_HASH_MAP_H

#include "base/arena.h"

typedef struct Table {
    struct TableEntry *entries;
    size_t count;
    size_t capacity;
} Table;

/* NULL for a key that is not there. */
void *table_find(const Table *table, const void *key, size_t size);
void table_store(Arena *arena, Table *table, const void *key, size_t size, const void *value);

/* The same, for keys that are C strings. */
void *table_get(const Table *table, const char *key);
void table_put(Arena *arena, Table *table, const char *key, const void *value);

#endif
