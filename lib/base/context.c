/* Default settings, and failures, which `fail` carries to the innermost `attempt` by longjmp. */
#include "base/context.h"

#include "base/arena.h"
#include "base/system.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

Context context_default(void) {
    const int64_t memory = system_memory();
    /* Arenas get a limit because Linux overcommits memory and then kills the process, and because a small file can
     * describe a graph of any size. */
    return (Context){.settings = {.threads = system_cores(),
                                  .memory_limit = memory,
                                  .max_iterations = DEFAULT_MAX_ITERATIONS,
                                  .arena_limit = memory - memory / 16}};
}

bool attempt(Context *context, void (*work)(void *argument), void *argument) {
    jmp_buf trap;
    jmp_buf *const outer_trap = context->trap;
    const Origin *const outer_origin = context->origin;
    volatile bool finished = false;
    context->trap = &trap;
    if (setjmp(trap) == 0) {
        work(argument);
        finished = true;
    }
    context->trap = outer_trap;
    context->origin = outer_origin;
    return finished;
}

bool attempt_optional(Context *context, void (*work)(void *argument), void *argument) {
    const bool finished = attempt(context, work, argument);
    if (!finished && context->failure != FAILURE_OF_WORK && context->failure != FAILURE_MEMORY_LIMIT) {
        pass_failure_on(context);
    }
    return finished;
}

static void compose(char message[MAX_MESSAGE], const Origin *origin, const char *format, va_list arguments) {
    int used = 0;
    if (origin) {
        used = snprintf(message, MAX_MESSAGE,
                        "%snode '%.500s' (%.100s): ", origin->pass == PASS_BACKWARD ? "the gradient of " : "",
                        origin->name, origin->type);
    }
    vsnprintf(message + used, MAX_MESSAGE - used, format, arguments);
}

static void record_failure(Context *context, Failure failure, const char *format, va_list arguments) {
    char message[MAX_MESSAGE]; /* an argument may be the previous message */
    compose(message, context->origin, format, arguments);
    memcpy(context->message, message, strlen(message) + 1);
    context->failure = failure;
}

void fail(const Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    record_failure(arena_context(arena), FAILURE_OF_WORK, format, arguments);
    va_end(arguments);
    pass_failure_on(arena_context(arena));
}

void fail_as(const Arena *arena, Failure failure, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    record_failure(arena_context(arena), failure, format, arguments);
    va_end(arguments);
    pass_failure_on(arena_context(arena));
}

void fail_out_of_memory(const Arena *arena) {
    fail_as(arena, FAILURE_NO_MEMORY, "out of memory");
}

void pass_failure_on(const Context *context) {
    longjmp(*context->trap, 1);
}

void warn(const Arena *arena, const char *format, ...) {
    Context *context = arena_context(arena);
    char message[MAX_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    compose(message, context->origin, format, arguments);
    va_end(arguments);
    if (context->on_warning) {
        context->on_warning(message);
    } else if (!strstr(context->warnings, message)) {
        const size_t used = strlen(context->warnings);
        snprintf(context->warnings + used, MAX_MESSAGE - used, "%.*s\n", MAX_MESSAGE - 2, message);
    }
}

const Origin *set_origin(const Arena *arena, const Origin *origin) {
    Context *context = arena_context(arena);
    const Origin *previous = context->origin;
    context->origin = origin;
    return previous;
}
