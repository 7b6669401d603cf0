/* Plans a random step as a launch of one of the kernels in device/random.cuh. */
#include "kernels/cuda/kernels.h"

enum { GROUP_BYTES = 16, MOST_OPERANDS = 7 };

void cuda_random(Arena *arena, Launch *launch) {
    Commands *c = commands_for(arena, launch);
    const Step *step = launch->step;
    const View y = *step->outputs;
    Operand operands[MOST_OPERANDS] = {operand_of(y), number_operand(view_count(y))};
    int count = 2;
    const char *function = "draw_order";
    int64_t threads = 1;
    if (step->draw.distribution == RANDOM_GAMMA) {
        const View shapes = step->inputs[step->input_count - 1];
        operands[count++] = operand_of(shapes);
        operands[count++] = number_operand(view_count(shapes));
        function = "draw_gammas";
        threads = view_count(y);
    } else if (step->draw.distribution != RANDOM_PERMUTATION) {
        function = formatted(arena, "draw_groups<%d, %d>", step->draw.distribution, step->draw.fraction_bits);
        threads = ceil_div(buffer_bytes(y.buffer), GROUP_BYTES);
    }
    if (step->input_count < 2) {
        operands[count++] = (Operand){THE_SEED};
        operands[count++] = number_operand((int64_t)step->draw.identity);
        operands[count++] = (Operand){THE_ITERATION};
    } else {
        operands[count++] = operand_of(step->inputs[0]);
        operands[count++] = operand_of(step->inputs[1]);
    }
    add_call(c, "random.cuh", function, blocks_for(threads), operands, count);
}
