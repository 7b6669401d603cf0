/* Checks that a zero factor in the backward pass wins over an infinite or NaN one. */
#include "autodiff/derivatives.h"
#include "ops/formula.h"
#include "tests/support/trial_graph.h"

#include <math.h>

/* Most slopes that are ever zero, infinite or NaN are so at one of these. */
static const double HAZARDS[] = {NAN, INFINITY, -INFINITY, 0, 1, -1};

enum { ALL_INPUTS = -1 };

/* This computes a subject's gradients from its inputs and one number, which is every output's upstream gradient. */
typedef struct Pullback {
    const Subject *subject;
    Program *program;
    int gradient_count;
    const Tensor **feeds; /* The upstream gradient comes after the inputs. */
    const Tensor *const *gradients;
} Pullback;

static const Tensor *filled(DType type, const Shape *shape, double number) {
    Tensor *tensor = tensor_new(test_arena, type, shape);
    for (int64_t i = 0, count = tensor_count(tensor); i < count; i++) {
        tensor_set(tensor, i, (Number){number});
    }
    return tensor;
}

/* The upstream gradient is fed, since a constant zero would be folded away before any rule met it. */
static Pullback pullback_of(const Subject *subject) {
    Graph *g = graph_new(test_arena, test_catalog);
    Values inputs = inputs_for(g, &subject->inputs, NULL);
    const Values outputs = subject->build(g, inputs.items, subject->recipe);
    Tape tape = {.graph = g, .sources = trainable_among(inputs), .targets = trainable_among(outputs)};
    Value factor = graph_input(g, TYPE_FLOAT64, &SCALAR_SHAPE);
    PUSH(test_arena, &inputs, factor);
    Values upstream = {0};
    for (int i = 0; i < tape.targets.count; i++) {
        PUSH(test_arena, &upstream,
             broadcast_like(g, cast(g, factor, tape.targets.items[i]->type), tape.targets.items[i]));
    }
    const Values gradients = {derive_gradients(&tape, upstream.items, 1), tape.sources.count, tape.sources.count};
    return (Pullback){subject, program_for(g, inputs, gradients, tuned_device(cpu_widest_isa(), 1), PLAN_TUNED),
                      gradients.count, NEW_ARRAY(test_arena, const Tensor *, inputs.count)};
}

static void fill_with_hazard(Pullback *p, int input, double hazard) {
    for (int i = 0; i < p->subject->inputs.count; i++) {
        const Tensor *given = p->subject->inputs.items[i];
        const bool is_filled = type_in(given->type, TRAINABLE) && (input == ALL_INPUTS || input == i);
        p->feeds[i] = is_filled ? filled(given->type, &given->shape, hazard) : given;
    }
}

static void run_pullback(void *argument) {
    Pullback *p = argument;
    p->gradients = program_run(p->program, p->feeds);
}

/* Returns false if the op refuses the numbers, as CheckNumerics does a NaN in either pass. */
static bool pull_back(Pullback *p, double upstream) {
    p->feeds[p->subject->inputs.count] = filled(TYPE_FLOAT64, &SCALAR_SHAPE, upstream);
    return attempt(arena_context(test_arena), run_pullback, p);
}

static bool is_zero(const Tensor *tensor) {
    for (int64_t i = 0, count = tensor_count(tensor); i < count; i++) {
        const Number number = tensor_get(tensor, i);
        if (number.real != 0 || number.imaginary != 0) {
            return false;
        }
    }
    return true;
}

static void require_zero(const Pullback *p, int gradient, const char *point, const char *why) {
    ck_assert_msg(is_zero(p->gradients[gradient]),
                  "%s: at %s, gradient %d is not zero though %s. A rule must multiply by mul_or_zero or chain, unless "
                  "tests/ops/test_ops.c exempts its op from the zero rule",
                  p->subject->name, point, gradient, why);
}

static void check_zero_upstream(Pullback *p, const char *point) {
    for (int i = 0; i < p->gradient_count; i++) {
        require_zero(p, i, point, "the upstream gradient is");
    }
}

/* A gradient that is zero under an upstream gradient of one shows a slope of zero. */
static void check_zero_slopes(Pullback *p, const char *point) {
    bool *has_zero_slope = NEW_ARRAY(test_arena, bool, p->gradient_count);
    for (int i = 0; i < p->gradient_count; i++) {
        has_zero_slope[i] = is_zero(p->gradients[i]);
    }
    if (!pull_back(p, INFINITY)) {
        return;
    }
    for (int i = 0; i < p->gradient_count; i++) {
        if (has_zero_slope[i]) {
            require_zero(p, i, point, "its slope is");
        }
    }
}

void check_zero_rule(const Subject *subject, ZeroFactors factors) {
    Pullback p = pullback_of(subject);
    if (p.gradient_count == 0) {
        return;
    }
    int points_tried = 0;
    for (int input = ALL_INPUTS; input < subject->inputs.count; input++) {
        const char *name = input == ALL_INPUTS ? "every input" : input_name(input);
        for (int i = 0; i < LENGTH(HAZARDS); i++) {
            const char *point = formatted(test_arena, "%s = %g", name, HAZARDS[i]);
            fill_with_hazard(&p, input, HAZARDS[i]);
            if (pull_back(&p, 0)) {
                check_zero_upstream(&p, point);
                points_tried++;
            }
            if (factors == ZERO_UPSTREAM_OR_SLOPE && pull_back(&p, 1)) {
                check_zero_slopes(&p, point);
            }
        }
    }
    ck_assert_msg(points_tried > 0, "%s refuses every point: %s", subject->name, arena_context(test_arena)->message);
}
