#include "session/upstream.h"

#include "check/claims.h"
#include "ops/formula.h"
#include "session/assignments.h"
#include "session/outputs.h"

/* The tensors that an option may give values for. */
typedef struct Assignable {
    const Model *model;
    const ChosenTensors *tensors;
    const char *role; /* Messages call the tensors this. */
    Series series;
} Assignable;

static Recipient recipient_at(const Assignable *assignable, int position, const char *name) {
    Value value = assignable->tensors->items[position].value;
    return (Recipient){name, value->type, *value->shape, position, assignable->series};
}

/* A name is one of the keys, or else another name for the same tensor of the model. */
static Recipient resolve_chosen(const NameResolver *resolver, const char *name) {
    const Assignable *assignable = resolver->context;
    const ChosenTensors *tensors = assignable->tensors;
    Arena *arena = assignable->model->arena;
    Strings keys = {0};
    for (int i = 0; i < tensors->count; i++) {
        if (str_equal(tensors->items[i].key, name)) {
            return recipient_at(assignable, i, name);
        }
        PUSH(arena, &keys, tensors->items[i].key);
    }
    const TensorIds meant = model_lookup(assignable->model, name);
    for (int i = 0; meant.count == 1 && i < tensors->count; i++) {
        if (same_tensor(*meant.items, tensors->items[i].tensor) && !strchr(tensors->items[i].key, '[')) {
            return recipient_at(assignable, i, name);
        }
    }
    fail(arena, "%s: '%s' is not among %s: %s", resolver->option, name, assignable->role,
         joined(arena, &keys, NAMES_SHOWN));
}

/* Returns the value that the arguments give each tensor, broadcast to its shape, or NULL where they give none. */
static Value *given_values(Session *session, const Strings *arguments, const char *option, Assignable assignable) {
    const ChosenTensors *tensors = assignable.tensors;
    const NameResolver resolver = {option, tensors->count == 1 ? tensors->items[0].key : NULL, resolve_chosen,
                                   &assignable};
    const Assignments given = read_assignments(session->arena, arguments, &resolver);
    Value *values = NEW_ARRAY(session->arena, Value, tensors->count);
    for (int i = 0; i < given.count; i++) {
        const int position = given.items[i].recipient.position;
        values[position] = broadcast_like(session->graph, session_tensor(session, given.items[i].value),
                                          tensors->items[position].value);
    }
    return values;
}

Value *session_upstream(Session *session) {
    Value *upstream = given_values(session, &session->request->upstream, "--grad-ys",
                                   (Assignable){session->model, &session->outputs, "the outputs", SERIES_UPSTREAM});
    LabelledValues *placeholders = session->goal == GOAL_GRAPH ? &session->upstream : NULL;
    for (int i = 0; i < session->outputs.count; i++) {
        const ChosenTensor *output = &session->outputs.items[i];
        if (!upstream[i] && softmax_behind(output->value)) {
            warn(
                session->arena,
                "'%s' is a whole softmax, whose sum is constant; pick a class with --of '%s[...,0]', or give --grad-ys",
                output->key, output->key);
        }
        upstream[i] = output_upstream(session, output, upstream[i], placeholders);
    }
    return upstream;
}

Value *given_tangents(Session *session, const ChosenTensors *sources, const char *option) {
    return given_values(session, &session->request->tangents, option,
                        (Assignable){session->model, sources, "--wrt", SERIES_TANGENTS});
}
