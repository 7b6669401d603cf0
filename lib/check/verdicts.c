#include "check/verdicts.h"

#include "check/numerics.h"
#include "check/segments.h"
#include "check/together.h"

/* Up to this many sources that no joint line confirms are compared one by one at once. */
enum { FEW_SOURCES = 8 };

typedef struct Inquiry {
    Evaluation *at;
    const Want *wants;
    Review *review;                  /* It is NULL without custom rules. */
    const SegmentFindings *segments; /* They are checked when first needed. */
    Verdict *by_rules;               /* Each source has an entry in these three arrays. */
    Verdict *jointly;
    SourceVerdict *verdicts;
} Inquiry;

static const SegmentFindings *segments_of(Inquiry *q) {
    q->segments = q->segments ? q->segments : check_segments(q->at->arena, q->at);
    return q->segments;
}

/* Segments follow gtape's own rules, so they speak for a gradient only if its custom rules are cleared. */
static bool is_confirmed_in_segments(Inquiry *q, int source) {
    return q->by_rules[source] == AGREES && segments_confirm(q->at->arena, segments_of(q), source);
}

static bool can_join(const Inquiry *q, int source) {
    return q->by_rules[source] == AGREES && is_free_source(q->at, source);
}

static SourceList joining(const Inquiry *q, Want want) {
    SourceList sources = {0};
    for (int i = 0; i < q->at->pullback->tape.sources.count; i++) {
        if (q->wants[i] == want && can_join(q, i)) {
            PUSH(q->at->arena, &sources, i);
        }
    }
    return sources;
}

static void confirm_jointly(Inquiry *q) {
    Evaluation *e = q->at;
    SourceList open = joining(q, WANTS_VERDICT);
    Verdict rest = open.count > 1 ? confirm_together(e, &open, q->jointly) : UNCLEAR;
    if (rest == UNCLEAR && open.count > FEW_SOURCES) {
        rest = confirm_together_nearby(e, &open, q->jointly);
    }
    for (int i = 0; rest == UNCLEAR && open.count > FEW_SOURCES && i < open.count; i++) {
        q->jointly[open.items[i]] = is_confirmed_in_segments(q, open.items[i]) ? AGREES : UNCLEAR;
    }
}

static SourceVerdict judge_alone(Inquiry *q, int source) {
    Evaluation *e = q->at;
    SourceVerdict v = {compare_gradient(e, source)};
    if (v.answer.verdict == DIFFERS) {
        v.culprit = q->review ? review_culprit(q->review, source) : NULL;
        v.culprit = v.culprit ? v.culprit : segments_culprit(e->arena, segments_of(q), source);
    } else if (v.answer.verdict == UNCLEAR && q->by_rules[source] == UNCLEAR) {
        const Question measured = {e, e->gradients, gradient_noise(e)};
        v.doubts_rule = furthest_from_builtin(&measured, source, e->tolerance.relative) != NO_ELEMENT;
    } else if (v.answer.verdict == UNCLEAR && q->wants[source] == WANTS_VERDICT &&
               is_confirmed_in_segments(q, source)) {
        v.answer.verdict = AGREES;
    }
    return v;
}

const SourceVerdict *reach_verdicts(Evaluation *e, CustomRules *rules, const Want *wants) {
    const int count = e->pullback->tape.sources.count;
    Inquiry q = {e,
                 wants,
                 rules ? review_begin(rules, e, false) : NULL,
                 .by_rules = NEW_ARRAY(e->arena, Verdict, count),
                 NEW_ARRAY(e->arena, Verdict, count),
                 NEW_ARRAY(e->arena, SourceVerdict, count)};
    for (int i = 0; i < count; i++) {
        const Answer answer = q.review && wants[i] ? review_source(q.review, i) : (Answer){AGREES};
        q.by_rules[i] = answer.verdict;
        if (answer.verdict == DIFFERS) {
            q.verdicts[i] = (SourceVerdict){answer, review_culprit(q.review, i)};
        }
    }
    confirm_jointly(&q);
    const SourceList known = joining(&q, WANTS_FAULTS);
    const bool has_fault = known.count > 0 && differ_together(e, &known);
    for (int i = 0; i < count; i++) {
        if (is_confirmed(q.jointly[i])) {
            q.verdicts[i].answer.verdict = q.jointly[i];
        } else if (wants[i] && q.by_rules[i] != DIFFERS &&
                   (wants[i] == WANTS_VERDICT || has_fault || !can_join(&q, i))) {
            q.verdicts[i] = judge_alone(&q, i);
        }
    }
    return q.verdicts;
}
