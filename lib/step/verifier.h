/* What the verifiers of graphs and of steps share: a way to run their checks, and to say where one failed. A check
 * reports a broken invariant with `fail`, as does the code that it calls, such as an op's shape rule. */
#ifndef GTAPE_STEP_VERIFIER_H
#define GTAPE_STEP_VERIFIER_H

#include "base/text.h"

typedef struct Verifier {
    Arena *scratch;
    const void *subject;
    /* The path to what is being checked, from the outside in. A message shows it as "node 4 (_Loop): function 1: ". */
    VECTOR(struct VerifierPlace) places;
} Verifier;

typedef struct VerifierPlace {
    const char *noun;
    int number;
    const char *detail; /* This may be NULL. */
} VerifierPlace;

/* Runs `check` on `subject`. If it fails, this fails with "internal error: invalid WHAT after AFTER: PLACE: REASON". */
void verifier_run(Arena *arena, void (*check)(Verifier *v), const void *subject, const char *what, const char *after);

static inline void verifier_enter(Verifier *v, const char *noun, int number, const char *detail) {
    PUSH(v->scratch, &v->places, (VerifierPlace){noun, number, detail});
}

static inline void verifier_leave(Verifier *v) {
    v->places.count--;
}

/* Fails with a formatted reason unless the condition holds. The reason's arguments are evaluated only then. */
#define VERIFY(v, condition, ...) ((condition) ? (void)0 : fail((v)->scratch, __VA_ARGS__))

/* Whether the settings ask for graphs and plans to be verified after every transformation. */
static inline bool verification_is_on(const Arena *arena) {
    return arena_context(arena)->settings.verifies;
}

#endif
