#include "cmd/gtape/given.h"

#include "cmd/gtape/assignments.h"
#include "ops/formula.h"

/* The tensors that an option may give values for. */
typedef struct Audience {
    const Model *model;
    const Choices *choices;
    const char *role;
    Series series;
} Audience;

static Recipient recipient_at(const Audience *audience, int position, const char *name) {
    Value value = audience->choices->items[position].value;
    return (Recipient){name, value->type, *value->shape, position, audience->series};
}

static Recipient resolve_choice(const Addressee *addressee, const char *name) {
    const Audience *audience = addressee->context;
    Strings keys = {0};
    for (int i = 0; i < audience->choices->count; i++) {
        const Choice *choice = &audience->choices->items[i];
        if (str_equal(choice->key, name)) {
            return recipient_at(audience, i, name);
        }
        PUSH(audience->model->arena, &keys, choice->key);
    }
    const TensorIds meant = model_lookup(audience->model, name);
    for (int i = 0; meant.count == 1 && i < audience->choices->count; i++) {
        const Choice *choice = &audience->choices->items[i];
        if (same_tensor(*meant.items, choice->tensor) && !strchr(choice->key, '[')) {
            return recipient_at(audience, i, name);
        }
    }
    fail(audience->model->arena, "%s: '%s' is not among %s: %s", addressee->option, name, audience->role,
         joined(audience->model->arena, &keys, NAMES_SHOWN));
}

/* For each choice, the value that the option gives it, or NULL. */
static Value *given_values(Job *job, const Strings *arguments, const char *option, Audience audience) {
    const Choices *choices = audience.choices;
    const Addressee addressee = {option, choices->count == 1 ? choices->items[0].key : NULL, resolve_choice, &audience};
    const Assignments given = read_assignments(job->arena, arguments, &addressee);
    Value *values = NEW_ARRAY(job->arena, Value, choices->count);
    for (int i = 0; i < given.count; i++) {
        const int position = given.items[i].recipient.position;
        values[position] =
            broadcast_like(job->graph, job_given(job, given.items[i].value), choices->items[position].value);
    }
    return values;
}

Value *given_upstream(Job *job) {
    return given_values(job, &job->call->options->grad_ys, "--grad-ys",
                        (Audience){job->model, &job->outputs, "the outputs", SERIES_UPSTREAM});
}

Value *given_tangents(Job *job, const Choices *sources, const Strings *arguments, const char *option) {
    return given_values(job, arguments, option, (Audience){job->model, sources, "--wrt", SERIES_TANGENTS});
}
