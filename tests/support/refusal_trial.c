/* Checks that shapes which do not fit are refused even if they are known only at run time. */
#include "tests/support/trial_graph.h"

typedef struct Misfit {
    const Subject *subject;
    Tensors inputs;
    ShapeDeclarer *declare; /* If this is NULL, the graph is built on the actual shapes and not run. */
} Misfit;

static void try_misfit(void *argument) {
    const Misfit *m = argument;
    Graph *g = graph_new(test_arena, test_catalog);
    const Values inputs = inputs_for(g, &m->inputs, m->declare);
    const Values outputs = m->subject->build(g, inputs.items, m->subject->recipe);
    if (m->declare) {
        program_run(program_for(g, inputs, outputs, tuned_device(cpu_widest_isa(), 1), PLAN_TUNED), m->inputs.items);
    }
}

/* `shape` is no larger than the input's own, so the input's first elements can fill it. */
static void check_late_refusal(const Subject *subject, int input, const Shape *shape) {
    const Tensor *given = subject->inputs.items[input];
    Misfit m = {subject, subject->inputs};
    m.inputs.items = CLONE_ARRAY(test_arena, const Tensor *, m.inputs.items, m.inputs.count);
    m.inputs.items[input] = &(Tensor){given->type, *shape, given->data};
    Context *context = arena_context(test_arena);
    if (attempt(context, try_misfit, &m)) {
        return;
    }
    const char *complaint = formatted(test_arena, "%s", context->message);
    m.declare = shape->rank == given->shape.rank ? without_sizes : without_rank;
    ck_assert_msg(!attempt(context, try_misfit, &m), "%s runs when x%d turns out to be %s, though %s", subject->name,
                  input, shape_text(test_arena, shape), complaint);
}

void check_late_refusals(const Subject *subject) {
    for (int i = 0; i < subject->inputs.count; i++) {
        const Shape *actual = &subject->inputs.items[i]->shape;
        for (int axis = 0; axis < actual->rank && shape_count(actual) > 0; axis++) {
            Shape shape = *actual;
            shape.dims[axis] = 1;
            check_late_refusal(subject, i, &shape);
        }
        if (shape_count(actual) > 0) {
            Shape shape = actual->rank == 0 ? SHAPE(1) : SCALAR_SHAPE;
            shape_extend(test_arena, &shape, actual, 1, actual->rank);
            check_late_refusal(subject, i, &shape);
        }
    }
}
