#include "tests/support/trial_graph.h"

#include "autodiff/derivatives.h"
#include "ops/formula.h"

#include <math.h>

Shape without_sizes(const Shape *actual) {
    return shape_of_rank(test_arena, actual->rank);
}

Shape without_rank(const Shape *actual) {
    return UNKNOWN_SHAPE;
}

static int add_results(Trial *t, const Value *values, int count) {
    for (int i = 0; i < count; i++) {
        PUSH(test_arena, &t->results, values[i]);
    }
    return t->results.count - count;
}

const char *input_name(int input) {
    return formatted(test_arena, "x%d", input);
}

Values inputs_for(Graph *g, const Tensors *given, ShapeDeclarer *declare) {
    Values inputs = {0};
    for (int i = 0; i < given->count; i++) {
        const Shape shape = declare ? declare(&given->items[i]->shape) : given->items[i]->shape;
        PUSH(test_arena, &inputs, graph_input(g, given->items[i]->type, &shape));
        inputs.items[i]->node->name = input_name(i);
    }
    return inputs;
}

Values trainable_among(Values values) {
    Values trainable = {0};
    for (int i = 0; i < values.count; i++) {
        if (type_in(values.items[i]->type, TRAINABLE)) {
            PUSH(test_arena, &trainable, values.items[i]);
        }
    }
    return trainable;
}

void set_origin_to_subject(const Subject *subject) {
    set_origin(test_arena, CLONE(test_arena, Origin, (&(Origin){"subject", subject->name, PASS_FORWARD})));
}

Trial begin_gradient_trial(const Subject *subject, ShapeDeclarer *declare) {
    Graph *g = graph_new(test_arena, test_catalog);
    Trial t = {.tape.graph = g, .inputs = inputs_for(g, &subject->inputs, declare)};
    for (int i = 0; i < subject->inputs.count; i++) {
        const Tensor *given = subject->inputs.items[i];
        Value input = t.inputs.items[i];
        if (type_in(input->type, TRAINABLE)) {
            PUSH(test_arena, &t.tape.sources, input);
            PUSH(test_arena, &t.tangents, graph_constant(g, random_tensor(given->type, &given->shape, -1, 1, -1 - i)));
        }
    }
    set_origin_to_subject(subject);
    t.outputs = subject->build(g, t.inputs.items, subject->recipe);
    t.tape.targets = trainable_among(t.outputs);
    for (int i = 0; i < t.tape.targets.count; i++) {
        PUSH(test_arena, &t.upstream, plus(g, t.tape.targets.items[i], LOSS_SHIFT));
    }
    add_results(&t, t.outputs.items, t.outputs.count);
    t.gradients = add_results(&t, derive_gradients(&t.tape, t.upstream.items, 1), t.tape.sources.count);
    t.second_derivatives = t.forward_derivatives = t.results.count;
    return t;
}

Trial begin_trial(const Subject *subject, ShapeDeclarer *declare) {
    Trial t = begin_gradient_trial(subject, declare);
    t.second_derivatives =
        add_results(&t, derive_hvp(&t.tape, t.upstream.items, t.tangents.items), t.tape.sources.count);
    t.forward_derivatives = add_results(&t, derive_jvp(&t.tape, t.tangents.items), t.tape.targets.count);
    return t;
}

double coarsest_rounding(DType type) {
    return type == TYPE_BFLOAT16                     ? 0x1p-7
           : type == TYPE_FLOAT16                    ? 0x1p-10
           : type == TYPE_FLOAT32 && tests_use_gpu() ? 0x1p-21 /* The GPU has another maths library. */
                                                     : 0;
}

void compare_results(const Subject *subject, const Trial *t, const Tensor *const *got, const Tensor *const *expected,
                     double tolerance, const char *how) {
    for (int i = 0; i < t->results.count; i++) {
        const char *kind = i < t->gradients             ? "output"
                           : i < t->second_derivatives  ? "gradient"
                           : i < t->forward_derivatives ? "hvp"
                                                        : "jvp";
        assert_close(got[i], expected[i], fmax(tolerance, coarsest_rounding(expected[i]->type)), 1,
                     formatted(test_arena, "%s, %s, result %d (%s)", subject->name, how, i, kind));
    }
}
