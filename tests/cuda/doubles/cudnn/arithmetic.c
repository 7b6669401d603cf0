/* Computes each pass directly, on copies in double precision. */
#include "tests/cuda/doubles/cudnn/convolution.h"

#include <stdlib.h>

enum { IN_PADDING = -1 };

static double *copy_as_doubles(const Convolution *convolution, Role role) {
    const Array *array = &convolution->arrays[role];
    const bool rounds = array->type == NV_CUDA_R_32F && convolution->settings.math != NV_CUDNN_FMA_MATH;
    double *copy = allocate(elements_of(array) * sizeof *copy);
    for (int64_t i = 0; role != convolution->result && i < elements_of(array); i++) {
        const double value = creal(load_element(array->type, convolution->starts[role], i));
        copy[i] = rounds ? round_to_tf32((float)value) : value;
    }
    return copy;
}

/* Finds the input's pixel that a tap of the filter joins to the output's. Pixels are numbered through the batch. */
static int64_t input_pixel(const Convolution *convolution, int64_t output_pixel, int64_t tap) {
    const Array *arrays = convolution->arrays;
    int64_t pixel = 0;
    int64_t step = 1;
    for (int i = SPATIAL_AXES - 1; i >= 0; i--) {
        const Axis axis = convolution->settings.axes[i];
        const int64_t place = output_pixel % arrays[OUTPUT].sides[i] * axis.stride +
                              tap % arrays[FILTER].sides[i] * axis.dilation - axis.pad;
        if (place < 0 || place >= arrays[INPUT].sides[i]) {
            return IN_PADDING;
        }
        pixel += place * step;
        step *= arrays[INPUT].sides[i];
        output_pixel /= arrays[OUTPUT].sides[i];
        tap /= arrays[FILTER].sides[i];
    }
    return pixel + output_pixel * step;
}

static void add_products(Role result, double *input, double *filter, double *output, int channels) {
    for (int i = 0; i < channels; i++) {
        if (result == OUTPUT) {
            *output += input[i] * filter[i];
        } else if (result == INPUT) {
            input[i] += *output * filter[i];
        } else {
            filter[i] += *output * input[i];
        }
    }
}

static void add_tap(const Convolution *convolution, double *const *values, int64_t output_pixel, int64_t tap) {
    const Array *filter = &convolution->arrays[FILTER];
    const int64_t pixel = input_pixel(convolution, output_pixel, tap);
    const int groups = convolution->settings.groups;
    for (int k = 0; pixel != IN_PADDING && k < filter->count; k++) {
        const int group = k / (filter->count / groups);
        add_products(convolution->result, &values[INPUT][(pixel * groups + group) * filter->channels],
                     &values[FILTER][(k * positions_of(filter) + tap) * filter->channels],
                     &values[OUTPUT][output_pixel * filter->count + k], filter->channels);
    }
}

static void store_result(const Convolution *convolution, const double *sums) {
    const Array *array = &convolution->arrays[convolution->result];
    void *start = (void *)convolution->starts[convolution->result];
    for (int64_t i = 0; i < elements_of(array); i++) {
        const double kept = convolution->beta == 0 ? 0 : convolution->beta * creal(load_element(array->type, start, i));
        store_element(array->type, start, i, convolution->alpha * sums[i] + kept);
    }
}

void compute_convolution(const void *arguments) {
    const Convolution *convolution = arguments;
    const Array *arrays = convolution->arrays;
    double *values[ROLES];
    for (Role role = 0; role < ROLES; role++) {
        values[role] = copy_as_doubles(convolution, role);
    }
    for (int64_t pixel = 0; pixel < arrays[OUTPUT].count * positions_of(&arrays[OUTPUT]); pixel++) {
        for (int64_t tap = 0; tap < positions_of(&arrays[FILTER]); tap++) {
            add_tap(convolution, values, pixel, tap);
        }
    }
    store_result(convolution, values[convolution->result]);
    for (Role role = 0; role < ROLES; role++) {
        free(values[role]);
    }
}
