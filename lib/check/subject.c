#include "check/subject.h"

#include "base/text.h"
#include "check/claims.h"
#include "check/directions.h"
#include "check/nonzero.h"
#include "check/numerics.h"
#include "check/verdicts.h"
#include "check/weights.h"
#include "io/values.h"

#include <math.h>

/* What is known of the gradient by one source. */
typedef struct Tally {
    Finding finding;               /* No other point can lift this finding. */
    Finding doubts[MOST_SETTINGS]; /* Both arrays are indexed by the setting of the flags. */
    Verdict best[MOST_SETTINGS];
    bool is_nonzero;
} Tally;

struct Subject {
    Arena *arena;
    const Checker *checker;
    int order;
    Pullback pullback;
    CustomRules *rules;
    Tally *tallies;   /* Each source has an entry in both arrays. */
    Subject **higher; /* It is NULL at the last order. */
};

/* Each further order differentiates one gradient of the order before. */
static Subject *subject_of_order(Arena *arena, const Checker *checker, const Tape *tape, int order) {
    Subject *s = CLONE(arena, Subject, (&(Subject){arena, checker, order, pullback_new(tape)}));
    s->rules = custom_rules_of(arena, &s->pullback);
    s->tallies = NEW_ARRAY(arena, Tally, tape->sources.count);
    s->higher = order < checker->order ? NEW_ARRAY(arena, Subject *, tape->sources.count) : NULL;
    for (int i = 0; s->higher && i < tape->sources.count; i++) {
        Tape next = *tape;
        next.targets = value_span(&s->pullback.gradients[i], 1);
        next.sources = value_span(&tape->sources.items[i], 1);
        s->higher[i] = subject_of_order(arena, checker, &next, order + 1);
    }
    return s;
}

Subject *subject_new(Arena *arena, const Checker *checker) {
    return subject_of_order(arena, checker, &checker->tape, 1);
}

const Pullback *subject_pullback(const Subject *s) {
    return &s->pullback;
}

CustomRules *subject_rules(const Subject *s) {
    return s->rules;
}

static int source_count(const Subject *s) {
    return s->pullback.tape.sources.count;
}

static const Claims *claims_of(const Subject *s) {
    return s->order == 1 ? s->checker->claims : NULL;
}

static const char *title_of(const Subject *s) {
    return claims_of(s)    ? "the claim"
           : s->order == 1 ? "the gradient"
                           : formatted(s->arena, "the derivative of order %d", s->order);
}

static bool has_failed(const Subject *s, int source) {
    return s->tallies[source].finding.status == STATUS_FAIL;
}

bool has_open_sources(const Subject *s) {
    bool has = false;
    for (int i = 0; i < source_count(s); i++) {
        has |= !has_failed(s, i);
    }
    return has;
}

static Finding at_point(const Subject *s, const SamplePoint *point, Finding finding) {
    finding.drawn = point->description ? formatted(s->arena, "%s", point->description) : NULL;
    return finding;
}

/* The first of the worst findings stays. */
static void record(Subject *s, int source, const SamplePoint *point, Finding finding) {
    if (finding.status > s->tallies[source].finding.status) {
        s->tallies[source].finding = at_point(s, point, finding);
    }
}

static void record_for_all(Subject *s, const SamplePoint *point, Finding finding) {
    for (int i = 0; i < source_count(s); i++) {
        record(s, i, point, finding);
    }
}

static void record_doubt(Subject *s, int source, const SamplePoint *point, const char *reason) {
    Finding *doubt = &s->tallies[source].doubts[point->setting];
    *doubt = doubt->status ? *doubt : at_point(s, point, (Finding){STATUS_UNDECIDED, reason});
}

void note_unchecked(Subject *s, const SamplePoint *point, const char *reason) {
    for (int i = 0; i < source_count(s); i++) {
        record_doubt(s, i, point, reason);
    }
}

static void record_verdict(Subject *s, const Evaluation *e, int source, const SamplePoint *point, SourceVerdict v) {
    static const char ROUGH[] =
        "differences can neither confirm nor refute it: the function is rough, or large beside its slope";
    Verdict *best = &s->tallies[source].best[point->setting];
    if (v.answer.verdict == DIFFERS) {
        record(s, source, point,
               (Finding){STATUS_FAIL, formatted(s->arena, "%s differs from finite differences", title_of(s)),
                         v.culprit && v.culprit->origin ? v.culprit->origin->name : NULL,
                         index_text(s->arena, &e->sources[source]->shape, v.answer.element), true, v.answer.expected,
                         v.answer.got});
    } else if (v.doubts_rule) {
        record(s, source, point,
               (Finding){STATUS_UNDECIDED, formatted(s->arena, "a custom rule changes it, and %s", ROUGH)});
    } else if (v.answer.verdict == UNCLEAR) {
        record_doubt(s, source, point, ROUGH);
    } else if (*best != AGREES) {
        *best = v.answer.verdict;
    }
}

static Finding unsound_finding(const Subject *s, const Evaluator *evaluator, Value value, int64_t element,
                               const char *what) {
    const Beginning beginning = trace_unsound(evaluator, s->arena, value, element, ONLY_NANS);
    return (Finding){STATUS_FAIL, formatted(s->arena, "%s is not finite: %s", what, beginning.story), beginning.node,
                     beginning.index};
}

static bool needs_finite(const Subject *s) {
    return s->checker->requirements & (NEEDS_FINITE | NEEDS_NUMERIC);
}

/* An infinite output may be meant, as a masked logit is. */
static void check_outputs(Subject *s, const Evaluation *e, const SamplePoint *point) {
    const Values *targets = &s->pullback.tape.targets;
    for (int t = 0; t < targets->count && needs_finite(s) && s->order == 1; t++) {
        const int64_t element = first_unsound(e->outputs[t], ONLY_NANS);
        if (element != NO_ELEMENT) {
            record_for_all(s, point, unsound_finding(s, &e->forward, targets->items[t], element, "an output"));
            return;
        }
    }
}

static bool has_empty_outputs(const Evaluation *e) {
    bool are_empty = true;
    for (int t = 0; t < e->pullback->tape.targets.count; t++) {
        are_empty &= tensor_count(e->outputs[t]) == 0;
    }
    return are_empty;
}

static const Want *check_finite(Subject *s, const Evaluation *e, const SamplePoint *point) {
    Want *wants = NEW_ARRAY(e->arena, Want, source_count(s));
    for (int i = 0; i < source_count(s); i++) {
        const int64_t element = has_failed(s, i) ? NO_ELEMENT : first_unsound(e->gradients[i], INFINITIES_TOO);
        if (element != NO_ELEMENT && needs_finite(s) && !claims_of(s)) {
            record(s, i, point, unsound_finding(s, &e->backward, s->pullback.gradients[i], element, title_of(s)));
        }
        const bool is_asked = s->checker->requirements & NEEDS_NUMERIC && element == NO_ELEMENT && !has_failed(s, i);
        const bool is_known = is_confirmed(s->tallies[i].best[point->setting]) && !claims_of(s);
        wants[i] = !is_asked ? WANTS_NOTHING : is_known ? WANTS_FAULTS : WANTS_VERDICT;
    }
    return wants;
}

static void check_own(Subject *s, Evaluation *e, const SamplePoint *point, const Want *wants,
                      const SourceVerdict *verdicts) {
    for (int i = 0; i < source_count(s); i++) {
        if (wants[i]) {
            record_verdict(s, e, i, point, verdicts[i]);
        }
        Tally *tally = &s->tallies[i];
        if (s->order > 1 || !(s->checker->requirements & NEEDS_NONZERO) || tally->is_nonzero || has_failed(s, i)) {
            continue;
        }
        /* A gradient that differences have confirmed is no noise, which spares measuring that. */
        const bool is_seen =
            verdicts[i].answer.verdict == AGREES && largest_size(reals_of(e->arena, e->gradients[i])) > 0;
        tally->is_nonzero = is_seen || stands_above_noise(e, i, e->gradients[i]) || reaches_copies(e, i);
    }
}

static const Tensor *claimed_numbers(const Evaluation *e, const Claim *claim, int source) {
    const Tensor *given = claim->tensor ? evaluator_compute_one(&e->forward, e->arena, claim->tensor) : claim->numbers;
    const Recipient recipient = {claim->name, e->sources[source]->type, e->sources[source]->shape};
    return tensor_copy(e->arena, value_fitted(e->arena, given, &recipient)); /* A file's numbers may be unaligned. */
}

static Finding constant_sum_finding(const Subject *s) {
    const Node *softmax = softmax_behind(*s->pullback.tape.targets.items);
    const char *cause = softmax && softmax->origin
                            ? formatted(s->arena, ", as node '%s' is a whole softmax", softmax->origin->name)
                            : "";
    return (Finding){STATUS_UNDECIDED,
                     formatted(s->arena,
                               "the sum of the outputs is constant%s, so a claim about it tests nothing; pick an "
                               "element with --of, or give --grad-ys",
                               cause)};
}

static void check_claims(Subject *s, Evaluation *e, const SamplePoint *point, const SourceVerdict *own) {
    const Claims *claims = claims_of(s);
    ClaimTrial trial = {e, claims->precision};
    const bool is_numeric = s->checker->requirements & NEEDS_NUMERIC;
    const bool is_vacuous = is_numeric && is_sum_constant(e, claims->parameters);
    for (int i = 0; i < source_count(s); i++) {
        const Tensor *claim = claimed_numbers(e, &claims->each[i], i);
        const int64_t element = first_unsound(claim, INFINITIES_TOO);
        if (element != NO_ELEMENT) {
            record(
                s, i, point,
                (Finding){STATUS_FAIL, "the claim is not finite", NULL, index_text(s->arena, &claim->shape, element)});
        } else if (is_vacuous) {
            record(s, i, point, constant_sum_finding(s));
        } else if (is_numeric && !has_failed(s, i)) {
            const Answer answer = compare_claim(&trial, i, claim, is_confirmed(own[i].answer.verdict));
            record_verdict(s, e, i, point, (SourceVerdict){answer});
        }
        s->tallies[i].is_nonzero |= s->checker->requirements & NEEDS_NONZERO && stands_above_noise(e, i, claim);
    }
}

static bool weigh_and_derive(const Subject *s, Evaluation *e) {
    const Value *stated = s->order == 1 ? s->checker->upstream : NULL;
    if (!stated) {
        return evaluate_under_random_weights(e);
    }
    const Tensor **weights =
        evaluator_try(&e->forward, e->arena, value_span(stated, s->pullback.tape.targets.count), NULL);
    return weights && evaluate_backward(e, weights);
}

Evaluation *check_at_point(Arena *arena, Subject *s, const SamplePoint *point, int index) {
    Evaluation *e = evaluate_forward(arena, &s->pullback, &point->evaluator, s->checker->tolerance, index);
    if (!e || !weigh_and_derive(s, e)) {
        return NULL;
    }
    if (point->description && has_empty_outputs(e)) {
        note_unchecked(s, point, "the outputs are empty on the inputs that were drawn; --feed gives others");
        return e;
    }
    Context *context = arena_context(arena);
    void (*const on_warning)(const char *) = context->on_warning;
    context->on_warning = NULL; /* Warnings would be about points that the user never chose. */
    check_outputs(s, e, point);
    const Want *wants = check_finite(s, e, point);
    const SourceVerdict *verdicts = reach_verdicts(e, s->rules, wants);
    if (claims_of(s)) {
        check_claims(s, e, point, verdicts);
    } else {
        check_own(s, e, point, wants, verdicts);
    }
    context->on_warning = on_warning;
    SamplePoint weighted = *point;
    weighted.evaluator = e->backward;
    for (int i = 0; s->higher && i < source_count(s); i++) {
        Arena *scratch = arena_child(arena);
        const bool is_skipped = has_failed(s, i) || !has_open_sources(s->higher[i]);
        const bool has_run = is_skipped || check_at_point(scratch, s->higher[i], &weighted, index);
        arena_free(scratch);
        if (!has_run) {
            return NULL;
        }
    }
    return e;
}

bool search_at_point(Arena *arena, Subject *s, const SamplePoint *point, int index, int turn) {
    Evaluation *e = evaluate_forward(arena, &s->pullback, &point->evaluator, s->checker->tolerance, index);
    if (!e || !(s->checker->upstream ? weigh_and_derive(s, e) : evaluate_backward(e, searching_weights(e, turn)))) {
        return false;
    }
    Review *review = review_begin(s->rules, e, point->description != NULL);
    for (int i = 0; i < source_count(s); i++) {
        const Answer answer = has_failed(s, i) ? (Answer){UNCLEAR} : review_source(review, i);
        if (answer.verdict == DIFFERS) {
            record_verdict(s, e, i, point, (SourceVerdict){answer, review_culprit(review, i)});
        }
    }
    return review_was_laborious(review);
}

Finding subject_finding(const Subject *s, int source) {
    const Tally *tally = &s->tallies[source];
    Finding finding = tally->finding;
    if (finding.status != STATUS_FAIL && s->order == 1 && s->checker->requirements & NEEDS_NONZERO &&
        !tally->is_nonzero) {
        return (Finding){STATUS_FAIL, "the gradient is zero, or no more than rounding noise"};
    }
    for (int setting = 0; setting < MOST_SETTINGS && !finding.status; setting++) {
        finding = is_confirmed(tally->best[setting]) ? finding : tally->doubts[setting];
    }
    const Finding higher = s->higher ? subject_finding(s->higher[source], 0) : finding;
    return higher.status > finding.status ? higher : finding;
}
