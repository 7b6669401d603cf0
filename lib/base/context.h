/* Settings, failures and warnings.
 *
 * `fail` does not return: it abandons the innermost `attempt`, which returns false and leaves the message in the
 * context. Nothing leaks, because every resource belongs to an arena that outlives the attempt. */
#ifndef GTAPE_BASE_CONTEXT_H
#define GTAPE_BASE_CONTEXT_H

#include "base/limits.h"
#include "base/macros.h"
#include "base/pages.h"

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct Arena Arena;

typedef enum { PASS_FORWARD, PASS_BACKWARD } Pass;

/* The user's node that a piece of work is done for. */
typedef struct Origin {
    const char *name;
    const char *type;
    Pass pass;
} Origin;

typedef struct Settings {
    int threads;
    int64_t memory_limit;   /* The tensors of a run may take this many bytes. */
    bool is_limit_given;    /* The user set that limit, and not the machine. */
    int64_t max_iterations; /* One loop may run this many times. */
    uint64_t seed;
    bool allows_tf32;    /* A GPU may round the float32 factors of products to TF32. */
    int64_t arena_limit; /* All arenas together may hold this many bytes. */
    bool verifies; /* Graphs and plans are verified after every transformation. This is slow, and is meant for tests. */
} Settings;

typedef enum {
    FAILURE_OF_WORK,      /* The work itself is unsound, or cannot be done. */
    FAILURE_MEMORY_LIMIT, /* The work needs more than `memory_limit`, or than its device has. */
    FAILURE_NO_MEMORY,    /* The system refused an allocation. */
    FAILURE_OF_DEVICE,    /* The device broke down. */
    FAILURE_INTERNAL,     /* A verifier found a fault in gtape itself. */
} Failure;

/* One thread uses a context at a time. */
typedef struct Context {
    Settings settings;
    int64_t arena_bytes;
    Paging paging;
    struct Watch *watch; /* It notices changes to mapped files. Without one, files are copied instead. */
    void (*on_warning)(const char *message);
    const Origin *origin; /* Messages name this node, unless it is NULL. */
    uint64_t iteration;   /* Each iteration of the running loops has its own number, which seeds random ops. */
    jmp_buf *trap;
    Failure failure; /* This is the kind of the last failure, which `message` describes. */
    char message[MAX_MESSAGE];
    char warnings[MAX_MESSAGE]; /* If `on_warning` is NULL, warnings gather here, each once, as far as there is room. */
} Context;

/* Returns a context with all the cores and memory that this process may use. */
Context context_default(void);

/* Runs `work`, and returns false if it fails. */
bool attempt(Context *context, void (*work)(void *argument), void *argument);

/* Does the same for a caller that can go on without the work. A refused allocation, a broken device or a fault in gtape
 * says nothing of the work and must not change an answer, so it abandons the enclosing attempt too. */
bool attempt_optional(Context *context, void (*work)(void *argument), void *argument);

_Noreturn void fail(const Arena *arena, const char *format, ...) PRINTF_LIKE(2);
_Noreturn void fail_as(const Arena *arena, Failure failure, const char *format, ...) PRINTF_LIKE(3);
_Noreturn void fail_out_of_memory(const Arena *arena);

/* Abandons the innermost attempt with the last failure as it stands. */
_Noreturn void pass_failure_on(const Context *context);

static inline bool lacked_memory(const Context *context) {
    return context->failure == FAILURE_MEMORY_LIMIT || context->failure == FAILURE_NO_MEMORY;
}

void warn(const Arena *arena, const char *format, ...) PRINTF_LIKE(2);

/* Makes messages name `origin`, and returns the one that they named before. */
const Origin *set_origin(const Arena *arena, const Origin *origin);

#endif
