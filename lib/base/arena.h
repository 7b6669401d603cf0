/* An arena owns memory, child arenas and deferred clean-ups, and releases them all at once. */
#ifndef GTAPE_BASE_ARENA_H
#define GTAPE_BASE_ARENA_H

#include "base/context.h"

/* Returns NULL when there is no memory. Every other function here calls `fail` instead. */
Arena *arena_root(Context *context);
Arena *arena_child(Arena *parent);
void arena_free(Arena *arena);

Context *arena_context(const Arena *arena);

/* Returns zeroed memory. An array of bytes is aligned for any type, and any other array for a type of its item's
 * size. */
void *arena_array(Arena *arena, size_t count, size_t size);
void *arena_copy(Arena *arena, const void *data, size_t size);

/* Returns whether this address was allocated from the arena itself, and not from one of its children. */
bool arena_holds(const Arena *arena, const void *memory);

/* Declares that an array will not be used again. A large one is released at once, and a small one with the arena. */
void arena_discard(Arena *arena, const void *memory, size_t size);

/* Calls `release` when the arena is freed, in the reverse order of these calls. If there is no memory to note that, it
 * calls `release` at once and fails. */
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

/* Like PUSH, but discards each array that the vector outgrows. Use it for a long vector that nothing points into. */
#define PUSH_DISCARDING(arena, vector, ...)                                          \
    do {                                                                             \
        const void *const earlier = (vector)->items;                                 \
        const size_t bytes = (vector)->count * sizeof(__typeof__(*(vector)->items)); \
        PUSH(arena, vector, __VA_ARGS__);                                            \
        if (earlier != (vector)->items) {                                            \
            arena_discard(arena, earlier, bytes);                                    \
        }                                                                            \
    } while (0)

/* Returns a copy of the items with twice the capacity, for PUSH. */
void *arena_grow(Arena *arena, const void *items, int *capacity, size_t size);

#endif
