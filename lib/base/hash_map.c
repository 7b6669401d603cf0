/* Open addressing with linear probing. The capacity is a power of two, and doubles when the map is 3/4 full. */
#include "base/hash_map.h"

#include <string.h>

typedef struct HashMapEntry {
    const void *key; /* NULL in a free entry */
    const void *value;
    uint32_t size;
    uint32_t hash;
} HashMapEntry;

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ (hash >> 32);
}

static uint32_t hash_bytes(const char *bytes, size_t size) {
    uint64_t hash = size;
    uint64_t word = 0;
    for (; size >= sizeof word; size -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = mix(hash, word);
    }
    for (word = 0; size > 0; size--) {
        word = word << 8 | (uint8_t)*bytes++;
    }
    return (uint32_t)mix(mix(hash, word), 0);
}

/* Returns the entry that holds the key, or else the free entry where it belongs. */
static HashMapEntry *locate(const HashMap *map, const void *key, size_t size, uint32_t hash) {
    for (size_t at = hash;; at++) {
        HashMapEntry *entry = &map->entries[at & (map->capacity - 1)];
        if (!entry->key || (entry->hash == hash && entry->size == size && memcmp(entry->key, key, size) == 0)) {
            return entry;
        }
    }
}

static void grow(Arena *arena, HashMap *map) {
    HashMap larger = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 16};
    larger.entries = NEW_ARRAY(arena, HashMapEntry, larger.capacity);
    for (size_t i = 0; i < map->capacity; i++) {
        const HashMapEntry *entry = &map->entries[i];
        if (entry->key) {
            *locate(&larger, entry->key, entry->size, entry->hash) = *entry;
        }
    }
    arena_discard(arena, map->entries, map->capacity * sizeof(HashMapEntry));
    *map = larger;
}

void *hash_map_find(const HashMap *map, const void *key, size_t size) {
    return map->count ? (void *)locate(map, key, size, hash_bytes(key, size))->value : NULL;
}

void hash_map_store(Arena *arena, HashMap *map, const void *key, size_t size, const void *value) {
    if (size > UINT32_MAX) {
        fail_out_of_memory(arena);
    }
    if (4 * map->count >= 3 * map->capacity) {
        grow(arena, map);
    }
    const uint32_t hash = hash_bytes(key, size);
    HashMapEntry *entry = locate(map, key, size, hash);
    map->count += !entry->key;
    *entry = (HashMapEntry){key, value, (uint32_t)size, hash};
}

void *hash_map_get(const HashMap *map, const char *key) {
    return hash_map_find(map, key, strlen(key));
}

void hash_map_put(Arena *arena, HashMap *map, const char *key, const void *value) {
    hash_map_store(arena, map, key, strlen(key), value);
}
