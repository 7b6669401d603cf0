#include "tests/support/evaluate.h"

#include "io/values.h"

const Tensor *random_tensor(DType type, const Shape *shape, double low, double high, int seed) {
    const char *spelling = formatted(test_arena, "random:%.17g..%.17g", low, high);
    return values_read(test_arena, spelling, &(Recipient){"a test's input", type, *shape, seed}).items->tensor;
}

Program *program_for(const Graph *g, Values inputs, Values outputs, Device *device, PlanStyle style) {
    return program_new(test_arena, runtime_new(test_arena, device, style), g, &inputs, &outputs);
}

Device *tuned_device(Isa isa, int threads) {
    arena_context(test_arena)->settings.threads = threads;
    return tests_use_gpu() ? test_gpu() : cpu_device(test_arena, isa);
}

const Tensor *const *evaluate(const Graph *g, Values inputs, const Tensor *const *values, Values outputs) {
    return program_run(program_for(g, inputs, outputs, tuned_device(cpu_widest_isa(), 2), PLAN_TUNED), values);
}

const Tensor *evaluate_one(const Graph *g, Value output) {
    return *evaluate(g, (Values){0}, NULL, (Values){&output, 1, 1});
}
