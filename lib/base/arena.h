/* An arena owns memory, child arenas and deferred clean-ups, and releases them all at once. */
#ifndef GTAPE_BASE_ARENA_H
#define GTAPE_BASE_ARENA_H

#include "base/context.h"

/* NULL when there is no memory. Every other function here fails instead. */
Arena *arena_root(Context *context);
Arena *arena_child(Arena *parent);
void arena_free(Arena *arena);

Context *arena_context(const Arena *arena);

/* Zeroed. An array of bytes is aligned for any type, and anything else for a type of its size. */
void *arena_array(Arena *arena, size_t count, size_t size);
void *arena_copy(Arena *arena, const void *data, size_t size);

/* Whether the arena itself, not a child, gave out this address. */
bool arena_holds(const Arena *arena, const void *memory);

/* Says that an array is of no more use. A large one is released at once. */
void arena_discard(Arena *arena, const void *memory, size_t size);

/* Calls `release` when the arena is freed, latest first, or at once if that cannot be arranged. */
void arena_defer(Arena *arena, void (*release)(void *resource), void *resource);

#define NEW_ARRAY(arena, Type, count) ((Type *)arena_array(arena, count, sizeof(Type)))
#define NEW(arena, Type) NEW_ARRAY(arena, Type, 1)
#define CLONE_ARRAY(arena, Type, items, count) ((Type *)arena_copy(arena, items, (size_t)(count) * sizeof(Type)))
#define CLONE(arena, Type, item) CLONE_ARRAY(arena, Type, item, 1)

/* A growable array, empty when zeroed. Growing moves its items. */
#define VECTOR(Type)  \
    struct {          \
        Type *items;  \
        int count;    \
        int capacity; \
    }

#define PUSH(arena, vector, ...)                                                                                   \
    do {                                                                                                           \
        const __typeof__(*(vector)->items) pushed = __VA_ARGS__;                                                   \
        if ((vector)->count == (vector)->capacity) {                                                               \
            (vector)->items = arena_grow(arena, (vector)->items, &(vector)->capacity, sizeof(__typeof__(pushed))); \
        }                                                                                                          \
        (vector)->items[(vector)->count++] = pushed;                                                               \
    } while (0)

/* For a vector that can get long, and that nothing else points into: it discards the arrays that it outgrows. */
#define PUSH_DISCARDING(arena, vector, ...)                                          \
    do {                                                                             \
        const void *const earlier = (vector)->items;                                 \
        const size_t bytes = (vector)->count * sizeof(__typeof__(*(vector)->items)); \
        PUSH(arena, vector, __VA_ARGS__);                                            \
        if (earlier != (vector)->items) {                                            \
            arena_discard(arena, earlier, bytes);                                    \
        }                                                                            \
    } while (0)

void *arena_grow(Arena *arena, const void *items, int *capacity, size_t size);

#endif
