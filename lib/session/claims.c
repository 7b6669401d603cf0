#include "session/claims.h"

#include "io/file.h"
#include "session/assignments.h"

static void add_claim(Arena *arena, GivenClaims *given, const char *name, const Tensor *numbers, TensorId tensor) {
    PUSH(arena, &given->names, name);
    PUSH(arena, &given->list, (Claim){name, numbers});
    PUSH(arena, &given->tensors, tensor);
}

static void read_claim(Arena *arena, const Model *model, const char *argument, GivenClaims *claims) {
    const char *name = NULL;
    const char *given = split_argument(arena, argument, &name);
    const bool looks_like_name = !strpbrk(given, ".[") && !strchr("+-0123456789", *given);
    if (name && (model_lookup(model, given).count || (looks_like_name && !file_exists(given)))) {
        add_claim(arena, claims, name, NULL, model_find(model, given, "--claim"));
        return;
    }
    const NamedTensors read = values_read(arena, given, NULL);
    if (read.count == 0 || !read.items->tensor || !(name || read.items->name)) {
        fail(arena, "--claim %s gives no gradient; write WRT=TENSOR, WRT=FILE, or a file keyed by --wrt", argument);
    }
    for (int i = 0; i < (name ? 1 : read.count); i++) {
        add_claim(arena, claims, name ? name : read.items[i].name,
                  name ? pick_array(arena, &read, name, given) : read.items[i].tensor, (TensorId){0});
    }
}

GivenClaims read_claims(Arena *arena, const Model *model, const Strings *arguments) {
    GivenClaims given = {0};
    for (int i = 0; i < arguments->count; i++) {
        read_claim(arena, model, arguments->items[i], &given);
    }
    return given;
}

void import_claims(const Session *session, GivenClaims *given) {
    for (int i = 0; i < given->list.count; i++) {
        const TensorId tensor = given->tensors.items[i];
        given->list.items[i].tensor = tensor.scope ? importer_value(session->importer, tensor) : NULL;
    }
}

static DType coarser(DType so_far, DType type) {
    return type_in(type, TRAINABLE) && type_epsilon(type) > type_epsilon(so_far) ? type : so_far;
}

/* A claim is taken to be only as precise as the narrowest type that the model computes in, or that the claim is stored
 * in. The session's own graph is in float64, so the model is built once more in its stored types. */
static DType claimed_precision(const Session *session, const GivenClaims *given, const ChosenTensors *sources) {
    Arena *scratch = arena_child(session->arena);
    Graph *as_stored = graph_new(scratch, session->model->catalog);
    Importer *importer =
        importer_new(session->model, as_stored,
                     &(ImportOptions){.is_computed = true, .is_quiet = true, .allows_random_weights = true});
    for (int i = 0; i < session->outputs.count + sources->count; i++) {
        importer_try(importer,
                     (i < sources->count ? sources->items[i] : session->outputs.items[i - sources->count]).tensor);
    }
    DType precision = TYPE_FLOAT64;
    for (int id = 0; id < as_stored->nodes.count; id++) {
        const Node *n = as_stored->nodes.items[id];
        precision = n->y_count > 0 && !str_equal(n->op->name, "Const") ? coarser(precision, n->y[0]->type) : precision;
    }
    for (int i = 0; i < given->list.count; i++) {
        precision = given->list.items[i].numbers ? coarser(precision, given->list.items[i].numbers->type) : precision;
    }
    arena_free(scratch);
    return precision;
}

/* Lists the sources, float inputs and float variables that the outputs read, each once. */
static Values parameters_of(const Session *session, const ChosenTensors *sources) {
    const ImportedTensors imported = session->importer->tensors;
    Values candidates = values_of(session->arena, sources);
    for (const ImportedTensor *item = imported.items; item < imported.items + imported.count; item++) {
        const bool is_parameter =
            model_variable(session->model, item->tensor) || item->value->node->op->flags & OP_IS_INPUT;
        if (is_parameter && type_in(item->value->type, TRAINABLE)) {
            PUSH(session->arena, &candidates, item->value);
        }
    }
    const bool *is_read = session_reads(session, candidates);
    bool *is_listed = NEW_ARRAY(session->arena, bool, session->graph->value_count);
    Values parameters = {0};
    for (int i = 0; i < candidates.count; i++) {
        if (is_read[i] && !is_listed[candidates.items[i]->id]) {
            is_listed[candidates.items[i]->id] = true;
            PUSH(session->arena, &parameters, candidates.items[i]);
        }
    }
    return parameters;
}

const Claims *claims_for(const Session *session, const GivenClaims *given, const ChosenTensors *sources) {
    if (given->list.count == 0) {
        return NULL;
    }
    if (sources->count != given->list.count) {
        fail(session->arena, "--claim: each claim must name one tensor of its own");
    }
    return CLONE(
        session->arena, Claims,
        (&(Claims){given->list.items, claimed_precision(session, given, sources), parameters_of(session, sources)}));
}
