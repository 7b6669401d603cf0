#include "check/suspicion.h"

#include "check/directions.h"
#include "check/numerics.h"
#include "check/weights.h"

#include <math.h>

/* A small node gets more draws, so that it sees about this many elements in all. */
enum { ELEMENTS_DRAWN = 16384, FEWEST_DRAWS = 8, MOST_DRAWS = 512 };

/* Two right formulas stay closer than this share of the largest slope, even where they saturate. */
static const double ROUNDING_SHARE = 1e-9;

/* Every fourth draw is positive, for a function that has no value below zero. */
static const Tensor *random_argument(Arena *arena, const Tensor *like, double size, int draw, int position) {
    Tensor *argument = tensor_new(arena, like->type, &like->shape);
    const Reals x = reals_of(arena, argument);
    const uint64_t stream = random_stream(arena, FOR_ARGUMENTS, draw, position);
    for (int64_t i = 0; i < x.count; i++) {
        x.at[i] = size * (draw % 4 == 3 ? random_fraction(stream, i) : 2 * random_fraction(stream, i) - 1);
    }
    return argument;
}

static bool strays_from_builtin(const Evaluation *e, double natural_slope) {
    for (int source = 0; source < e->pullback->tape.sources.count; source++) {
        const Reals g = reals_of(e->arena, e->gradients[source]);
        const Reals builtin = reals_of(e->arena, e->builtin_gradients[source]);
        const double rounding = ROUNDING_SHARE * (largest_size(builtin) + natural_slope);
        for (int64_t i = 0; i < min_i64(g.count, builtin.count); i++) {
            if (fabs(g.at[i] - builtin.at[i]) > e->tolerance.relative * fabs(builtin.at[i]) + rounding) {
                return true;
            }
        }
    }
    return false;
}

static Suspicion try_draw(Arena *arena, const Evaluator *evaluator, const Evaluation *whole, const Pullback *pullback,
                          const Tensor *const *like, int draw, int draws) {
    const double size = SMALLEST_ARGUMENT * pow(LARGEST_ARGUMENT / SMALLEST_ARGUMENT, draw / (draws - 1.0));
    const Tensor **arguments = NEW_ARRAY(arena, const Tensor *, pullback->tape.sources.count);
    for (int i = 0; i < pullback->tape.sources.count; i++) {
        arguments[i] = random_argument(arena, like[i], size, draw, i);
    }
    Evaluation *e = evaluate_alone(arena, evaluator, whole, pullback, arguments, draw);
    if (!e || any_unsound(e->outputs, pullback->tape.targets.count, INFINITIES_TOO)) {
        return RULES_UNTRIED;
    }
    const double gain = draw % 3 == 1 ? LARGE_UPSTREAM : 1;
    const Tensor **weights = NEW_ARRAY(arena, const Tensor *, pullback->tape.targets.count);
    double largest_output = 0;
    for (int t = 0; t < pullback->tape.targets.count; t++) {
        weights[t] = random_weights(arena, e->outputs[t], random_stream(arena, FOR_WEIGHTS, draw, t));
        scale_reals(reals_of(arena, weights[t]), gain);
        largest_output = fmax(largest_output, largest_size(reals_of(arena, e->outputs[t])));
    }
    if (!evaluate_backward(e, weights) || !e->builtin_gradients) {
        return RULES_UNTRIED;
    }
    return strays_from_builtin(e, gain * largest_output / size) ? RULES_SUSPECT : RULES_CLEARED;
}

/* Whether an axis of unknown size has come out as 1, or as long as another. */
static bool hides_axes(Value value, const Shape *shape) {
    for (int axis = 0; axis < shape->rank; axis++) {
        const bool is_unknown = rank_of(value) == UNKNOWN || value->shape->dims[axis] == UNKNOWN;
        for (int other = 0; is_unknown && other < shape->rank; other++) {
            if (shape->dims[axis] == (other == axis ? 1 : shape->dims[other])) {
                return true;
            }
        }
    }
    return false;
}

static Suspicion suspicion_of_node(Arena *arena, const Evaluation *whole, const Pullback *pullback,
                                   const Tensor *const *arguments) {
    const Evaluator own = evaluator_caching(&whole->forward, arena);
    bool is_hidden = false;
    int64_t elements = 1;
    for (int i = 0; i < pullback->tape.sources.count; i++) {
        is_hidden |= hides_axes(pullback->tape.sources.items[i], &arguments[i]->shape);
        elements += tensor_count(arguments[i]);
    }
    const int draws = (int)clamp(ELEMENTS_DRAWN / elements, FEWEST_DRAWS, MOST_DRAWS);
    int cleared = 0;
    for (int draw = 0; draw < draws; draw++) {
        Arena *scratch = arena_child(arena);
        const Suspicion suspicion = try_draw(scratch, &own, whole, pullback, arguments, draw, draws);
        arena_free(scratch);
        if (suspicion == RULES_SUSPECT) {
            return RULES_SUSPECT;
        }
        cleared += suspicion == RULES_CLEARED;
    }
    return is_hidden || 2 * cleared < draws ? RULES_UNTRIED : RULES_CLEARED;
}

/* Whether a rule reads the values of a drawn input past its arguments, as a loss's reads the labels. */
static bool reads_drawn_input(Arena *arena, const Pullback *pullback, const UnfedInputs *unfed) {
    const Graph *g = pullback->tape.graph;
    bool *is_read = NEW_ARRAY(arena, bool, g->value_count);
    bool *is_argument = NEW_ARRAY(arena, bool, g->value_count);
    for (int i = 0; i < pullback->tape.sources.count; i++) {
        is_read[pullback->gradients[i]->id] = is_argument[pullback->tape.sources.items[i]->id] = true;
    }
    for (int id = g->nodes.count - 1; id >= 0; id--) {
        const Node *n = g->nodes.items[id];
        bool is_needed = false;
        for (int i = 0; i < n->y_count; i++) {
            const bool passes_on = is_read[n->y[i]->id] && !is_argument[n->y[i]->id];
            if (passes_on && n->y[i]->inner) {
                is_read[n->y[i]->inner->id] = true;
            }
            is_needed |= passes_on && !n->y[i]->inner && !n->op->evaluate;
        }
        for (int i = 0; i < n->x_count && is_needed; i++) {
            is_read[n->x[i]->id] = true;
        }
    }
    bool reads = false;
    for (int i = 0; i < unfed->count; i++) {
        reads |= is_read[unfed->items[i].input->id] && !is_argument[unfed->items[i].input->id];
    }
    return reads;
}

Suspicion suspicion_of(CustomRules *rules, const Evaluation *e, const UnfedInputs *unfed) {
    Arena *scratch = arena_child(e->arena);
    const Tensor **arguments = note_usual_arguments(scratch, rules, &e->forward);
    Suspicion worst = RULES_CLEARED;
    for (int i = 0; i < rules->nodes.count && worst != RULES_SUSPECT; i++) {
        const RuledNode *ruled = &rules->nodes.items[i];
        if (ruled->iterates) {
            continue; /* Only the main points judge a solver. */
        }
        const bool can_try = arguments && ruled->pullback && has_custom_rule(ruled->node);
        Arena *own = arena_child(scratch);
        const Suspicion suspicion =
            can_try ? suspicion_of_node(own, e, ruled->pullback, arguments + ruled->first_argument) : RULES_UNTRIED;
        if (can_try && worst == RULES_CLEARED && reads_drawn_input(own, ruled->pullback, unfed)) {
            worst = RULES_UNTRIED;
        }
        arena_free(own);
        worst = suspicion > worst ? suspicion : worst;
    }
    arena_free(scratch);
    return worst;
}
