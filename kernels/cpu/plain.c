/* Naive reference kernels, which compute an element at a time straight from the definitions. Tests compare the
 * optimized kernels with them. */
#include "kernels/cpu/kernels.h"

#include <math.h>
#include <string.h>

/* Holds one element of any type. */
typedef struct AnyElement {
    double parts[2];
} AnyElement;

static char *element(View view, int64_t index) {
    return (char *)view.buffer->data + view_locate(view, index) * type_size(view_type(view));
}

static double read_real(View view, int64_t index) {
    return tensor_real(&(Tensor){.type = view_type(view), .data = element(view, index)}, 0);
}

static void write_real(View view, int64_t index, double value) {
    tensor_set(&(Tensor){.type = view_type(view), .data = element(view, index)}, 0, (Number){value, 0});
}

static void compute_values(const Launch *launch, int64_t index, AnyElement *values) {
    const Map *map = &launch->step->map;
    for (int i = 0; i < map->length; i++) {
        const int *operands = map->code[i].operands;
        if (map->code[i].scalar == SCALAR_LOAD) {
            memcpy(&values[i], element(launch->step->inputs[operands[0]], index), type_size(map->code[i].type));
        } else {
            loop_for(cpu_of(launch), map, i)(1, &values[i], &values[operands[0]], &values[operands[1]],
                                             &values[operands[2]]);
        }
    }
}

/* Plain plans fuse nothing, so a map has one output. */
static void run_plain_map(const Launch *launch, char *workspace) {
    const MapLoops *loops = cpu_of(launch)->loops;
    const MapResult result = *launch->step->map.results;
    const View y = *launch->step->outputs;
    const DType type = view_type(y);
    const Reducer *reducer = &loops->reducers[result.reduction][type];
    const DType wide = reducer->total_type;
    AnyElement *values = (AnyElement *)workspace;
    char *totals = (char *)(values + MAX_OPERANDS + 1);
    if (result.reduction) {
        reducer->start(totals, y.buffer->count);
    }
    for (int64_t index = 0, count = view_count(y); index < count; index++) {
        compute_values(launch, index, values);
        if (result.reduction) {
            reducer->take(&(Tile){totals + view_locate(y, index) * type_size(wide), 0, 0}, &values[result.value], 1, 1);
        } else {
            memcpy(element(y, index), &values[result.value], type_size(type));
        }
    }
    if (result.reduction) {
        loops->casts[wide][type](y.buffer->count, y.buffer->data, totals, NULL, NULL);
    }
}

void prepare_plain_map(Arena *arena, Launch *launch) {
    const int64_t totals = launch->step->map.results->reduction ? launch->step->outputs->buffer->count : 0;
    launch->run = run_plain_map;
    launch->workspace_bytes = (MAX_OPERANDS + 1 + totals) * (int64_t)sizeof(AnyElement);
}

static void run_matmul(const Launch *launch, char *workspace) {
    const View a = launch->step->inputs[0];
    const View b = launch->step->inputs[1];
    const View c = launch->step->outputs[0];
    const int64_t rows = size_from_end(c.shape, 2);
    const int64_t columns = size_from_end(c.shape, 1);
    const int64_t depth = size_from_end(a.shape, 1);
    for (int64_t index = 0; index < c.buffer->count; index++) {
        const int64_t row = index / columns;
        double sum = launch->step->input_count > 2 ? read_real(launch->step->inputs[2], index) : 0;
        for (int64_t k = 0; k < depth; k++) {
            sum += read_real(a, row * depth + k) * read_real(b, (row / rows * depth + k) * columns + index % columns);
        }
        write_real(c, index, sum);
    }
}

void prepare_plain_matmul(Arena *arena, Launch *launch) {
    launch->run = run_matmul;
}

/* Returns the input pixel that a tap of an output pixel reads, or -1 for padding. Pixels are counted across the
 * batch. */
static int64_t tapped_pixel(const Window *window, int64_t output, int64_t tap) {
    int64_t pixel = 0;
    int64_t weight = 1;
    for (int i = WINDOW_AXES - 1; i >= 0; i--) {
        const WindowAxis *axis = &window->axes[i];
        const int64_t at = output % axis->output * axis->stride + tap % axis->taps * axis->dilation - axis->pad;
        if (at < 0 || at >= axis->input) {
            return -1;
        }
        pixel += at * weight;
        weight *= axis->input;
        output /= axis->output;
        tap /= axis->taps;
    }
    return pixel + output * weight;
}

static double *cleared_sums(const Launch *launch, char *workspace) {
    return memset(workspace, 0, launch->workspace_bytes);
}

static void write_sums(View view, const double *sums) {
    for (int64_t index = 0; index < view.buffer->count; index++) {
        write_real(view, index, sums[index]);
    }
}

static void run_convolution(const Launch *launch, char *workspace) {
    const Convolution *c = launch->step->convolution;
    const View *in = launch->step->inputs;
    const int64_t depth = c->window.channels / c->groups;
    double *sums = cleared_sums(launch, workspace);
    for (int64_t y = 0; y < c->window.batch * window_outputs(&c->window) * c->filters; y++) {
        const int64_t filter = y % c->filters;
        const int64_t first_channel = filter / (c->filters / c->groups) * depth;
        for (int64_t tap = 0; tap < window_taps(&c->window); tap++) {
            const int64_t pixel = tapped_pixel(&c->window, y / c->filters, tap);
            for (int64_t channel = 0; pixel >= 0 && channel < depth; channel++) {
                const int64_t x = pixel * c->window.channels + first_channel + channel;
                const int64_t w = (tap * depth + channel) * c->filters + filter;
                const int64_t to = c->mode == CONVOLVE_FORWARD ? y : c->mode == CONVOLVE_TO_INPUT ? x : w;
                sums[to] += read_real(in[0], c->mode == CONVOLVE_TO_INPUT ? y : x) *
                            read_real(in[1], c->mode == CONVOLVE_TO_FILTER ? y : w);
            }
        }
    }
    write_sums(launch->step->outputs[0], sums);
}

void prepare_plain_convolution(Arena *arena, Launch *launch) {
    launch->run = run_convolution;
    launch->workspace_bytes = launch->step->outputs->buffer->count * (int64_t)sizeof(double);
}

/* Sets `shares` to the weight that each tap of the window has in output element `y`. */
static void weigh_taps(const Step *step, int64_t y, double *shares) {
    const Window *window = &step->pooling->window;
    const bool is_max = step->pooling->mode >= POOL_MAX_PICK;
    int64_t inside = 0;
    int64_t best_tap = -1;
    double best = 0;
    for (int64_t tap = 0; tap < window_taps(window); tap++) {
        const int64_t pixel = tapped_pixel(window, y / window->channels, tap);
        const double x =
            is_max && pixel >= 0 ? read_real(step->inputs[0], pixel * window->channels + y % window->channels) : 0;
        if (pixel >= 0 && (inside++ == 0 || x > best || (isnan(x) && !isnan(best)))) {
            best_tap = tap;
            best = x;
        }
        shares[tap] = pixel >= 0;
    }
    for (int64_t tap = 0; tap < window_taps(window); tap++) {
        shares[tap] = is_max ? tap == best_tap : shares[tap] / (double)inside;
    }
}

static void run_pooling(const Launch *launch, char *workspace) {
    const Step *step = launch->step;
    const Window *window = &step->pooling->window;
    const bool spreads = step->pooling->mode == POOL_MEAN_SPREAD || step->pooling->mode == POOL_MAX_SPREAD;
    double *sums = cleared_sums(launch, workspace);
    double *shares = sums + step->outputs->buffer->count;
    for (int64_t y = 0; y < window->batch * window_outputs(window) * window->channels; y++) {
        weigh_taps(step, y, shares);
        for (int64_t tap = 0; tap < window_taps(window); tap++) {
            if (shares[tap] > 0) {
                const int64_t x =
                    tapped_pixel(window, y / window->channels, tap) * window->channels + y % window->channels;
                sums[spreads ? x : y] += shares[tap] * read_real(step->inputs[step->input_count - 1], spreads ? y : x);
            }
        }
    }
    write_sums(step->outputs[0], sums);
}

void prepare_plain_pooling(Arena *arena, Launch *launch) {
    const int64_t count = launch->step->outputs->buffer->count + window_taps(&launch->step->pooling->window);
    launch->run = run_pooling;
    launch->workspace_bytes = count * (int64_t)sizeof(double);
}
