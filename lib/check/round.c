#include "check/round.h"

#include "check/directions.h"
#include "check/numerics.h"
#include "tape/derivatives.h"

#include <math.h>

/* Differences cannot follow an infinite output, nor a logit that is masked with the lowest float. */
static bool is_out_of_reach(double output) {
    return isinf(output) || output <= -1e30;
}

static bool has_any_out_of_reach(Arena *arena, const Round *r) {
    for (int t = 0; t < r->tape.targets.count; t++) {
        const Reals y = reals_of(arena, r->target_values[t]);
        for (int64_t i = 0; i < y.count; i++) {
            if (is_out_of_reach(y.at[i])) {
                return true;
            }
        }
    }
    return false;
}

static void zero_out_of_reach(Arena *arena, Tensor *weights, const Tensor *values) {
    const Reals w = reals_of(arena, weights);
    const Reals y = reals_of(arena, values);
    for (int64_t i = 0; i < w.count; i++) {
        w.at[i] = is_out_of_reach(y.at[i]) ? 0 : w.at[i];
    }
}

static void weigh_randomly(Arena *arena, Round *r, bool skips_out_of_reach) {
    Graph *g = r->tape.graph;
    const Tensor **weights = NEW_ARRAY(arena, const Tensor *, r->tape.targets.count);
    Value *upstream = NEW_ARRAY(arena, Value, r->tape.targets.count);
    for (int i = 0; i < r->tape.targets.count; i++) {
        Tensor *drawn = random_weights(g->arena, r->target_values[i], i);
        if (skips_out_of_reach) {
            zero_out_of_reach(arena, drawn, r->target_values[i]);
        }
        weights[i] = drawn;
        upstream[i] = graph_constant(g, drawn);
        upstream[i]->is_watched = true; /* or plans would keep what they fold from it */
    }
    r->weights = weights;
    r->upstream = upstream;
}

static void derive(Arena *arena, Round *r) {
    r->gradients = derive_gradients(&r->tape, r->upstream, 1);
    r->slopes = rig_compute(&r->checker->rig, arena, value_span(r->gradients, r->tape.sources.count));
}

static bool all_finite(const Tensor *const *tensors, int count) {
    for (int i = 0; i < count; i++) {
        if (first_unsound(tensors[i], INFINITIES_TOO) != NO_ELEMENT) {
            return false;
        }
    }
    return true;
}

Round round_begin(Arena *arena, const Checker *checker, Tape tape, const Value *upstream) {
    const Rig *rig = &checker->rig;
    Round r = {checker, tape, upstream, rig_compute(rig, arena, tape.targets)};
    if (upstream) {
        r.weights = rig_compute(rig, arena, value_span(upstream, tape.targets.count));
    } else {
        weigh_randomly(arena, &r, false);
    }
    derive(arena, &r);
    /* Such outputs lose their weight only once they are known to spoil no gradient. */
    if (!upstream && has_any_out_of_reach(arena, &r) && all_finite(r.slopes, tape.sources.count)) {
        weigh_randomly(arena, &r, true);
        derive(arena, &r);
    }
    r.places = rig_compute(rig, arena, tape.sources);
    return r;
}

Question round_question(const Round *r, int source) {
    return (Question){
        &r->checker->rig,  r->checker->tolerance, r->tape.targets,  r->weights, r->tape.sources.items[source],
        r->places[source], r->gradients[source],  r->slopes[source]};
}
