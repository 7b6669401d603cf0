#include "check/nonzero.h"

#include "autodiff/walk.h"
#include "check/directions.h"
#include "check/path.h"
#include "ops/families.h"

#include <math.h>

/* Sets to zero what is no more than noise. */
static void remove_noise(Reals reals, Reals noise) {
    for (int64_t i = 0; i < reals.count; i++) {
        reals.at[i] = fabs(reals.at[i]) > NOISE_MARGIN * noise.at[i] ? reals.at[i] : 0;
    }
}

bool stands_above_noise(Evaluation *e, int source, const Tensor *slopes) {
    if (largest_size(reals_of(e->arena, slopes)) == 0) {
        return false;
    }
    const Reals signal = reals_of(e->arena, tensor_copy(e->arena, slopes));
    remove_noise(signal, reals_of(e->arena, gradient_noise(e)[source].elements));
    return largest_size(signal) > 0;
}

static bool broadcasts(const Node *n) {
    return n->op->infer == infer_broadcast || str_equal(n->op->name, "BroadcastTo");
}

/* Whether each element of the output follows from one element of an input. */
static bool keeps_elements_apart(const Node *n) {
    static const char *const OPS[] = {"Identity",  "Reshape", "ExpandDims", "Squeeze",
                                      "Transpose", "Cast",    "EnsureShape"};
    bool keeps = broadcasts(n) || is_transparent(n);
    for (int i = 0; i < LENGTH(OPS); i++) {
        keeps |= str_equal(n->op->name, OPS[i]);
    }
    return keeps;
}

static bool may_be_stretched(const Shape *operand, const Shape *result) {
    bool is_stretched = operand->rank == UNKNOWN || result->rank == UNKNOWN;
    for (int back = 1; back <= result->rank && !is_stretched; back++) {
        is_stretched = size_from_end(operand, back) == 1 && size_from_end(result, back) != 1;
    }
    return is_stretched;
}

/* The outputs of the ops that first broadcast a source, or what follows from it element by element. */
static Values first_broadcasts(Arena *arena, const Tape *tape, int source) {
    const Path path = path_of(arena, tape);
    bool *follows = NEW_ARRAY(arena, bool, path.value_count);
    Values copies = {0};
    follows[tape->sources.items[source]->id] = true;
    for (int at = 0; at < path.nodes.count; at++) {
        const Node *n = path.nodes.items[at];
        bool reads = false;
        bool stretches = false;
        for (int i = 0; i < n->x_count && keeps_elements_apart(n) && !is_transparent(n); i++) {
            reads |= follows[n->x[i]->id];
            stretches |= follows[n->x[i]->id] && broadcasts(n) && may_be_stretched(n->x[i]->shape, n->y[0]->shape);
        }
        if (stretches) {
            PUSH(tape->graph->arena, &copies, n->y[0]);
        }
        for (int i = 0; i < n->y_count; i++) {
            follows[n->y[i]->id] |= is_transparent(n) ? follows[n->y[i]->inner->id] : reads && !stretches;
        }
    }
    return copies;
}

/* Random signs on the copies' gradients keep their sum from cancelling, and leave a zero a zero. */
bool reaches_copies(const Evaluation *e, int source) {
    Arena *scratch = arena_child(e->arena);
    const Tape *whole = &e->pullback->tape;
    const Values copies = first_broadcasts(scratch, whole, source);
    bool reaches = false;
    if (copies.count > 0) {
        const Pullback before = pullback_new(
            &(Tape){whole->graph, copies, value_span(&whole->sources.items[source], 1), .options = whole->options});
        const Values gradients = value_span(pullback_to(e->pullback, copies), copies.count);
        const Tensor **arriving = evaluator_compute(&e->backward, scratch, gradients);
        const Noise *noise = measure_noise(&e->backward, scratch, gradients, arriving, arithmetic_of(TYPE_FLOAT64));
        for (int i = 0; i < copies.count; i++) {
            const Reals gradient = reals_of(scratch, arriving[i]);
            const Reals signs =
                reals_of(scratch, random_weights(scratch, arriving[i], random_stream(scratch, FOR_BALANCE, source, i)));
            remove_noise(gradient, reals_of(scratch, noise[i].elements));
            for (int64_t at = 0; at < gradient.count; at++) {
                gradient.at[at] *= signs.at[at];
            }
        }
        const Evaluator signed_copies =
            evaluator_with(&e->forward, scratch, value_span(before.upstream, copies.count), arriving);
        reaches =
            largest_size(reals_of(scratch, evaluator_compute_one(&signed_copies, scratch, *before.gradients))) > 0;
    }
    arena_free(scratch);
    return reaches;
}
