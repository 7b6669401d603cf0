#include "io/picture.h"

#include "io/raster.h"
#include "io/sole.h"

#include <inttypes.h>
#include <math.h>

enum { MAX_CHANNELS = 4 };

bool is_picture(Bytes bytes) {
    return is_png(bytes) || is_jpeg(bytes);
}

static bool has_colour(int64_t channels) {
    return channels >= 3;
}

static bool has_alpha(int64_t channels) {
    return channels % 2 == 0;
}

static int white_level(const Raster *raster) {
    return (1 << 8 * raster->sample_size) - 1;
}

static bool is_on_its_side(const Raster *raster) {
    return raster->orientation > 4;
}

typedef struct Pixel {
    int colour[3];
    int alpha;
} Pixel;

/* Returns the pixel at (y, x) of the picture after its EXIF orientation is applied. */
static Pixel pixel_at(const Raster *raster, int64_t y, int64_t x) {
    static const bool from_bottom[] = {[3] = true, [4] = true, [6] = true, [7] = true, [8] = false};
    static const bool from_right[] = {[2] = true, [3] = true, [7] = true, [8] = true};
    int64_t row = is_on_its_side(raster) ? x : y;
    int64_t column = is_on_its_side(raster) ? y : x;
    row = from_bottom[raster->orientation] ? raster->height - 1 - row : row;
    column = from_right[raster->orientation] ? raster->width - 1 - column : column;
    const uint8_t *at = raster->samples + (row * raster->width + column) * raster->channels * raster->sample_size;
    int levels[MAX_CHANNELS] = {0};
    for (int i = 0; i < raster->channels; i++, at += raster->sample_size) {
        levels[i] = raster->sample_size == 2 ? at[0] << 8 | at[1] : at[0];
    }
    const int step = has_colour(raster->channels);
    return (Pixel){{levels[0], levels[step], levels[2 * step]},
                   has_alpha(raster->channels) ? levels[raster->channels - 1] : white_level(raster)};
}

/* Grey is the luma of ITU-R BT.601, rounded to a whole level. */
static int channel_level(const Pixel *pixel, int channel, int channels) {
    if (has_alpha(channels) && channel == channels - 1) {
        return pixel->alpha;
    }
    const int *rgb = pixel->colour;
    return has_colour(channels) ? rgb[channel] : (299 * rgb[0] + 587 * rgb[1] + 114 * rgb[2] + 500) / 1000;
}

/* Returns whether a shape has no channel axis: [?,28,28] is a batch of grey pictures, but [28,28,3] is one in
 * colour. */
static bool lacks_channels(const Shape *shape) {
    return shape->rank == 2 || (shape->rank == 3 && shape->dims[2] > MAX_CHANNELS);
}

static int wanted_channels(const Shape *wanted, int stored) {
    const int64_t last = lacks_channels(wanted) ? 1 : wanted->rank >= 3 ? size_from_end(wanted, 1) : UNKNOWN;
    return last >= 1 && last <= MAX_CHANNELS ? (int)last : stored;
}

static Shape fitting_shape(Arena *arena, const Shape *picture, const Shape *wanted) {
    const int axes = lacks_channels(wanted) ? 2 : 3;
    Shape shape = wanted->rank > axes ? SHAPE(1) : SCALAR_SHAPE;
    shape_extend(arena, &shape, picture, 0, axes);
    return shape;
}

const Tensor *picture_read(Arena *arena, Bytes bytes, const char *name, const Recipient *recipient, double low,
                           double high) {
    Arena *scratch = arena_child(arena);
    const Raster raster = raster_read(scratch, bytes, name);
    const Shape wanted = recipient ? recipient->shape : UNKNOWN_SHAPE;
    const int64_t height = is_on_its_side(&raster) ? raster.width : raster.height;
    const int64_t width = is_on_its_side(&raster) ? raster.height : raster.width;
    const int channels = wanted_channels(&wanted, raster.channels);
    const Shape shape = fitting_shape(arena, &SHAPE(height, width, channels), &wanted);
    if (recipient && !shape_compatible(&shape, &wanted)) {
        fail(arena,
             "%s is %" PRId64 " high and %" PRId64 " wide, which makes %s, and '%s' has the shape %s; pictures are "
             "not resized, and their channels come last",
             name, height, width, shape_text(arena, &shape), recipient->name, shape_text(arena, &wanted));
    }
    Tensor *tensor = tensor_new(arena, TYPE_FLOAT64, &shape);
    double *next = tensor->data;
    for (int64_t i = 0; i < height * width; i++) {
        const Pixel pixel = pixel_at(&raster, i / width, i % width);
        if (pixel.alpha != white_level(&raster) && !has_alpha(channels)) {
            fail(arena, "%s has transparent pixels, and the tensor has no channel for that; give it a background",
                 name);
        }
        for (int channel = 0; channel < channels; channel++) {
            *next++ = low + (high - low) * channel_level(&pixel, channel, channels) / white_level(&raster);
        }
    }
    arena_free(scratch);
    return tensor;
}

/* Returns the result's shape as [height, width, channels]. */
static Shape map_shape(Arena *arena, const NamedTensor *result) {
    const Shape *shape = &result->tensor->shape;
    const bool is_batch = shape->dims[0] == 1 && (shape->rank == 4 || (shape->rank == 3 && lacks_channels(shape)));
    const int64_t *dims = shape->dims + is_batch;
    const int rank = shape->rank - is_batch;
    if (rank != 2 && rank != 3) {
        fail(arena, "'%s' has the shape %s, and a heat map shows one picture: height x width, or that x channels",
             result->name, shape_text(arena, shape));
    }
    return SHAPE(dims[0], dims[1], rank == 3 ? dims[2] : 1);
}

static double largest_magnitude(Arena *arena, const NamedTensor *result, int64_t begin, int64_t end) {
    double largest = 0;
    for (int64_t i = begin; i < end; i++) {
        const Number number = tensor_get(result->tensor, i);
        const double magnitude = hypot((double)number.real, number.imaginary);
        if (!isfinite(magnitude)) {
            fail(arena, "'%s' is not finite, which a heat map cannot show; --check-numerics finds the cause",
                 result->name);
        }
        largest = fmax(largest, magnitude);
    }
    return largest;
}

void picture_write(Arena *arena, Sink *sink, const NamedTensors *results) {
    const NamedTensor *result = sole_result(arena, results, "png", false);
    const Shape shape = map_shape(arena, result);
    const int64_t pixels = shape_span(&shape, 0, 2);
    const int64_t depth = shape.dims[2];
    const double peak = largest_magnitude(arena, result, 0, pixels * depth);
    const Raster map = {shape.dims[0], shape.dims[1], 3, 1, 1, NEW_ARRAY(arena, uint8_t, 3 * pixels)};
    for (int64_t i = 0; i < pixels && peak > 0; i++) {
        const double share = largest_magnitude(arena, result, i * depth, (i + 1) * depth) / peak;
        for (int channel = 0; channel < 3; channel++) {
            map.samples[3 * i + channel] = clamp(lround((3 * share - channel) * UINT8_MAX), 0, UINT8_MAX);
        }
    }
    const Bytes png = raster_as_png(arena, &map);
    sink_write(sink, png.data, png.size);
}
