/* An arena is a bump allocator over a list of chunks that double in size. A large item gets a chunk of its own. */
#include "base/arena.h"

#include "base/system.h"

#include <limits.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

/* AddressSanitizer sees only whole chunks. So chunks are poisoned, and each item is unpoisoned and followed by a
 * gap. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
enum { GAP = 16 };
#else
#define ASAN_POISON_MEMORY_REGION(memory, size)
#define ASAN_UNPOISON_MEMORY_REGION(memory, size)
enum { GAP = 0 };
#endif

/* With a FIRST_CHUNK of 0, each item is a separate allocation, so a test can make any one of them fail. */
#ifndef FIRST_CHUNK
#define FIRST_CHUNK (2 << 10)
#endif

enum { ALIGNMENT = alignof(max_align_t), LARGEST_CHUNK = HUGE_PAGE, LARGE_ITEM = 32 };

typedef struct Chunk {
    struct Chunk *next;
    size_t size;
    max_align_t bytes[];
} Chunk;

typedef struct Cleanup {
    struct Cleanup *next;
    void (*release)(void *resource);
    void *resource;
} Cleanup;

struct Arena {
    Context *context;
    Arena *first_child;
    Arena *next_sibling;
    Arena **link; /* the pointer by which the parent reaches this arena */
    Cleanup *cleanups;
    Chunk *chunks;
    char *unused;
    size_t room;
    size_t next_chunk_size;
    int64_t chunk_bytes;
};

Arena *arena_root(Context *context) {
    Arena *arena = malloc(sizeof *arena);
    if (arena) {
        *arena = (Arena){.context = context, .next_chunk_size = FIRST_CHUNK};
    }
    return arena;
}

Arena *arena_child(Arena *parent) {
    Arena *child = arena_root(parent->context);
    if (!child) {
        fail_out_of_memory(parent);
    }
    child->next_sibling = parent->first_child;
    if (child->next_sibling) {
        child->next_sibling->link = &child->next_sibling;
    }
    child->link = &parent->first_child;
    parent->first_child = child;
    return child;
}

static void release_chunk(Chunk *chunk) {
    ASAN_UNPOISON_MEMORY_REGION(chunk, chunk->size);
    system_release(chunk, chunk->size);
}

static void release_tree(Arena *arena) {
    for (Arena *child = arena->first_child, *next = NULL; child; child = next) {
        next = child->next_sibling;
        release_tree(child);
    }
    for (const Cleanup *cleanup = arena->cleanups; cleanup; cleanup = cleanup->next) {
        cleanup->release(cleanup->resource);
    }
    for (Chunk *chunk = arena->chunks, *next = NULL; chunk; chunk = next) {
        next = chunk->next;
        release_chunk(chunk);
    }
    arena->context->arena_bytes -= arena->chunk_bytes;
    free(arena);
}

void arena_free(Arena *arena) {
    if (!arena) {
        return;
    }
    if (arena->link) {
        *arena->link = arena->next_sibling;
    }
    if (arena->next_sibling) {
        arena->next_sibling->link = arena->link;
    }
    release_tree(arena);
}

Context *arena_context(const Arena *arena) {
    return arena->context;
}

static void count_bytes(Arena *arena, int64_t change) {
    arena->chunk_bytes += change;
    arena->context->arena_bytes += change;
}

static void *add_chunk(Arena *arena, size_t size) {
    Context *context = arena->context;
    Chunk *chunk = (int64_t)size <= context->settings.arena_limit - context->arena_bytes ? system_allocate(size) : NULL;
    if (!chunk) {
        return NULL;
    }
    if (size == LARGEST_CHUNK) { /* a larger chunk holds one item, which may never be used in full */
        pages_commit(&context->paging, NULL, (char *)chunk, LARGEST_CHUNK);
    }
    count_bytes(arena, (int64_t)size);
    *chunk = (Chunk){arena->chunks, size};
    arena->chunks = chunk;
    ASAN_POISON_MEMORY_REGION(chunk->bytes, size - sizeof *chunk);
    return chunk->bytes;
}

/* Only an item whose size is a multiple of the strictest alignment can need that alignment. Such items come from the
 * front of the free space and all others from its back, so no padding is wasted between them. */
static void *take(Arena *arena, size_t size) {
    size = (size_t)round_up(max_i64((int64_t)size, 1), sizeof(int64_t)) + GAP;
    if (size > arena->room) {
        if (size > arena->next_chunk_size / 2) {
            return add_chunk(arena, sizeof(Chunk) + size);
        }
        char *fresh = add_chunk(arena, arena->next_chunk_size);
        if (!fresh) {
            return NULL;
        }
        arena->unused = fresh;
        arena->room = arena->next_chunk_size - sizeof(Chunk);
        arena->next_chunk_size = (size_t)min_i64(2 * (int64_t)arena->next_chunk_size, LARGEST_CHUNK);
    }
    arena->room -= size;
    if (size % ALIGNMENT != 0) {
        return arena->unused + arena->room;
    }
    arena->unused += size;
    return arena->unused - size;
}

void *arena_array(Arena *arena, size_t count, size_t size) {
    size_t bytes = 0;
    const bool absurd = __builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 4;
    void *memory =
        absurd ? NULL : take(arena, size == 1 ? (size_t)round_up(max_i64((int64_t)bytes, 1), ALIGNMENT) : bytes);
    if (!memory) {
        fail_out_of_memory(arena);
    }
    ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
    return memory;
}

void *arena_copy(Arena *arena, const void *data, size_t size) {
    void *copy = arena_array(arena, 1, size);
    return size ? memcpy(copy, data, size) : copy;
}

bool arena_holds(const Arena *arena, const void *memory) {
    const Chunk *chunk = arena->chunks;
    while (chunk && (uintptr_t)memory - (uintptr_t)chunk >= chunk->size) {
        chunk = chunk->next;
    }
    return chunk != NULL;
}

void arena_discard(Arena *arena, const void *memory, size_t size) {
    for (Chunk **link = &arena->chunks; size >= LARGEST_CHUNK && *link; link = &(*link)->next) {
        Chunk *chunk = *link;
        if ((const void *)chunk->bytes == memory) {
            count_bytes(arena, -(int64_t)chunk->size);
            *link = chunk->next;
            release_chunk(chunk);
            return;
        }
    }
}

void arena_defer(Arena *arena, void (*release)(void *resource), void *resource) {
    Cleanup *cleanup = take(arena, sizeof *cleanup);
    if (!cleanup) {
        release(resource);
        fail_out_of_memory(arena);
    }
    ASAN_UNPOISON_MEMORY_REGION(cleanup, sizeof *cleanup);
    *cleanup = (Cleanup){arena->cleanups, release, resource};
    arena->cleanups = cleanup;
}

void *arena_grow(Arena *arena, const void *items, int *capacity, size_t size) {
    if (*capacity > INT_MAX / 2) {
        fail_out_of_memory(arena);
    }
    const int larger = *capacity ? 2 * *capacity : size > LARGE_ITEM ? 1 : 2;
    void *moved = arena_array(arena, larger, size);
    if (items) {
        memcpy(moved, items, *capacity * size);
    }
    *capacity = larger;
    return moved;
}
