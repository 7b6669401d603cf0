#include "autodiff/derivatives.h"

#include "ops/formula.h"

static Value *with_zeros(Graph *g, Value *gradients, const Values *sources) {
    for (int i = 0; i < sources->count; i++) {
        gradients[i] = gradients[i] ? gradients[i] : filled_like(g, sources->items[i], 0);
    }
    return gradients;
}

/* Returns the gradient, with respect to `sources`, of the dot product of the `first` gradients with the tangents. */
static Value *differentiate_again(const Tape *tape, const Value *first, const Value *tangents, Values sources) {
    Graph *g = tape->graph;
    Tape second = {.graph = g, .sources = sources, .held = tape->held, .options = tape->options};
    Values upstream = {0};
    second.options.singularities = NULL; /* The first walk has found the sites of every order. */
    for (int i = 0; i < tape->sources.count; i++) {
        if (first[i]) {
            PUSH(g->arena, &second.targets, first[i]);
            PUSH(g->arena, &upstream, tangents[i]);
        }
    }
    Value *gradients = with_zeros(g, tape_gradients(&second, upstream.items), &sources);
    for (int i = 0; tape->options.singularities && i < sources.count; i++) {
        PUSH(g->arena, &tape->options.singularities->derivatives, gradients[i]);
    }
    return gradients;
}

/* Records that `lower` is about to be differentiated, to give a derivative of this order. */
static void raise_order(const Tape *tape, Value lower, int order) {
    Singularities *singularities = tape->options.singularities;
    if (singularities && lower) {
        PUSH(tape->graph->arena, &singularities->lower_derivatives, lower);
        singularities->order = (int)max_i64(singularities->order, order);
    }
}

Value *derive_gradients(const Tape *tape, const Value *upstream, int order) {
    Value *gradients = with_zeros(tape->graph, tape_gradients(tape, upstream), &tape->sources);
    for (int i = 0; i < tape->sources.count; i++) {
        const Tape alone = {.graph = tape->graph,
                            .sources = {&tape->sources.items[i], 1, 1},
                            .held = tape->held,
                            .options = tape->options};
        for (int done = 1; done < order; done++) {
            Value ones = filled_like(tape->graph, gradients[i], 1);
            raise_order(tape, gradients[i], done + 1);
            gradients[i] = *differentiate_again(&alone, &gradients[i], &ones, alone.sources);
        }
    }
    return gradients;
}

/* Forward mode is reverse mode applied twice. A VJP is linear in its cotangent, so differentiating it with respect to a
 * dummy cotangent gives the JVP, whatever the value of that dummy. */
Value *derive_jvp(const Tape *tape, const Value *tangents) {
    Values probes = {0};
    for (int i = 0; i < tape->targets.count; i++) {
        PUSH(tape->graph->arena, &probes, filled_like(tape->graph, tape->targets.items[i], 0));
    }
    Tape linear = *tape;
    linear.options.needs_linearity = true;
    return differentiate_again(tape, tape_gradients(&linear, probes.items), tangents, probes);
}

Value *derive_hvp(const Tape *tape, const Value *upstream, const Value *tangents) {
    const Value *gradients = tape_gradients(tape, upstream);
    for (int i = 0; i < tape->sources.count; i++) {
        raise_order(tape, gradients[i], 2);
    }
    return differentiate_again(tape, gradients, tangents, tape->sources);
}

Value unit_like(Graph *g, Value x, Value position) {
    Value count = APPLY_WITH(g, "Size", ATTRS(TYPE_ATTR("out_type", TYPE_INT64)), x);
    Value is_chosen = reshape_like(g, APPLY(g, "Equal", iota(g, count), position), x);
    return where_or_zero(g, is_chosen, scalar_like(g, x, 1));
}
