#include "check/evaluation.h"

#include "check/directions.h"
#include "check/numerics.h"

#include <float.h>
#include <math.h>

/* Returns the sources' values at a point, or NULL if they cannot be computed. */
static const Tensor **places_at(Arena *arena, const Evaluator *point, const Values *sources) {
    const Tensor **places = NEW_ARRAY(arena, const Tensor *, sources->count);
    Values computed = {0};
    for (int i = 0; i < sources->count; i++) {
        places[i] = evaluator_input(point, sources->items[i]);
        if (!places[i]) {
            PUSH(arena, &computed, sources->items[i]);
        }
    }
    const Tensor **values = computed.count > 0 ? evaluator_try(point, arena, computed, NULL) : places;
    for (int i = 0, taken = 0; values && i < sources->count; i++) {
        places[i] = places[i] ? places[i] : values[taken++];
    }
    return values ? places : NULL;
}

Evaluation *evaluate_forward(Arena *arena, const Pullback *pullback, const Evaluator *point, Tolerance tolerance,
                             int series) {
    Evaluation *e = NEW(arena, Evaluation);
    *e = (Evaluation){arena, pullback, tolerance, series, *point};
    e->holds = CLONE(arena, Holds, (&(Holds){arena, .is_recording = true}));
    e->outputs = evaluator_try(point, arena, pullback->tape.targets, e->holds);
    e->holds->is_recording = false;
    e->sources = e->outputs ? places_at(arena, point, &pullback->tape.sources) : NULL;
    return e->sources ? e : NULL;
}

static const Tensor **true_gradients(Evaluation *e, const Value *gradients, const Singularities *singularities) {
    Evaluator guarded = e->backward;
    guarded.singularities = singularities;
    guarded.limit_error = &e->limit_error;
    return evaluator_try(&guarded, e->arena, value_span(gradients, e->pullback->tape.sources.count), NULL);
}

bool evaluate_backward(Evaluation *e, const Tensor *const *weights) {
    const Pullback *p = e->pullback;
    const int count = p->tape.sources.count;
    e->weights = weights;
    e->backward = evaluator_with(&e->forward, e->arena, value_span(p->upstream, p->tape.targets.count), weights);
    e->gradient_noise = e->stored_noise = NULL;
    e->builtin_gradients =
        p->builtin_gradients ? true_gradients(e, p->builtin_gradients, p->builtin_singularities) : NULL;
    e->gradients = true_gradients(e, p->gradients, p->singularities);
    for (int i = 0; e->gradients && i < count; i++) {
        if (!shape_equal(&e->gradients[i]->shape, &e->sources[i]->shape)) { /* A list's elements may differ in shape. */
            fail(e->arena, "a tensor of the shape %s has a gradient of the shape %s",
                 shape_text(e->arena, &e->sources[i]->shape), shape_text(e->arena, &e->gradients[i]->shape));
        }
    }
    return e->gradients != NULL;
}

const Noise *output_noise(Evaluation *e) {
    if (!e->output_noise) {
        e->output_noise =
            measure_noise(&e->forward, e->arena, e->pullback->tape.targets, e->outputs, arithmetic_of(TYPE_FLOAT64));
    }
    return e->output_noise;
}

/* At a singular point the plain graph's noise has no bound, and would excuse any gradient. */
static const Noise *limit_noise(const Evaluation *e, Arithmetic arithmetic) {
    Noise *noise = NEW_ARRAY(e->arena, Noise, e->pullback->tape.sources.count);
    for (int s = 0; s < e->pullback->tape.sources.count; s++) {
        const double largest = largest_size(reals_of(e->arena, e->gradients[s]));
        noise[s].elements = tensor_new(e->arena, e->gradients[s]->type, &e->gradients[s]->shape);
        const Reals spread = reals_of(e->arena, noise[s].elements);
        for (int64_t i = 0; i < spread.count; i++) {
            spread.at[i] = largest * fmax(e->limit_error / 100, arithmetic.epsilon);
        }
    }
    return noise;
}

const Noise *measure_gradient_noise(const Evaluation *e, Arithmetic arithmetic) {
    if (e->limit_error > 0) {
        return limit_noise(e, arithmetic);
    }
    const Values gradients = value_span(e->pullback->gradients, e->pullback->tape.sources.count);
    return measure_noise(&e->backward, e->arena, gradients, e->gradients, arithmetic);
}

const Noise *gradient_noise(Evaluation *e) {
    if (!e->gradient_noise) {
        e->gradient_noise = measure_gradient_noise(e, arithmetic_of(TYPE_FLOAT64));
    }
    return e->gradient_noise;
}

const Noise *rule_noise(Evaluation *e) {
    const DType stored = type_real_part(e->tolerance.stored);
    if (!e->pullback->has_custom_rules || !stored || stored == TYPE_FLOAT64) {
        return gradient_noise(e);
    }
    if (!e->stored_noise) {
        /* A constant is off by half a unit at most, and in 16 bits the usual margin would hide real faults. */
        const Arithmetic rounded = {type_epsilon(stored) / (stored == TYPE_FLOAT32 ? 1 : 8), DBL_MIN};
        e->stored_noise = measure_gradient_noise(e, rounded);
    }
    return e->stored_noise;
}

Leg random_leg(Arena *arena, const Evaluation *e, int source, uint64_t stream) {
    Tensor *direction = random_direction(arena, e->sources[source], stream);
    return (Leg){source, direction, 0, reals_of(arena, direction).count};
}

bool is_free_source(const Evaluation *e, int source) {
    return evaluator_input(&e->forward, e->pullback->tape.sources.items[source]) != NULL;
}

static Evaluator evaluator_along(Arena *arena, const Evaluation *e, Line line, double step) {
    Values moved = {0};
    Tensors places = {0};
    for (const Leg *leg = line.items; leg < line.items + line.count; leg++) {
        Tensor *place = tensor_copy(arena, e->sources[leg->source]);
        const Reals x = reals_of(arena, place);
        const Reals d = reals_of(arena, leg->direction);
        for (int64_t i = leg->first; i < leg->end; i++) {
            x.at[i] += step * d.at[i];
        }
        PUSH(arena, &moved, e->pullback->tape.sources.items[leg->source]);
        PUSH(arena, &places, place);
    }
    return evaluator_with(&e->forward, arena, moved, places.items);
}

static bool keeps_shapes(const Evaluation *e, const Tensor *const *outputs) {
    bool keeps = outputs != NULL;
    for (int t = 0; keeps && t < e->pullback->tape.targets.count; t++) {
        keeps = shape_equal(&outputs[t]->shape, &e->outputs[t]->shape);
    }
    return keeps;
}

const Tensor **outputs_along(Arena *arena, const Evaluation *e, Line line, double step) {
    Arena *scratch = arena_child(arena);
    const Evaluator moved = evaluator_along(scratch, e, line, step);
    const Tensor **outputs = evaluator_try(&moved, arena, e->pullback->tape.targets, e->holds);
    arena_free(scratch);
    return keeps_shapes(e, outputs) ? outputs : NULL;
}

Evaluation *evaluate_along(Arena *arena, const Evaluation *e, Line line, double step) {
    const Evaluator moved = evaluator_along(arena, e, line, step);
    Evaluation *there = evaluate_forward(arena, e->pullback, &moved, e->tolerance, e->series);
    bool is_sound = there && keeps_shapes(e, there->outputs) &&
                    !any_unsound(there->outputs, e->pullback->tape.targets.count, ONLY_NANS) &&
                    evaluate_backward(there, e->weights);
    for (int i = 0; is_sound && i < line.count; i++) {
        is_sound = first_unsound(there->gradients[line.items[i].source], INFINITIES_TOO) == NO_ELEMENT;
    }
    return is_sound ? there : NULL;
}
