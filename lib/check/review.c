#include "check/review.h"

#include "check/directions.h"
#include "check/numerics.h"
#include "check/weights.h"

/* A wrong rule fails a gradient that it changes by this share, however faint its branch is. */
static const double FAINTEST_CHANGE = 1e-12;

/* Several wrong rules may undo each other, as in loss scaling. They fail a gradient that they change by this share of
 * the tolerance, which is above what float32 constants leave of them. */
static const double FELT_SHARE = 1e-2;

typedef struct Examined {
    bool is_done;
    Verdict verdict;
    const Node *culprit;
} Examined;

struct Review {
    CustomRules *rules;
    Evaluation *whole;
    bool is_extreme;
    bool is_prepared;
    bool was_laborious;
    const Tensor *const *arguments; /* Both are in the order of CustomRules, or NULL if they cannot be computed. */
    const Tensor *const *upstream;
    Examined *examined; /* There is one for each ruled node. */
};

Review *review_begin(CustomRules *rules, Evaluation *e, bool is_extreme) {
    return CLONE(e->arena, Review,
                 (&(Review){rules, e, is_extreme, .examined = NEW_ARRAY(e->arena, Examined, rules->nodes.count)}));
}

static void prepare(void *argument) {
    Review *r = argument;
    CustomRules *rules = r->rules;
    isolate_rules(rules);
    rules->upstream = rules->upstream ? rules->upstream : pullback_to(rules->whole, rules->results);
    r->upstream =
        evaluator_compute(&r->whole->backward, r->whole->arena, value_span(rules->upstream, rules->results.count));
    r->arguments = evaluator_compute(&r->whole->forward, r->whole->arena, rules->arguments);
}

/* DIFFERS if any source does, else UNCLEAR if any is. A source whose slopes are gtape's own needs no differences. */
static Verdict judge_sources(Review *r, Evaluation *e) {
    Verdict verdict = AGREES;
    for (int i = 0; i < e->pullback->tape.sources.count && verdict != DIFFERS; i++) {
        if (!e->builtin_gradients || first_unsound(e->builtin_gradients[i], INFINITIES_TOO) != NO_ELEMENT ||
            furthest_from_builtin(&(Question){e, e->gradients}, i, e->tolerance.relative) != NO_ELEMENT) {
            const Verdict alone = compare_gradient(e, i).verdict;
            verdict = is_confirmed(alone) ? verdict : alone;
            r->was_laborious = true;
        }
    }
    return verdict;
}

/* The gradients that reach the node come first, since a rule that clips them is wrong only for large ones. Random ones
 * then show what those would drown. */
static Verdict judge_alone(Review *r, Arena *arena, const RuledNode *ruled, const Pullback *pullback) {
    const Evaluator own = evaluator_caching(&r->whole->forward, arena);
    Evaluation *e =
        evaluate_alone(arena, &own, r->whole, pullback, r->arguments + ruled->first_argument, r->whole->series);
    if (!e) {
        return UNCLEAR;
    }
    const Tensor *const *reaching = r->upstream + ruled->first_result;
    const Verdict as_it_ran = evaluate_backward(e, reaching) ? judge_sources(r, e) : UNCLEAR;
    if (as_it_ran == DIFFERS) {
        return DIFFERS;
    }
    const Verdict at_random = evaluate_under_random_weights(e) ? judge_sources(r, e) : UNCLEAR;
    return at_random == AGREES ? as_it_ran : at_random;
}

typedef struct Examination {
    Review *review;
    Arena *arena;
    const RuledNode *ruled;
    Examined *examined;
} Examination;

/* In a loop or a branch, the culprit is the rule that makes it wrong when it is the only one in force. */
static void examine(void *argument) {
    const Examination *x = argument;
    const RuledNode *ruled = x->ruled;
    x->examined->verdict = judge_alone(x->review, x->arena, ruled, ruled->pullback);
    const bool looks_inside = x->examined->verdict == DIFFERS && !has_custom_rule(ruled->node);
    const Nodes inside = looks_inside ? ruled_nodes_within(x->arena, ruled->node) : (Nodes){0};
    for (int i = 0; i < inside.count && x->examined->culprit == ruled->node; i++) {
        const Pullback kept = pullback_builtin(&ruled->pullback->tape, inside.items[i]);
        if (inside.items[i]->origin && judge_alone(x->review, x->arena, ruled, &kept) == DIFFERS) {
            x->examined->culprit = inside.items[i];
        }
    }
}

static const Examined *examined_node(Review *r, int index) {
    Context *context = arena_context(r->whole->arena);
    Examined *examined = &r->examined[index];
    const RuledNode *ruled = &r->rules->nodes.items[index];
    if (!r->is_prepared) {
        r->is_prepared = true;
        attempt_optional(context, prepare, r);
    }
    if (examined->is_done) {
        return examined;
    }
    *examined = (Examined){true, UNCLEAR, ruled->node};
    /* A solver need not converge on extreme inputs, and its rule holds only where it does. */
    if (r->arguments && ruled->pullback &&
        !(r->is_extreme && (ruled->iterates || has_extreme_argument(r->rules, ruled, r->arguments)))) {
        Examination examination = {r, arena_child(r->whole->arena), ruled, examined};
        attempt_optional(context, examine, &examination);
        arena_free(examination.arena);
    }
    return examined;
}

/* The first wrong node that varies with the source, or else the verdict on them all. */
static Examined examine_path(Review *r, int source) {
    Arena *scratch = arena_child(r->whole->arena);
    const bool *varies = path_varying(scratch, &r->rules->path, source);
    Examined worst = {true, AGREES};
    for (int i = 0; i < r->rules->nodes.count && worst.verdict != DIFFERS; i++) {
        const Examined *examined = varies[r->rules->nodes.items[i].position] ? examined_node(r, i) : &worst;
        worst = is_confirmed(examined->verdict) ? worst : *examined;
    }
    arena_free(scratch);
    return worst;
}

static int count_wrong(Review *r, int source) {
    const bool *varies = path_varying(r->whole->arena, &r->rules->path, source);
    int count = 0;
    for (int i = 0; i < r->rules->nodes.count; i++) {
        count += varies[r->rules->nodes.items[i].position] && examined_node(r, i)->verdict == DIFFERS;
    }
    return count;
}

Answer review_source(Review *r, int source) {
    Evaluation *e = r->whole;
    const double felt = FELT_SHARE * e->tolerance.relative;
    const double faintest = r->is_extreme ? felt : FAINTEST_CHANGE;
    if (!e->builtin_gradients || first_unsound(e->builtin_gradients[source], INFINITIES_TOO) != NO_ELEMENT) {
        return (Answer){UNCLEAR};
    }
    const bool is_changed = furthest_from_builtin(&(Question){e, e->gradients}, source, faintest) != NO_ELEMENT;
    const Verdict verdict = is_changed ? examine_path(r, source).verdict : AGREES;
    if (verdict == AGREES) {
        return (Answer){AGREES};
    }
    if (verdict != DIFFERS) {
        const bool is_felt = furthest_from_builtin(&(Question){e, e->gradients}, source, felt) != NO_ELEMENT;
        return (Answer){is_felt ? verdict : AGREES};
    }
    const Question measured = {e, e->gradients, gradient_noise(e)};
    int64_t real = furthest_from_builtin(&measured, source, felt);
    if (real == NO_ELEMENT && count_wrong(r, source) == 1) {
        real = furthest_from_builtin(&measured, source, faintest);
    }
    if (real == NO_ELEMENT) {
        return (Answer){AGREES};
    }
    /* gtape's own rules are no yardstick for a function that stops its gradients inside. */
    if (compare_element(&(Question){e, e->builtin_gradients}, source, real).verdict == DIFFERS) {
        return (Answer){UNCLEAR};
    }
    return (Answer){DIFFERS, element_of_real(e->gradients[source], real),
                    reals_of(e->arena, e->builtin_gradients[source]).at[real],
                    reals_of(e->arena, e->gradients[source]).at[real]};
}

const Node *review_culprit(Review *r, int source) {
    const Examined worst = examine_path(r, source);
    return worst.verdict == DIFFERS ? worst.culprit : NULL;
}

bool review_was_laborious(const Review *r) {
    return r->was_laborious;
}
