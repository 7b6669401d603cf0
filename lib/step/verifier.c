#include "step/verifier.h"

typedef struct VerifierCall {
    void (*check)(Verifier *v);
    Verifier *verifier;
} VerifierCall;

static void run_check(void *argument) {
    const VerifierCall *call = argument;
    set_origin(call->verifier->scratch, NULL); /* The path says where the fault is. The attempt restores the origin. */
    call->check(call->verifier);
}

void verifier_run(Arena *arena, void (*check)(Verifier *v), const void *subject, const char *what, const char *after) {
    Context *context = arena_context(arena);
    Arena *scratch = arena_child(arena);
    Verifier *v = CLONE(scratch, Verifier, (&(Verifier){scratch, subject}));
    if (attempt_optional(context, run_check, &(VerifierCall){check, v})) {
        arena_free(scratch);
        return;
    }
    if (lacked_memory(context)) {
        pass_failure_on(context);
    }
    Text path = {.arena = scratch};
    for (int i = 0; i < v->places.count; i++) {
        const VerifierPlace place = v->places.items[i];
        text_print(&path, "%s %d", place.noun, place.number);
        if (place.detail) {
            text_print(&path, " (%s)", place.detail);
        }
        text_print(&path, ": ");
    }
    fail_as(arena, FAILURE_INTERNAL, "internal error: invalid %s after %s: %s%s", what, after, text_string(&path),
            context->message);
}
