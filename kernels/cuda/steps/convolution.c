/* Convolutions on the GPU. Depthwise ones have direct kernels. The others go to cuDNN if they can, and else through
 * im2col and cuBLAS for a tile of output pixels at a time. */
#include "kernels/cuda/steps/convolution.h"

#include "kernels/cuda/cublas.h"
#include "kernels/cuda/steps/steps.h"
#include "kernels/cuda/steps/tiling.h"
#include "kernels/cuda/steps/window.h"

#include <inttypes.h>

enum { MOST_PATCH_BYTES = 256 << 20 };

typedef struct Convolver {
    GpuCommands *commands;
    const Step *step;
    const Convolution *convolution;
    ConvolutionOperands operands;
    int64_t pixels; /* of the result */
} Convolver;

static void add_depthwise(const Convolver *v) {
    GpuCommands *c = v->commands;
    const Window *window = &v->convolution->window;
    const int64_t multiplier = v->convolution->filters / window->channels;
    const int lanes = multiplier > 1 ? 1 : lanes_for(v->step, window->channels);
    const DType index = window_index_type(v->step, window, 0);
    const char *sizes =
        formatted(c->arena, "%s, %d, %" PRId64, window_text(c->arena, window, index), lanes, multiplier);
    const int64_t packs = view_count(*v->step->outputs) / lanes;
    const GpuOperand first = operand_of(v->step->inputs[0]);
    const GpuOperand second = operand_of(v->step->inputs[1]);
    if (v->convolution->mode != CONVOLVE_TO_FILTER) {
        const char *name = v->convolution->mode == CONVOLVE_FORWARD ? "depthwise" : "depthwise_to_input";
        ADD_CALL(c, "windows.cuh", formatted(c->arena, "%s<%s>", name, sizes), blocks_for(packs),
                 operand_of(*v->step->outputs), first, second, number_operand(window->batch));
        return;
    }
    const ReductionTiling tiling = tiling_for(index, packs, v->pixels, false);
    const GpuOperand totals = place_for_totals(c, &tiling, REDUCE_SUM, v->operands.filter);
    ADD_CALL(c, "windows.cuh",
             formatted(c->arena, "depthwise_to_filter<%s, %s>", sizes, tiling_text(c->arena, &tiling)),
             tiling_blocks(&tiling), totals, first, second, TILING_SIZES(&tiling));
    join_parts(c, &tiling, REDUCE_SUM, v->operands.filter, totals);
}

/* In a pointwise (1x1) convolution, the image is already its own im2col matrix. */
static bool is_pointwise(const Window *window) {
    bool is = true;
    for (const WindowAxis *a = window->axes; a < window->axes + WINDOW_AXES; a++) {
        is &= a->taps == 1 && a->pad == 0 && a->input == a->output && (a->stride == 1 || a->output == 1);
    }
    return is;
}

static CublasMatrix transposed(CublasMatrix matrix) {
    matrix.is_transposed = true;
    return matrix;
}

/* The convolution's groups are the GEMM's batch. */
static void add_tile_gemm(const Convolver *v, GpuOperand workspace, int64_t first, int64_t count) {
    const Convolution *n = v->convolution;
    const int64_t depth = window_taps(&n->window) * n->window.channels / n->groups;
    const int64_t filters = n->filters / n->groups;
    const CublasMatrix patches = {workspace, depth * n->groups, depth};
    const CublasMatrix filter = {operand_of(v->operands.filter), n->filters, filters};
    const CublasMatrix result = {operand_moved(operand_of(v->operands.result), first * n->filters), n->filters,
                                 filters};
    add_gemm(v->commands,
             n->mode == CONVOLVE_FORWARD ? (CublasGemm){count, filters, depth, n->groups, patches, filter, result}
             : n->mode == CONVOLVE_TO_INPUT
                 ? (CublasGemm){count, depth, filters, n->groups, result, transposed(filter), patches}
                 : (CublasGemm){depth, filters, count, n->groups, transposed(patches), result, filter, first > 0});
}

/* A tile is a number of whole images, or else part of one. */
static int64_t pixels_in_a_tile(const Convolver *v, int64_t patch) {
    const int64_t bytes = min_i64(MOST_PATCH_BYTES, workspace_room(v->commands));
    const int64_t fitting = bytes / (patch * type_size(view_type(v->operands.image)));
    const int64_t image = window_outputs(&v->convolution->window);
    return fitting >= image ? min_i64(fitting / image * image, v->pixels) : max_i64(fitting, 1);
}

static void add_tiles(const Convolver *v) {
    GpuCommands *c = v->commands;
    const Convolution *n = v->convolution;
    const int64_t patch = window_taps(&n->window) * n->window.channels;
    const int64_t tile = pixels_in_a_tile(v, patch);
    const int64_t outputs = window_outputs(&n->window);
    const int lanes = lanes_for(v->step, n->window.channels / n->groups);
    const char *window = window_text(c->arena, &n->window, window_index_type(v->step, &n->window, tile * patch));
    const char *sizes = formatted(c->arena, "%s, %d, %" PRId64, window, lanes, n->groups);
    const GpuOperand workspace = reserve_workspace(c, view_type(v->operands.image), tile * patch);
    for (int64_t first = 0, count = 0; first < v->pixels; first += count) {
        count = min_i64(tile, tile < outputs ? outputs - first % outputs : v->pixels - first);
        if (n->mode != CONVOLVE_TO_INPUT) {
            ADD_CALL(c, "windows.cuh", formatted(c->arena, "im2col<%s>", sizes), blocks_for(count * patch / lanes),
                     workspace, operand_of(v->operands.image), number_operand(first), number_operand(count));
        }
        add_tile_gemm(v, workspace, first, count);
        if (n->mode == CONVOLVE_TO_INPUT) {
            const int64_t start = first / outputs * window_inputs(&n->window);
            const int64_t end = ceil_div(first + count, outputs) * window_inputs(&n->window);
            ADD_CALL(c, "windows.cuh", formatted(c->arena, "col2im<%s, %s>", sizes, truth_text(first % outputs)),
                     blocks_for((end - start) * n->window.channels / lanes), operand_of(v->operands.image), workspace,
                     number_operand(first), number_operand(count), number_operand(start), number_operand(end));
        }
    }
}

static void add_own_kernels(GpuCommands *c, const Step *step) {
    const Convolution *n = step->convolution;
    const Convolver v = {c, step, n, convolution_operands(step), n->window.batch * window_outputs(&n->window)};
    if (has_a_group_for_each_channel(n)) {
        add_depthwise(&v);
    } else if (is_pointwise(&n->window)) {
        add_tile_gemm(&v, operand_of(v.operands.image), 0, v.pixels);
    } else {
        add_tiles(&v);
    }
}

static void add_in_float32(GpuCommands *c, Step step) {
    const View y = *step.outputs;
    View wide[] = {widened_copy(c, step.inputs[0]), widened_copy(c, step.inputs[1]),
                   temporary(c, TYPE_FLOAT32, y.shape)};
    step.inputs = wide;
    step.outputs = &wide[2];
    add_own_kernels(c, &step);
    add_strided_copy(c, y, wide[2]);
}

void cuda_convolution(GpuCommands *c, const Step *step) {
    if (!has_a_group_for_each_channel(step->convolution)) {
        if (convolves_with_cudnn(c, step)) {
            return;
        }
        c->launch->lacks = "cuDNN";
    }
    if (type_in(view_type(*step->outputs), WIDE_FLOATS)) {
        add_own_kernels(c, step);
    } else {
        add_in_float32(c, *step);
    }
}
