/* Computes the values of a graph on the device that the tests use. */
#ifndef GTAPE_TESTS_EVALUATE_H
#define GTAPE_TESTS_EVALUATE_H

#include "kernels/cpu/cpu.h"
#include "runtime/program.h"
#include "tests/support/harness.h"

/* These run the tuned plan once. */
const Tensor *const *evaluate(const Graph *g, Values inputs, const Tensor *const *values, Values outputs);
const Tensor *evaluate_one(const Graph *g, Value output);

/* The program has a runtime of its own. */
Program *program_for(const Graph *g, Values inputs, Values outputs, Device *device, PlanStyle style);

/* Returns the GPU if the tests use one, and otherwise the CPU with this instruction set and number of threads. */
Device *tuned_device(Isa isa, int threads);

/* The elements are uniform in [low, high), or in [low, high] for integers. Equal seeds give equal numbers. */
const Tensor *random_tensor(DType type, const Shape *shape, double low, double high, int seed);

#endif
