/* ScaleAndTranslate, which resamples images with a choice of filters. tf.image.resize uses it for antialiasing. */
#include "ops/families.h"
#include "ops/image/sampling.h"

#include <float.h>
#include <math.h>

/* Each filter function returns the weights for distances of 0 or more. */
static Value lanczos(Graph *g, Value distance, double radius) {
    Value is_centre = compared(g, "LessEqual", distance, 1e-3);
    Value one = scalar_like(g, distance, 1);
    Value angle = scaled(g, where(g, is_centre, one, distance), M_PI);
    Value waves = mul(g, APPLY(g, "Sin", angle), APPLY(g, "Sin", scaled(g, angle, 1 / radius)));
    Value weights = where(g, is_centre, one, divide(g, scaled(g, waves, radius), square(g, angle)));
    return where_or_zero(g, compared(g, "LessEqual", distance, radius), weights);
}

/* The radius is three standard deviations. */
static Value gaussian(Graph *g, Value distance, double radius) {
    Value bell = APPLY(g, "Exp", scaled(g, square(g, distance), -4.5 / (radius * radius)));
    return where_or_zero(g, compared(g, "Less", distance, radius), bell);
}

static Value box(Graph *g, Value distance, double radius) {
    return scaled(g, one_minus(g, APPLY(g, "Sign", plus(g, distance, -radius / 2))), 0.5);
}

static Value triangle(Graph *g, Value distance, double radius) {
    return where_or_zero(g, compared(g, "Less", distance, radius), one_minus(g, distance));
}

static Value keys_cubic(Graph *g, Value distance, double radius) {
    return cubic_kernel(g, distance, 0, 0.5);
}

static Value mitchell_cubic(Graph *g, Value distance, double radius) {
    return cubic_kernel(g, distance, 1.0 / 3, 1.0 / 3);
}

typedef struct ResamplingFilter {
    const char *name;
    double radius;
    Value (*weigh)(Graph *g, Value distance, double radius);
} ResamplingFilter;

static const ResamplingFilter *filter_of(Arena *arena, const Node *n) {
    static const ResamplingFilter filters[] = {
        {"lanczos1", 1, lanczos},
        {"lanczos3", 3, lanczos},
        {"lanczos5", 5, lanczos},
        {"gaussian", 1.5, gaussian},
        {"box", 1, box},
        {"triangle", 1, triangle},
        {"keyscubic", 2, keys_cubic},
        {"mitchellcubic", 2, mitchell_cubic},
    };
    const char *name = attr_string(arena, n, "kernel_type");
    for (int i = 0; i < LENGTH(filters); i++) {
        if (str_equal(name, filters[i].name)) {
            return &filters[i];
        }
    }
    fail(arena, "gtape does not handle the kernel_type '%s'", name);
}

/* Returns the taps along one axis. A sample whose centre lies outside the image is zero, and any other is a weighted
 * mean of the pixels within the filter's radius. */
static Taps filter_taps(Graph *g, const Node *n, Value from, Value to, Value scale, Value shift) {
    const ResamplingFilter *filter = filter_of(g->arena, n);
    const DType type = scale->type;
    Value size = cast(g, from, type);
    Value step = APPLY(g, "Reciprocal", scale);
    Value blur = attr_bool(g->arena, n, "antialias") ? at_least(g, step, 1) : scalar_of(g, type, 1);
    Value reach = scaled(g, blur, filter->radius);
    Value count = cast(g, smaller(g, plus(g, scaled(g, APPLY(g, "Ceil", reach), 2), 1), size), TYPE_INT32);
    Value samples = expand_dims(g, cast(g, iota(g, to), type), 1);
    Value centres = sub(g, mul(g, plus(g, samples, 0.5), step), mul(g, step, shift));
    Value first = at_least(g, APPLY(g, "Ceil", plus(g, sub(g, centres, reach), -0.5)), 0);
    Value pixels = add(g, first, cast(g, iota(g, at_least(g, count, 1)), type));
    Value distances = APPLY(g, "Abs", mul(g, sub(g, plus(g, pixels, 0.5), centres), APPLY(g, "Reciprocal", blur)));
    Value counts = both(g, APPLY(g, "Less", pixels, size), lies_between(g, centres, scalar_of(g, type, 0), size));
    Value weights = where_or_zero(g, counts, filter->weigh(g, distances, filter->radius));
    Value total = reduced_keeping_dims(g, "Sum", weights, INTS(g, 1));
    total = where_or_zero(g, compared(g, "GreaterEqual", APPLY(g, "Abs", total), 1000 * FLT_MIN), total);
    return taps_within(g, (Taps){pixels, APPLY(g, "DivNoNan", weights, total), .is_padded = true}, from);
}

static void find_taps(Graph *g, const Node *n, Value from, Value to, Taps taps[2]) {
    Value scale = shaped(g, fixed_float(g, n, 2), SHAPE(2), "the scale");
    Value shift = shaped(g, fixed_float(g, n, 3), SHAPE(2), "the translation");
    require_all(g, compared(g, "Greater", scale, 0), "the scale must be positive");
    for (int i = 0; i < 2; i++) {
        taps[i] = filter_taps(g, n, entry(g, from, i), entry(g, to, i), entry(g, scale, i), entry(g, shift, i));
    }
}

static void decompose_scale_and_translate(Graph *g, const Node *n, Value *y) {
    Value images = with_rank(g, n->x[0], 4, "the images");
    Taps taps[2];
    find_taps(g, n, image_size(g, dims_of(g, images, 1, 3)), image_size(g, n->x[1]), taps);
    *y = cast(g, sampled_on_grid(g, images, taps), n->x[2]->type);
}

static void decompose_scale_and_translate_grad(Graph *g, const Node *n, Value *y) {
    Value dy = with_rank(g, n->x[0], 4, "the gradient");
    Value size = image_size(g, dims_of(g, with_rank(g, n->x[1], 4, "the images"), 1, 3));
    Taps taps[2];
    find_taps(g, n, size, dims_of(g, dy, 1, 3), taps);
    *y = cast(g, spread_from_grid(g, dy, taps, size), dy->type);
}

#define FILTERING "kernel_type='lanczos3' antialias=true"

const Op scale_and_translate_ops[] = {
    {"ScaleAndTranslate", "T int32 float32? float32?", "resized_images:float32", FILTERING, REALS,
     .decompose = decompose_scale_and_translate},
    {"ScaleAndTranslateGrad", "T T float32? float32?", "output", FILTERING, FLOATS,
     .decompose = decompose_scale_and_translate_grad},
    {0},
};
