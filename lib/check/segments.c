#include "check/segments.h"

#include "check/compare.h"
#include "check/directions.h"
#include "check/path.h"
#include "check/together.h"
#include "check/weights.h"

/* Each segment is planned anew, so a graph that is rough throughout would take hours. */
enum { MOST_SEGMENTS = 512 };

/* The nodes [first, end) of the path, which could not be confirmed. */
typedef struct Doubt {
    int first, end;
    Verdict verdict;
} Doubt;

struct SegmentFindings {
    Arena *arena;
    const Evaluation *whole;
    Path path;
    VECTOR(Doubt) doubts;
    int tried;
};

typedef struct SegmentCheck {
    Arena *arena;
    const SegmentFindings *segments;
    Doubt doubt;
} SegmentCheck;

/* Among many elements that climb a fine staircase, some jump at any step, and one alone does not. A built-in rule
 * treats all its elements alike, so a few of them can stand for it. */
static Verdict judge_node_by(Evaluation *e, int source) {
    enum { ELEMENTS_TRIED = 8 };
    const Verdict whole = compare_gradient(e, source).verdict;
    const int64_t count = reals_of(e->arena, e->sources[source]).count;
    const Question q = {e, e->gradients};
    bool are_confirmed = whole == UNCLEAR && count > 1;
    for (int i = 0; i < ELEMENTS_TRIED && are_confirmed; i++) {
        are_confirmed = is_confirmed(compare_element(&q, source, (count - 1) * i / (ELEMENTS_TRIED - 1)).verdict);
    }
    return are_confirmed ? AGREES : whole;
}

static Verdict judge_sources(Evaluation *e, bool is_one_node) {
    const int count = e->pullback->tape.sources.count;
    Verdict *verdicts = NEW_ARRAY(e->arena, Verdict, count);
    SourceList open = {0};
    for (int i = 0; i < count; i++) {
        PUSH(e->arena, &open, i);
    }
    if (confirm_together(e, &open, verdicts) == UNCLEAR && !is_one_node) {
        confirm_together_nearby(e, &open, verdicts);
    }
    Verdict verdict = open.count == 0 || is_one_node ? AGREES : UNCLEAR;
    for (int i = 0; i < open.count && is_one_node && verdict != DIFFERS; i++) {
        const Verdict alone = judge_node_by(e, open.items[i]);
        verdict = is_confirmed(alone) ? verdict : alone;
    }
    return verdict;
}

static void judge_segment(void *argument) {
    SegmentCheck *c = argument;
    const Evaluation *whole = c->segments->whole;
    const Tape tape = tape_over_segment(c->arena, &c->segments->path, c->doubt.first, c->doubt.end);
    const Pullback pullback = pullback_builtin(&tape, NULL);
    const Evaluator own = evaluator_caching(&whole->forward, c->arena);
    const Evaluator cut = evaluator_cut_at(&own, c->arena, tape.sources);
    Evaluation *e = evaluate_forward(c->arena, &pullback, &cut, whole->tolerance, whole->series);
    if (e && evaluate_under_random_weights(e)) {
        c->doubt.verdict = judge_sources(e, c->doubt.end - c->doubt.first == 1);
    }
}

static void check_range(SegmentFindings *s, int first, int end) {
    SegmentCheck check = {arena_child(s->arena), s, {first, end, UNCLEAR}};
    const bool is_whole = end - first == s->path.nodes.count && end - first > 1; /* The caller has tried that. */
    const bool has_budget = s->tried++ < MOST_SEGMENTS;
    if (has_budget && !is_whole) {
        attempt_optional(arena_context(s->arena), judge_segment, &check);
    }
    arena_free(check.arena);
    if (is_confirmed(check.doubt.verdict)) {
        return;
    }
    if (has_budget && end - first > 1) {
        check_range(s, first, first + (end - first) / 2);
        check_range(s, first + (end - first) / 2, end);
    } else {
        PUSH(s->arena, &s->doubts, check.doubt);
    }
}

const SegmentFindings *check_segments(Arena *arena, const Evaluation *e) {
    SegmentFindings *s =
        CLONE(arena, SegmentFindings, (&(SegmentFindings){arena, e, path_of(arena, &e->pullback->tape)}));
    if (s->path.nodes.count > 0) {
        check_range(s, 0, s->path.nodes.count);
    }
    return s;
}

/* The first doubtful node that varies with the source; NULL if there is none. */
static const Node *first_doubtful(Arena *arena, const SegmentFindings *s, int source, bool only_wrong) {
    const bool *varies = s->doubts.count > 0 ? path_varying(arena, &s->path, source) : NULL;
    for (const Doubt *doubt = s->doubts.items; doubt < s->doubts.items + s->doubts.count; doubt++) {
        for (int i = doubt->first; i < doubt->end && (!only_wrong || doubt->verdict == DIFFERS); i++) {
            if (varies[i]) {
                return s->path.nodes.items[i];
            }
        }
    }
    return NULL;
}

bool segments_confirm(Arena *arena, const SegmentFindings *segments, int source) {
    return !first_doubtful(arena, segments, source, false);
}

const Node *segments_culprit(Arena *arena, const SegmentFindings *segments, int source) {
    return first_doubtful(arena, segments, source, true);
}
