/* Compares the two ways to a third derivative: tangents that are merged, and one reverse walk after another. */
#include "autodiff/derivatives.h"
#include "ops/formula.h"
#include "tests/support/trial_graph.h"

static Value gradient_of_sum(Graph *g, Value target, Value source) {
    const Tape tape = {g, {&target, 1, 1}, {&source, 1, 1}};
    return *derive_gradients(&tape, (Value[]){filled_like(g, target, 1)}, 1);
}

void check_third_order(const Subject *subject) {
    enum { ORDER = 3 };
    Graph *g = graph_new(test_arena, test_catalog);
    const Values inputs = inputs_for(g, &subject->inputs, NULL);
    set_origin_to_subject(subject);
    const Values outputs = trainable_among(subject->build(g, inputs.items, subject->recipe));
    Values sources = trainable_among(inputs);
    Value loss = scalar_of(g, TYPE_FLOAT64, 0);
    for (int i = 0; i < outputs.count; i++) {
        Value y = cast(g, add(g, real_part(g, outputs.items[i]), imaginary_part(g, outputs.items[i])), TYPE_FLOAT64);
        loss = add(g, loss, reduced(g, "Sum", APPLY(g, "Sin", y), iota(g, rank_value(g, y))));
    }
    for (int i = 0; i < sources.count; i++) {
        const Tape tape = {g, {&loss, 1, 1}, {&sources.items[i], 1, 1}};
        Value results[] = {*derive_gradients(&tape, (Value[]){scalar_like(g, loss, 1)}, ORDER), loss};
        for (int order = 0; order < ORDER; order++) {
            results[1] = gradient_of_sum(g, results[1], sources.items[i]);
        }
        const Tensor *const *got = evaluate(g, inputs, subject->inputs.items, (Values){results, 2, 2});
        assert_close(got[0], got[1], fmax(1e-9, coarsest_rounding(got[1]->type)), 1, subject->name);
    }
}
