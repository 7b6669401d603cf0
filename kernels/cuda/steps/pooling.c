/* Plans a pooling step as launches of the kernels in device/pooling.cuh. */
#include "kernels/cuda/steps/steps.h"
#include "kernels/cuda/steps/window.h"

void cuda_pooling(GpuCommands *c, const Step *step) {
    const Window *window = &step->pooling->window;
    const DType index = window_index_type(step, window, 0);
    const int lanes = lanes_for(step, window->channels);
    const char *sizes = formatted(c->arena, "<%s, %d>", window_text(c->arena, window, index), lanes);
    const int64_t blocks = blocks_for(view_count(*step->outputs) / lanes);
    const GpuOperand y = operand_of(*step->outputs);
    const GpuOperand x = operand_of(step->inputs[0]);
    const GpuOperand batch = number_operand(window->batch);
    const View last = step->inputs[step->input_count - 1];
    if (view_count(last) == 0) {
        add_copy(c, *step->outputs, NULL);
        return;
    }
    switch (step->pooling->mode) {
    case POOL_MEAN:
        ADD_CALL(c, "pooling.cuh", formatted(c->arena, "pool_mean%s", sizes), blocks, y, x, batch);
        break;
    case POOL_MEAN_SPREAD:
        ADD_CALL(c, "pooling.cuh", formatted(c->arena, "spread_mean%s", sizes), blocks, y, x, batch);
        break;
    case POOL_MAX_PICK:
        ADD_CALL(c, "pooling.cuh", formatted(c->arena, "pick_max%s", sizes), blocks, y, x, operand_of(last), batch);
        break;
    case POOL_MAX_SPREAD: {
        const GpuOperand winners = reserve_workspace(c, index, view_count(last));
        ADD_CALL(c, "pooling.cuh", formatted(c->arena, "find_winners%s", sizes), blocks_for(view_count(last) / lanes),
                 winners, x, batch);
        ADD_CALL(c, "pooling.cuh", formatted(c->arena, "spread_max%s", sizes), blocks, y, winners, operand_of(last),
                 batch);
    }
    }
}
