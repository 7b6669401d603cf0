/* Plans a random step as a launch of one of the kernels in device/random.cuh. */
#include "kernels/cuda/steps/steps.h"

enum { GROUP_BYTES = 16, MAX_ARGUMENTS = 7 };

void cuda_random(GpuCommands *c, const Step *step) {
    const View y = *step->outputs;
    GpuOperand operands[MAX_ARGUMENTS] = {operand_of(y), number_operand(view_count(y))};
    int count = 2;
    const char *function = "fill_permutation";
    int64_t threads = 1;
    if (step->random.distribution == RANDOM_GAMMA) {
        const View shapes = step->inputs[step->input_count - 1];
        operands[count++] = operand_of(shapes);
        operands[count++] = number_operand(view_count(shapes));
        function = "fill_gamma";
        threads = view_count(y);
    } else if (step->random.distribution != RANDOM_PERMUTATION) {
        function = formatted(c->arena, "fill_random<%d, %d>", step->random.distribution, step->random.fraction_bits);
        threads = ceil_div(buffer_bytes(y.buffer), GROUP_BYTES);
    }
    if (step->input_count < 2) {
        operands[count++] = (GpuOperand){THE_SEED};
        operands[count++] = number_operand((int64_t)step->random.identity);
        operands[count++] = (GpuOperand){THE_ITERATION};
    } else {
        operands[count++] = operand_of(step->inputs[0]);
        operands[count++] = operand_of(step->inputs[1]);
    }
    add_call(c, "random.cuh", function, blocks_for(threads), operands, count);
}
