/* Checks that hold for any differentiable function, whether it is one op or a whole graph. */
#ifndef GTAPE_TESTS_TRIAL_H
#define GTAPE_TESTS_TRIAL_H

#include "tests/support/harness.h"

typedef struct Subject {
    const char *name;
    Tensors inputs;
    Values (*build)(Graph *g, const Value *inputs, const void *recipe);
    const void *recipe;
} Subject;

/* The tuned plan, on each instruction set, on one and three threads, in small pieces, and with eager slicing and
 * dropping, against the plain one: outputs, gradients and second derivatives. When the tests use a GPU, the tuned plan
 * there, which must also repeat its bits. */
void check_tuned_against_plain(const Subject *subject, double tolerance);

/* The same results under ever lower memory limits, which are kept, until one is refused; the need that the refusal
 * states must then be enough. Returns that need for the gradients, as a part of what they take without a limit or
 * slices. */
double check_under_memory_limits(const Subject *subject, double tolerance);

/* Gradients, forward derivatives and second derivatives against central differences. The inputs are 64-bit. */
void check_against_differences(const Subject *subject);

typedef enum { HIDE_NOTHING, HIDE_SIZES, HIDE_RANKS } Hiding;

/* Emits the backward graph for inputs of which only so much is known, then reads it back and runs it. */
void check_emitted_graph(const Subject *subject, Hiding hiding, double tolerance);

/* Imports the subject as `--precision float64` does. No result may pass through a narrower float, the outputs must be
 * the stored precision's but for rounding, and the emitted backward graph must give the same without the option. */
void check_widened(const Subject *subject, double tolerance);

/* Gives each input in turn a shape that broadcasts to its own. What is refused as it is built for those shapes must
 * be refused too when they are known only as it runs. */
void check_late_refusals(const Subject *subject);

/* The values of a graph, by the tuned plan. */
const Tensor *const *evaluate(const Graph *g, Values inputs, const Tensor *const *values, Values outputs);
const Tensor *evaluate_one(const Graph *g, Value output);

/* Uniform in [low, high), or [low, high] for integers. Equal seeds give equal numbers. */
const Tensor *random_tensor(DType type, const Shape *shape, double low, double high, int seed);

#endif
