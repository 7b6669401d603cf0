#include "cmd/gtape/observer.h"

#include "cmd/gtape/progress.h"

typedef struct ObserverState {
    const Invocation *call;
    Progress *progress; /* It is valid only while the session computes. */
} ObserverState;

static void on_note(void *context, const char *message) {
    note("%s", message);
}

static void on_computing(void *context, Arena *meanwhile) {
    ObserverState *state = context;
    state->progress = progress_start(meanwhile);
}

static void on_progress(void *context, const char *unit, int64_t number, int64_t total) {
    const ObserverState *state = context;
    progress_set(state->progress, unit, number, total);
}

/* Under --check-numerics such a failure is an answer, so a script can tell it from an error. */
static void on_not_finite(void *context) {
    const ObserverState *state = context;
    state->call->outcome->on_failure = EXIT_DIFFERENT;
}

Observer observer_for(const Invocation *call) {
    return (Observer){.context = CLONE(call->arena, ObserverState, &(ObserverState){call}),
                      .note = on_note,
                      .computing = on_computing,
                      .progress = on_progress,
                      .not_finite = on_not_finite};
}
