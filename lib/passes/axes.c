#include "passes/axes.h"

/* Returns the first axis that is longer than 1, or `end` if none comes before that. */
static int first_long_axis(const Shape *shape, int end) {
    int axis = 0;
    while (axis < end && shape->dims[axis] == 1) {
        axis++;
    }
    return axis;
}

/* A matmul is tiled along its batch axis if it has one. Otherwise it is tiled along the axis that is outermost in
 * memory in its first operand, which is either the rows or the contracted axis. */
static int matmul_axis(const Step *step, int operand) {
    const View a = step->inputs[0];
    const int rows = a.shape->rank - 2;
    const int batch = first_long_axis(a.shape, rows);
    if (batch < rows) {
        return batch;
    }
    if (a.strides[rows] < a.strides[rows + 1]) {
        return operand == 0 ? rows + 1 : operand == 1 ? rows : WHOLE;
    }
    return operand == 1 ? WHOLE : rows;
}

int shrunk_axis(const Step *step, int operand) {
    const View view = step_operand(step, operand);
    int axis = 0;
    if (step->kind == STEP_MAP) {
        axis = first_long_axis(view.shape, view.shape->rank);
    } else if (step->kind == STEP_MATMUL) {
        axis = matmul_axis(step, operand);
    } else if (step->kind == STEP_CONVOLUTION) {
        axis = operand == (step->convolution->mode == CONVOLVE_TO_FILTER ? 2 : 1) ? WHOLE : 0;
    }
    return axis < view.shape->rank ? axis : WHOLE;
}

int tiled_axis(const Step *step, int operand) {
    const int axis = shrunk_axis(step, operand);
    return axis != WHOLE && step_operand(step, operand).strides[axis] ? axis : WHOLE;
}

/* Whether cutting the view along `axis` also cuts its buffer into equal, contiguous parts. */
static bool partitions_buffer(View view, int axis) {
    int64_t reach[2] = {view.offset, view.offset};
    for (int other = 0; other < view.shape->rank; other++) {
        reach[view.strides[other] > 0] += other == axis ? 0 : view.strides[other] * (view.shape->dims[other] - 1);
    }
    return view.strides[axis] * view.shape->dims[axis] == view.buffer->count && reach[0] >= 0 &&
           reach[1] < view.strides[axis];
}

/* Whether an output that is not tiled can be had by adding up a partial result from each tile. */
static bool is_sum_over_tiles(const Step *step, int output) {
    if (step->kind == STEP_MAP) {
        return step->map.results[output].reduction == REDUCE_SUM && type_in(view_type(step->outputs[output]), FLOATS);
    }
    return step->kind != STEP_POOLING && !has_matmul_epilogue(step);
}

static int64_t extent_of(const Step *step) {
    if (step->kind == STEP_CONVOLUTION || step->kind == STEP_POOLING) {
        return step->kind == STEP_CONVOLUTION ? step->convolution->window.batch : step->pooling->window.batch;
    }
    const int axis = shrunk_axis(step, 0);
    return axis == WHOLE ? 1 : step->inputs[0].shape->dims[axis];
}

TileSplit tile_split_of(const Step *step) {
    const bool can_be_tiled = step->kind == STEP_MAP || step->kind == STEP_MATMUL || step->kind == STEP_CONVOLUTION ||
                              step->kind == STEP_POOLING;
    TileSplit split = {can_be_tiled ? extent_of(step) : 1};
    for (int i = 0; i < operand_count(step); i++) {
        const View view = step_operand(step, i);
        const int axis = can_be_tiled ? tiled_axis(step, i) : WHOLE;
        const double bytes = (double)view_footprint(view) * type_size(view_type(view));
        bool fits = true;
        if (axis != WHOLE) {
            split.tiled_bytes += bytes;
            fits = view.shape->dims[axis] == split.extent && partitions_buffer(view, axis);
        } else if (i >= step->input_count) {
            split.summed_bytes += bytes;
            fits = can_be_tiled && is_sum_over_tiles(step, i - step->input_count);
        } else {
            split.whole_bytes += bytes;
        }
        split.extent = fits ? split.extent : 1;
    }
    return split;
}
