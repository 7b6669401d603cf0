/* The graph that the trials share: a subject together with its derivatives. */
#ifndef GTAPE_TESTS_TRIAL_GRAPH_H
#define GTAPE_TESTS_TRIAL_GRAPH_H

#include "autodiff/tape.h"
#include "tests/support/trial.h"

/* The loss is the sum of (y + LOSS_SHIFT)^2 / 2, so that every rule is differentiated by its upstream gradient too. */
#define LOSS_SHIFT 0.3

typedef struct Trial {
    Tape tape;
    Values inputs;
    Values outputs;
    Values upstream;
    Values tangents;
    /* The results begin with the outputs. Each index below is where one kind of derivative begins among them. */
    Values results;
    int gradients;
    int second_derivatives;
    int forward_derivatives;
} Trial;

/* Says how much a graph knows of an input's shape when it is built. NULL stands for all of it. */
typedef Shape ShapeDeclarer(const Shape *actual);
ShapeDeclarer without_sizes, without_rank;

Trial begin_trial(const Subject *subject, ShapeDeclarer *declare);

/* Its results end with the gradients. */
Trial begin_gradient_trial(const Subject *subject, ShapeDeclarer *declare);

/* Adds an input to the graph for each tensor, under the name that `input_name` gives. */
Values inputs_for(Graph *g, const Tensors *given, ShapeDeclarer *declare);
const char *input_name(int input);

/* Returns the values that can have a gradient. */
Values trainable_among(Values values);

/* Makes failures name the subject, which also seeds its stateful random ops. */
void set_origin_to_subject(const Subject *subject);

/* Requires two runs of a trial to agree. `how` tells the reader of a failure which run went wrong. */
void compare_results(const Subject *subject, const Trial *t, const Tensor *const *got, const Tensor *const *expected,
                     double tolerance, const char *how);

/* Returns the least tolerance that results of this type can be held to. */
double coarsest_rounding(DType type);

#endif
