#include "check/round.h"

#include "check/directions.h"
#include "tape/derivatives.h"

static void weigh_randomly(Arena *arena, Round *r) {
    Graph *g = r->tape.graph;
    const Tensor **weights = NEW_ARRAY(arena, const Tensor *, r->tape.targets.count);
    Value *upstream = NEW_ARRAY(arena, Value, r->tape.targets.count);
    for (int i = 0; i < r->tape.targets.count; i++) {
        weights[i] = random_weights(g->arena, r->target_values[i], i);
        upstream[i] = graph_constant(g, weights[i]);
        upstream[i]->is_watched = true; /* or plans would keep what they fold from it */
    }
    r->weights = weights;
    r->upstream = upstream;
}

Round round_begin(Arena *arena, const Checker *checker, Tape tape, const Value *upstream) {
    const Rig *rig = &checker->rig;
    Round r = {checker, tape, upstream, rig_compute(rig, arena, tape.targets)};
    if (upstream) {
        r.weights = rig_compute(rig, arena, value_span(upstream, tape.targets.count));
    } else {
        weigh_randomly(arena, &r);
    }
    r.gradients = derive_gradients(&tape, r.upstream, 1);
    r.slopes = rig_compute(rig, arena, value_span(r.gradients, tape.sources.count));
    r.places = rig_compute(rig, arena, tape.sources);
    return r;
}

Question round_question(const Round *r, int source) {
    return (Question){
        &r->checker->rig,  r->checker->tolerance, r->tape.targets,  r->weights, r->tape.sources.items[source],
        r->places[source], r->gradients[source],  r->slopes[source]};
}
