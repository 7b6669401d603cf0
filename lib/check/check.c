#include "check/check.h"

#include "autodiff/derivatives.h"
#include "base/text.h"
#include "check/directions.h"
#include "check/numerics.h"
#include "check/subject.h"
#include "check/suspicion.h"

/* How many points are searched past the main ones, by the suspicion of the custom rules: in a large graph, and in one
 * whose tensors have up to SMALL_GRAPH elements together. */
static const int FURTHER_POINTS[][2] = {
    [RULES_CLEARED] = {0, 0}, [RULES_UNTRIED] = {12, 192}, [RULES_SUSPECT] = {48, 1024}};
enum { SMALL_GRAPH = 1 << 18 };

/* The search also ends after this many points at which it took differences to clear a rule. */
enum { MOST_LABORIOUS_POINTS = 12 };

typedef struct Check {
    Arena *arena;
    const Checker *checker;
    Subject *subject;
    Sampler *sampler;
    Evaluator evaluator;         /* Its inputs include the sources that no point changes. */
    const Value *ieee_gradients; /* They are NULL if the zero rule is off, or is not asked about. */
    Strings warnings;
    bool relies_on_zero_rule;
    int further_points;
} Check;

/* The sources that follow from none of the others, and from nothing that is drawn. */
static Values constant_sources(Arena *arena, const Checker *c) {
    const Graph *g = c->tape.graph;
    bool *moves = NEW_ARRAY(arena, bool, g->value_count);
    bool *follows = NEW_ARRAY(arena, bool, g->value_count);
    for (int i = 0; i < c->tape.sources.count; i++) {
        moves[c->tape.sources.items[i]->id] = true;
    }
    for (int i = 0; i < c->unfed.count; i++) {
        moves[c->unfed.items[i].input->id] = follows[c->unfed.items[i].input->id] = true;
    }
    for (int id = 0; id < g->nodes.count; id++) {
        const Node *n = g->nodes.items[id];
        bool reads_moving = false;
        for (int i = 0; i < n->x_count; i++) {
            reads_moving |= moves[n->x[i]->id];
        }
        for (int i = 0; i < n->y_count && reads_moving; i++) {
            moves[n->y[i]->id] = follows[n->y[i]->id] = true;
        }
    }
    Values constant = {0};
    for (int i = 0; i < c->tape.sources.count; i++) {
        if (!follows[c->tape.sources.items[i]->id]) {
            PUSH(arena, &constant, c->tape.sources.items[i]);
        }
    }
    return constant;
}

static const Value *derive_without_zero_rule(const Pullback *pullback) {
    Graph *g = pullback->tape.graph;
    g->is_ieee = true;
    const Value *gradients = pullback_to(pullback, pullback->tape.sources);
    g->is_ieee = false;
    return gradients;
}

/* TensorFlow lacks the zero rule. */
static void check_zero_rule(Check *c, const Evaluation *e) {
    const int count = e->pullback->tape.sources.count;
    const bool is_asked = c->ieee_gradients && !c->relies_on_zero_rule &&
                          !any_unsound(e->outputs, e->pullback->tape.targets.count, ONLY_NANS);
    const Tensor **slopes =
        is_asked ? evaluator_try(&e->backward, e->arena, value_span(c->ieee_gradients, count), NULL) : NULL;
    for (int i = 0; slopes && i < count && !c->relies_on_zero_rule; i++) {
        const int64_t element = first_unsound(slopes[i], INFINITIES_TOO);
        if (element != NO_ELEMENT && first_unsound(e->gradients[i], INFINITIES_TOO) == NO_ELEMENT) {
            const char *story = trace_unsound(&e->backward, e->arena, c->ieee_gradients[i], element, ONLY_NANS).story;
            c->relies_on_zero_rule = true;
            PUSH(c->arena, &c->warnings,
                 formatted(
                     c->arena,
                     "the gradient is finite only by the zero rule, and TensorFlow may give NaN, as --ieee does: %s",
                     story));
        }
    }
}

static bool is_small(const Graph *g) {
    int64_t elements = 0;
    for (int id = 0; id < g->nodes.count && elements <= SMALL_GRAPH; id++) {
        const Node *n = g->nodes.items[id];
        for (int i = 0; i < n->y_count; i++) {
            int64_t count = 1;
            for (int axis = 0; axis < rank_of(n->y[i]); axis++) {
                count = min_i64(count * clamp(n->y[i]->shape->dims[axis], 1, SMALL_GRAPH), SMALL_GRAPH + 1);
            }
            elements += count;
        }
    }
    return elements <= SMALL_GRAPH;
}

/* With every input fed, further points differ only in their weights. */
static int further_point_count(const Check *c, const Evaluation *e) {
    CustomRules *rules = subject_rules(c->subject);
    const int targets = c->checker->tape.targets.count;
    if (!rules || c->checker->claims || !(c->checker->requirements & NEEDS_NUMERIC) || !has_open_sources(c->subject)) {
        return 0;
    }
    if (c->checker->unfed.count == 0) {
        return c->checker->upstream ? 0 : targets == 1 ? 1 : (int)min_i64(targets, FURTHER_POINTS[RULES_UNTRIED][0]);
    }
    const bool is_cheap = is_small(c->checker->tape.graph);
    return FURTHER_POINTS[suspicion_of(rules, e, &c->checker->unfed)][is_cheap];
}

/* The first point must run. A flag's other value may need an op that gtape lacks, which leaves the default checked. */
static void note_unrunnable(Check *c, const SamplePoint *point, int index) {
    const Context *context = arena_context(c->arena);
    if (index == 0) {
        fail_as(c->arena, context->failure, "%s%s", context->message,
                point->description ? " (on inputs drawn at random; --feed gives others)" : "");
    }
    if (point->overrides_default) {
        PUSH(c->arena, &c->warnings,
             formatted(c->arena, "nothing was checked at %s: %s", point->description, context->message));
    } else {
        note_unchecked(c->subject, point, formatted(c->arena, "it cannot be computed: %s", context->message));
    }
}

bool claims_numbers(const Checker *c) {
    bool has_numbers = false;
    for (int i = 0; c->claims && i < c->tape.sources.count; i++) {
        has_numbers |= c->claims->each[i].numbers != NULL;
    }
    return has_numbers;
}

static void check_main_points(Check *c) {
    Context *context = arena_context(c->arena);
    void (*const on_warning)(const char *) = context->on_warning;
    const int count = claims_numbers(c->checker) ? 1 : main_point_count(c->sampler);
    for (int index = 0; index < count && has_open_sources(c->subject); index++) {
        Arena *scratch = arena_child(c->arena);
        SamplePoint point;
        context->on_warning = NULL;
        sample_point(c->sampler, scratch, &c->evaluator, index, &point);
        context->on_warning = index == 0 ? on_warning : NULL;
        const Evaluation *e = check_at_point(scratch, c->subject, &point, index);
        context->on_warning = NULL;
        if (!e) {
            note_unrunnable(c, &point, index);
        } else {
            check_zero_rule(c, e);
        }
        if (e && index == 0) {
            c->further_points = further_point_count(c, e);
        }
        if (e && index == 0 && point.description &&
            any_unsound(e->outputs, c->checker->tape.targets.count, ONLY_NANS)) {
            PUSH(c->arena, &c->warnings,
                 "every range tried for the unfed inputs gives NaN; --feed gives inputs that suit the model");
        }
        arena_free(scratch);
    }
}

/* Training will revive a dead unit, or open a gate that starts near zero, and a wrong rule behind it will then matter.
 */
static void move_weights(Arena *arena, const Check *c, SamplePoint *point, int turn) {
    const double shortest_move = 0.1;
    Values weights = {0};
    Tensors moved = {0};
    for (int i = c->checker->evaluator.inputs.count; i < c->evaluator.inputs.count; i++) {
        const Tensor *weight = c->evaluator.values.items[i];
        const double size = largest_size(reals_of(arena, weight));
        const double step = (turn / 6 % 2 ? 3 : 1) * (size > 0 && size < shortest_move ? shortest_move / size : 1);
        PUSH(arena, &weights, c->evaluator.inputs.items[i]);
        PUSH(arena, &moved, moved_at_random(arena, weight, step, random_stream(arena, FOR_NUDGE, turn, i)));
    }
    point->evaluator = evaluator_with(&point->evaluator, arena, weights, moved.items);
    point->description = formatted(arena, "%s%s", point->description, weights.count > 0 ? ", and other weights" : "");
}

static void search_further_points(Check *c) {
    const int first = main_point_count(c->sampler);
    const bool draws = c->checker->unfed.count > 0;
    const Values *arguments = &subject_rules(c->subject)->arguments;
    if (draws) {
        prepare_search(c->sampler, &c->evaluator, arguments->count > 0 ? *arguments->items : NULL);
    }
    int laborious = 0;
    for (int turn = 0; turn < c->further_points && laborious < MOST_LABORIOUS_POINTS && has_open_sources(c->subject);
         turn++) {
        Arena *scratch = arena_child(c->arena);
        SamplePoint point;
        if (sample_point(c->sampler, scratch, &c->evaluator, first + turn, &point)) {
            if (draws && turn / 2 % 3 == 2) {
                move_weights(scratch, c, &point, turn);
            }
            laborious += search_at_point(scratch, c->subject, &point, first + turn, turn);
        }
        arena_free(scratch);
    }
}

/* As inputs, the sources move together under one program. */
static Evaluator evaluator_with_sources(Check *c, const Evaluator *fed) {
    const Values sources = constant_sources(c->arena, c->checker);
    SamplePoint first;
    sample_point(c->sampler, c->arena, fed, 0, &first);
    const Tensor **places = NEW_ARRAY(c->arena, const Tensor *, sources.count);
    Values computed = {0};
    for (int i = 0; i < sources.count; i++) {
        /* A fed tensor may be huge, so it is not copied unless it lies unaligned in a file. */
        const Tensor *given = evaluator_input(fed, value_resolved(sources.items[i]));
        places[i] = given && (uintptr_t)given->data % sizeof(double) == 0 ? given : NULL;
        if (!places[i]) {
            PUSH(c->arena, &computed, sources.items[i]);
        }
    }
    const Tensor **values = computed.count > 0 ? evaluator_try(&first.evaluator, c->arena, computed, NULL) : places;
    if (!values) {
        note_unrunnable(c, &first, 0);
    }
    for (int i = 0; values && i < sources.count; i++) {
        places[i] = places[i] ? places[i] : *values++;
    }
    return evaluator_with(fed, c->arena, sources, places);
}

static Finding unconnected_finding(const Tape *tape, int source) {
    const Node *cut = tape_find_cut(tape, tape->sources.items[source]);
    return (Finding){STATUS_FAIL, cut ? "a node cuts its path to the outputs" : "the outputs do not read it",
                     cut && cut->origin ? cut->origin->name : NULL};
}

Finding *check_gradients(Arena *arena, const Checker *checker) {
    Context *context = arena_context(arena);
    void (*const on_warning)(const char *) = context->on_warning;
    const bool *connected = tape_connections(&checker->tape);
    const Evaluator fed = evaluator_caching(&checker->evaluator, arena);
    Check c = {arena, checker};
    context->on_warning = NULL;
    c.sampler = sampler_new(arena, &fed, &checker->unfed, &checker->tape);
    c.evaluator = evaluator_with_sources(&c, &fed);
    context->on_warning = on_warning;
    c.subject = subject_new(arena, checker);
    if (!checker->tape.graph->is_ieee && !checker->claims && checker->requirements & NEEDS_FINITE) {
        c.ieee_gradients = derive_without_zero_rule(subject_pullback(c.subject));
    }
    check_main_points(&c);
    if (c.further_points > 0) {
        search_further_points(&c);
    }
    context->on_warning = on_warning;
    for (int i = 0; i < c.warnings.count; i++) {
        warn(arena, "%s", c.warnings.items[i]);
    }
    Finding *findings = NEW_ARRAY(arena, Finding, checker->tape.sources.count);
    for (int i = 0; i < checker->tape.sources.count; i++) {
        const bool is_cut_off = !connected[i] && checker->requirements & NEEDS_CONNECTED;
        findings[i] = is_cut_off ? unconnected_finding(&checker->tape, i) : subject_finding(c.subject, i);
    }
    return findings;
}
