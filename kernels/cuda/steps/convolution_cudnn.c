/* Plans a convolution as a call of cuDNN, with its filter transposed, and its image padded if that is lopsided. */
#include "kernels/cuda/cudnn.h"
#include "kernels/cuda/steps/convolution.h"
#include "kernels/cuda/steps/steps.h"
#include "kernels/cuda/steps/window.h"
#include "kernels/cuda/trial.h"

#include <inttypes.h>

static int64_t reach_of(const WindowAxis *a) {
    return (a->output - 1) * a->stride + (a->taps - 1) * a->dilation + 1;
}

/* Returns the convolution as cuDNN can take it. If an axis needs more padding, or less, at its end than at its start,
 * it gets an image that includes the padding. */
static Convolution evenly_padded(Convolution n) {
    for (WindowAxis *a = n.window.axes; a < n.window.axes + WINDOW_AXES; a++) {
        a->stride = a->output == 1 ? min_i64(a->stride, a->input + 2 * a->pad) : a->stride;
        a->dilation = a->taps == 1 ? 1 : a->dilation;
        const int64_t spare = a->input + 2 * a->pad - reach_of(a);
        if (spare < 0 || spare >= a->stride) {
            *a = (WindowAxis){reach_of(a), a->output, a->taps, a->stride, a->dilation, 0};
        }
    }
    return n;
}

static Shape image_shape(const Window *w) {
    return SHAPE(w->batch, w->axes[0].input, w->axes[1].input, w->axes[2].input, w->channels);
}

static bool fits_32_bits(const Step *step, const Convolution *even) {
    double image = (double)even->window.batch * (double)even->window.channels;
    bool fits = true;
    for (int i = 0; i < WINDOW_AXES; i++) {
        const WindowAxis *a = &even->window.axes[i];
        image *= (double)a->input;
        fits &= step->convolution->window.axes[i].pad >= 0 && a->input + 2 * a->pad <= INT32_MAX;
    }
    for (int i = 0; i < operand_count(step); i++) {
        fits &= view_count(step_operand(step, i)) <= INT32_MAX;
    }
    return fits && image <= INT32_MAX;
}

static void add_transposing_call(GpuCommands *c, const CudnnCall *call, const Convolution *n,
                                 ConvolutionOperands given) {
    const int64_t depth = view_count(given.filter) / n->filters;
    const GpuOperand filter = reserve_workspace(c, view_type(given.filter), depth * n->filters);
    const View image = (n->mode == CONVOLVE_TO_INPUT ? aligned_place : aligned_copy)(c, given.image);
    const View result = (n->mode == CONVOLVE_FORWARD ? aligned_place : aligned_copy)(c, given.result);
    if (n->mode != CONVOLVE_TO_FILTER) {
        add_transposition(c, filter, operand_of(given.filter), depth, n->filters);
    }
    add_cudnn_call(c, call, operand_of(image), filter, operand_of(result));
    if (n->mode == CONVOLVE_TO_FILTER) {
        add_transposition(c, operand_of(given.filter), filter, n->filters, depth);
    } else {
        add_copy(c, n->mode == CONVOLVE_FORWARD ? given.result : given.image,
                 n->mode == CONVOLVE_FORWARD ? &result : &image);
    }
}

/* Copies the pixels that two images share, of which `to` begins `shifts` pixels earlier. The others become zeros. */
static void add_shifted_copy(GpuCommands *c, View to, View from, const int64_t shifts[WINDOW_AXES]) {
    const View whole = to;
    for (int axis = 1; axis <= WINDOW_AXES; axis++) {
        const int64_t to_start = clamp(shifts[axis - 1], 0, to.shape->dims[axis]);
        const int64_t from_start = clamp(-shifts[axis - 1], 0, from.shape->dims[axis]);
        const int64_t count = min_i64(to.shape->dims[axis] - to_start, from.shape->dims[axis] - from_start);
        to = view_sliced(c->arena, to, axis, to_start, count, 1);
        from = view_sliced(c->arena, from, axis, from_start, count, 1);
    }
    if (view_count(to) < view_count(whole)) {
        add_copy(c, whole, NULL);
    }
    if (view_count(to) > 0) {
        add_strided_copy(c, to, from);
    }
}

static void add_padded_call(GpuCommands *c, const CudnnCall *call, const Step *step, const Convolution *even) {
    const Window *window = &step->convolution->window;
    const bool is_to_input = even->mode == CONVOLVE_TO_INPUT;
    const Shape shapes[] = {image_shape(window), image_shape(&even->window)};
    ConvolutionOperands operands = convolution_operands(step);
    View image = operands.image;
    int64_t shifts[WINDOW_AXES];
    bool is_even = shape_equal(&shapes[0], &shapes[1]);
    for (int i = 0; i < WINDOW_AXES; i++) {
        shifts[i] = (window->axes[i].pad - even->window.axes[i].pad) * (is_to_input ? -1 : 1);
        is_even &= shifts[i] == 0;
    }
    view_reshape(c->arena, &image, &shapes[0]);
    operands.image = is_even ? image : temporary(c, view_type(image), &shapes[1]);
    if (!is_even && !is_to_input) {
        add_shifted_copy(c, operands.image, image, shifts);
    }
    add_transposing_call(c, call, even, operands);
    if (!is_even && is_to_input) {
        add_shifted_copy(c, image, operands.image, shifts);
    }
}

/* Keeps the window and its padding, on few pixels and channels. */
static CudnnConvolution shrunk(CudnnConvolution small) {
    enum { BATCH = 2, MOST_GROUPS = 3, OUTPUTS = 3, CHANNELS = 8 };
    Convolution *n = &small.convolution;
    const int64_t groups = min_i64(n->groups, MOST_GROUPS);
    n->window.batch = BATCH;
    n->window.channels = groups * trial_size(n->window.channels / n->groups, CHANNELS);
    n->filters = groups * trial_size(n->filters / n->groups, 2 * (int64_t)CHANNELS);
    n->groups = groups;
    for (WindowAxis *a = n->window.axes; a < n->window.axes + WINDOW_AXES; a++) {
        const int64_t dropped = clamp((a->input - OUTPUTS) / a->stride, 0, max_i64(a->output - OUTPUTS, 0));
        a->output -= dropped;
        a->input -= dropped * a->stride;
    }
    return small;
}

static Step *small_step(Lowering *l, const void *recipe) {
    const CudnnConvolution *small = recipe;
    const Convolution *n = &small->convolution;
    const Shape image = image_shape(&n->window);
    const Shape filter = SHAPE(window_taps(&n->window), n->window.channels / n->groups, n->filters);
    const Shape result = SHAPE(n->window.batch, window_outputs(&n->window), n->filters);
    const View inputs[] = {trial_data(l, small->type, n->mode == CONVOLVE_TO_INPUT ? result : image),
                           trial_data(l, small->type, n->mode == CONVOLVE_TO_FILTER ? result : filter)};
    lower_step(l, (Step){STEP_CONVOLUTION, .convolution = n}, inputs, LENGTH(inputs), small->type,
               n->mode == CONVOLVE_FORWARD    ? result
               : n->mode == CONVOLVE_TO_INPUT ? image
                                              : filter);
    return *l->steps.items;
}

static void add_small_call(GpuCommands *c, const Step *step, const void *recipe) {
    const CudnnCall *call = describe_for_cudnn(c->arena, c->gpu, recipe, INT64_MAX);
    if (!call) {
        fail_as(c->arena, FAILURE_OF_DEVICE, "it takes no small data of that layout");
    }
    add_transposing_call(c, call, step->convolution, convolution_operands(step));
}

/* A huge window leaves no small problem to try. */
static bool convolution_passes_trial(GpuCommands *c, CudnnConvolution asked) {
    enum { MOST_TRIED_TERMS = 1 << 20 };
    const CudnnConvolution small = shrunk(asked);
    const Convolution *n = &small.convolution;
    if (max_i64(window_inputs(&n->window), window_outputs(&n->window)) * window_taps(&n->window) > MOST_TRIED_TERMS) {
        return false;
    }
    const bool uses_tf32 = small.type == TYPE_FLOAT32 && gpu_uses_tf32(c->gpu);
    const char *layout =
        formatted(c->arena, "convolution %d %d %d %d %" PRId64 " %" PRId64 " %s", n->mode, small.type, small.choice,
                  uses_tf32, n->filters, n->groups, window_text(c->arena, &n->window, TYPE_INT32));
    return passes_trial(c->gpu, &(LibraryTrial){"cuDNN's convolution", layout, &small, small_step, add_small_call,
                                                .uses_tf32 = uses_tf32});
}

bool convolves_with_cudnn(GpuCommands *c, const Step *step) {
    CudnnConvolution asked = {evenly_padded(*step->convolution), view_type(*step->outputs)};
    const Shape image = image_shape(&asked.convolution.window);
    if (!fits_32_bits(step, &asked.convolution) || !gpu_has_cudnn(c->gpu)) {
        return false;
    }
    const bool is_padded = window_inputs(&asked.convolution.window) != window_inputs(&step->convolution->window);
    const int64_t room = workspace_room(c) - (is_padded ? shape_count(&image) * type_size(asked.type) : 0);
    const CudnnCall *call = NULL;
    while (room >= 0 && asked.choice < CUDNN_CHOICES && !(call = describe_for_cudnn(c->arena, c->gpu, &asked, room))) {
        asked.choice++;
    }
    if (!call || !convolution_passes_trial(c, asked)) {
        return false;
    }
    add_padded_call(c, call, step, &asked.convolution);
    return true;
}
