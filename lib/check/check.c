#include "check/check.h"

#include "base/text.h"
#include "check/culprit.h"
#include "check/numerics.h"
#include "check/round.h"
#include "tape/derivatives.h"

static Finding unsound_finding(Arena *arena, const Round *r, Value value, int64_t element, const char *what) {
    const Beginning beginning = trace_unsound(&r->checker->rig, arena, value, element, ONLY_NANS);
    return (Finding){STATUS_FAIL, formatted(arena, "%s is not finite: %s", what, beginning.story), beginning.node,
                     beginning.index};
}

/* An infinite output may be meant, as a masked logit is. */
static Finding check_outputs(Arena *arena, const Round *r) {
    for (int i = 0; i < r->tape.targets.count; i++) {
        const int64_t element = first_unsound(r->target_values[i], ONLY_NANS);
        if (element != NO_ELEMENT) {
            return unsound_finding(arena, r, r->tape.targets.items[i], element, "an output");
        }
    }
    return (Finding){STATUS_PASS};
}

static Finding finding_of(Arena *arena, const Question *q, Answer answer, const char *what) {
    if (answer.verdict == UNCLEAR) {
        return (Finding){STATUS_PASS, "differences say nothing here: the function is rough, or large beside its slope"};
    }
    if (answer.verdict == AGREES) {
        return (Finding){STATUS_PASS};
    }
    return (Finding){STATUS_FAIL,
                     formatted(arena, "%s differs from finite differences", what),
                     .index = index_text(arena, &q->place->shape, answer.element),
                     true,
                     answer.expected,
                     answer.got};
}

/* The model's own gradient, once it has passed, is a yardstick for every element. */
static Finding check_claim(Arena *arena, const Checker *c, Question q, const Tensor *claim) {
    const int64_t element = first_unsound(claim, INFINITIES_TOO);
    if (element != NO_ELEMENT) {
        return (Finding){STATUS_FAIL, "the claim is not finite", NULL, index_text(arena, &claim->shape, element)};
    }
    if (!(c->requirements & NEEDS_NUMERIC)) {
        return (Finding){STATUS_PASS};
    }
    if (first_unsound(q.slopes, INFINITIES_TOO) == NO_ELEMENT &&
        compare_with_differences(arena, &q).verdict != DIFFERS) {
        return finding_of(arena, &q, compare_claim(arena, &q, claim), "the claim");
    }
    q.gradient = NULL;
    q.slopes = claim;
    return finding_of(arena, &q, compare_with_differences(arena, &q), "the claim");
}

static Finding check_own(Arena *arena, const Round *r, const Question *q, const char *what) {
    const Checker *c = r->checker;
    const int64_t element = first_unsound(q->slopes, INFINITIES_TOO);
    if (element != NO_ELEMENT && c->requirements & (NEEDS_FINITE | NEEDS_NUMERIC)) {
        return unsound_finding(arena, r, q->gradient, element, what);
    }
    if (!(c->requirements & NEEDS_NUMERIC)) {
        return (Finding){STATUS_PASS};
    }
    Finding finding = finding_of(arena, q, compare_with_differences(arena, q), what);
    finding.culprit = finding.status ? find_culprit(arena, c, q->source) : NULL;
    return finding;
}

/* Each further order differentiates the derivative that has just passed. */
static Finding check_higher_orders(Arena *arena, const Round *first, int source, Finding finding) {
    Round round = *first;
    for (int order = 2; order <= first->checker->order && !finding.status; order++, source = 0) {
        Tape tape = round.tape;
        tape.targets = value_span(&round.gradients[source], 1);
        tape.sources = value_span(&round.tape.sources.items[source], 1);
        round = round_begin(arena, first->checker, tape, NULL);
        const Question q = round_question(&round, 0);
        const Finding higher = check_own(arena, &round, &q, formatted(arena, "the derivative of order %d", order));
        finding = higher.reason ? higher : finding;
    }
    return finding;
}

static Finding check_source(Arena *arena, const Round *r, int source) {
    const Checker *c = r->checker;
    Question q = round_question(r, source);
    const Finding finding =
        c->claims ? check_claim(arena, c, q, c->claims[source]) : check_own(arena, r, &q, "the gradient");
    q.slopes = c->claims ? c->claims[source] : q.slopes;
    if (!finding.status && c->requirements & NEEDS_NONZERO && is_rounding_noise(arena, &q, r->target_values)) {
        return (Finding){STATUS_FAIL, "the gradient is zero, or no more than rounding noise"};
    }
    return check_higher_orders(arena, r, source, finding);
}

static Finding unconnected_finding(const Tape *tape, int source) {
    const Node *cut = tape_find_cut(tape, tape->sources.items[source]);
    return (Finding){STATUS_FAIL, cut ? "a node cuts its path to the outputs" : "the outputs do not read it",
                     cut && cut->origin ? cut->origin->name : NULL};
}

/* Where a gradient would not be finite without the zero rule, which TensorFlow lacks; NULL if nowhere. */
static const char *reliance_on_zero_rule(Arena *arena, const Round *r) {
    Graph *g = r->tape.graph;
    g->is_ieee = true;
    const Value *gradients = derive_gradients(&r->tape, r->upstream, 1);
    g->is_ieee = false;
    const Tensor **slopes = rig_compute(&r->checker->rig, arena, value_span(gradients, r->tape.sources.count));
    for (int i = 0; i < r->tape.sources.count; i++) {
        const int64_t element = first_unsound(slopes[i], INFINITIES_TOO);
        if (element != NO_ELEMENT && first_unsound(r->slopes[i], INFINITIES_TOO) == NO_ELEMENT) {
            return trace_unsound(&r->checker->rig, arena, gradients[i], element, ONLY_NANS).story;
        }
    }
    return NULL;
}

Finding *check_gradients(Arena *arena, const Checker *c) {
    Context *context = arena_context(arena);
    const bool *connected = tape_connections(&c->tape);
    const Round round = round_begin(arena, c, c->tape, c->upstream);
    void (*const on_warning)(const char *) = context->on_warning;
    context->on_warning = NULL; /* the round has given them once */
    const Finding of_outputs =
        c->requirements & (NEEDS_FINITE | NEEDS_NUMERIC) ? check_outputs(arena, &round) : (Finding){STATUS_PASS};
    Finding *findings = NEW_ARRAY(arena, Finding, c->tape.sources.count);
    for (int i = 0; i < c->tape.sources.count; i++) {
        findings[i] = !connected[i] && c->requirements & NEEDS_CONNECTED ? unconnected_finding(&c->tape, i)
                      : of_outputs.status                                ? of_outputs
                                                                         : check_source(arena, &round, i);
    }
    const bool may_rely = !c->tape.graph->is_ieee && !c->claims && !of_outputs.status && c->requirements & NEEDS_FINITE;
    const char *reliance = may_rely ? reliance_on_zero_rule(arena, &round) : NULL;
    context->on_warning = on_warning;
    if (reliance) {
        warn(arena, "the gradient is finite only by the zero rule, and TensorFlow may give NaN, as --ieee does: %s",
             reliance);
    }
    return findings;
}
