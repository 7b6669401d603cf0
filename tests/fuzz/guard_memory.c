/* An arena's arrays lie side by side, where the address sanitizer would see no overrun. Here each gets a margin. */
#include "tests/fuzz/guards.h"

#include <stdlib.h>

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size)
#endif

enum { MARGIN = 32, MOST_HELD = 1 << 30 };

void *original_array(Arena *arena, size_t count, size_t size) ORIGINAL_OF(arena_array);
void *guarded_array(Arena *arena, size_t count, size_t size) WRAPPER_OF(arena_array);
void *guarded_copy(Arena *arena, const void *data, size_t size) WRAPPER_OF(arena_copy);
void *counted_allocate(size_t size) WRAPPER_OF(system_allocate);
void counted_release(void *memory, size_t size) WRAPPER_OF(system_release);

int64_t small_memory(void) WRAPPER_OF(system_memory);

static int64_t held;

/* The machine is made to look small, so that work which only its memory bounds stays quick. */
int64_t small_memory(void) {
    return MACHINE_MEMORY / 8;
}

int64_t held_bytes(void) {
    return held;
}

void *counted_allocate(size_t size) {
    if (size > (size_t)(MOST_HELD - held)) {
        report_fault("%zu bytes are asked for beside %lld, far past the memory limit", size, (long long)held);
    }
    held += (int64_t)size;
    return calloc(1, size ? size : 1);
}

void counted_release(void *memory, size_t size) {
    held -= (int64_t)size;
    free(memory);
}

void *guarded_array(Arena *arena, size_t count, size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > MOST_HELD) {
        report_fault("%zu items of %zu bytes are asked for, far past the memory limit", count, size);
    }
    char *memory = original_array(arena, bytes + MARGIN, 1);
    ASAN_POISON_MEMORY_REGION(memory + bytes, MARGIN);
    return memory;
}

void *guarded_copy(Arena *arena, const void *data, size_t size) {
    void *copy = guarded_array(arena, 1, size);
    return size ? memcpy(copy, data, size) : copy;
}
