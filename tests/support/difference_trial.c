/* Compares derivatives with central differences. */
#include "tests/support/trial_graph.h"

#include <math.h>

/* So short a step rarely crosses a kink. Rounding then leaves differences about eight digits. */
static const double STEP = 0x1p-25;
static const double DIFFERENCE_TOLERANCE = 2e-6;

/* Returns (a + factor * b) * scale. */
static const Tensor *combined(const Tensor *a, double factor, const Tensor *b, double scale) {
    Tensor *sum = tensor_new(test_arena, a->type, &a->shape);
    for (int64_t i = 0, count = tensor_count(a); i < count; i++) {
        const Number x = tensor_get(a, i);
        const Number y = tensor_get(b, i);
        tensor_set(sum, i, (Number){(x.real + factor * y.real) * scale, (x.imaginary + factor * y.imaginary) * scale});
    }
    return sum;
}

static Tensors results_at(const Subject *subject, const Trial *t, Program *program, double step) {
    Tensors moved = {0};
    for (int i = 0, source = 0; i < subject->inputs.count; i++) {
        const Tensor *x = subject->inputs.items[i];
        PUSH(test_arena, &moved,
             type_in(x->type, TRAINABLE) ? combined(x, step, t->tangents.items[source++]->known, 1) : x);
    }
    const Tensor *const *results = program_run(program, moved.items);
    Tensors kept = {0};
    for (int i = 0; i < t->results.count; i++) {
        PUSH(test_arena, &kept, tensor_copy(test_arena, results[i]));
    }
    return kept;
}

/* Adds the real inner product of (a + shift) and b to `sum`, and the squares of its terms to `spread`. */
static void add_inner_product(const Tensor *a, double shift, const Tensor *b, double *sum, double *spread) {
    for (int64_t i = 0, count = tensor_count(a); i < count; i++) {
        const double term =
            (tensor_real(a, i) + shift) * tensor_real(b, i) + tensor_get(a, i).imaginary * tensor_get(b, i).imaginary;
        *sum += term;
        *spread += term * term;
    }
}

void check_against_differences(const Subject *subject) {
    const Trial t = begin_trial(subject, NULL);
    Program *program = program_for(t.tape.graph, t.inputs, t.results, tuned_device(cpu_widest_isa(), 2), PLAN_TUNED);
    const Tensors here = results_at(subject, &t, program, 0);
    const Tensors ahead = results_at(subject, &t, program, STEP);
    const Tensors behind = results_at(subject, &t, program, -STEP);
    double by_differences = 0;
    double by_gradients = 0;
    double spread = 1;
    for (int i = 0, target = 0; i < t.outputs.count; i++) {
        if (type_in(here.items[i]->type, TRAINABLE)) {
            const Tensor *change = combined(ahead.items[i], -1, behind.items[i], 0.5 / STEP);
            assert_close(here.items[t.forward_derivatives + target++], change, DIFFERENCE_TOLERANCE, 1,
                         formatted(test_arena, "%s, jvp of output %d", subject->name, i));
            add_inner_product(here.items[i], LOSS_SHIFT, change, &by_differences, &spread);
        }
    }
    for (int i = 0; i < t.tape.sources.count; i++) {
        const int at = t.gradients + i;
        ck_assert_msg(shape_equal(&here.items[at]->shape, t.tangents.items[i]->shape),
                      "%s: gradient %d has the wrong shape", subject->name, i);
        add_inner_product(here.items[at], 0, t.tangents.items[i]->known, &by_gradients, &spread);
        assert_close(here.items[t.second_derivatives + i], combined(ahead.items[at], -1, behind.items[at], 0.5 / STEP),
                     DIFFERENCE_TOLERANCE, 1, formatted(test_arena, "%s, hvp for source %d", subject->name, i));
    }
    ck_assert_msg(fabs(by_gradients - by_differences) <= DIFFERENCE_TOLERANCE * sqrt(spread),
                  "%s: the loss changes by %.12g, and its gradients say %.12g", subject->name, by_differences,
                  by_gradients);
}
