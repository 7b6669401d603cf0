/* Interpolation between pixels, shared by the image ops. sampling.h describes each function. */
#include "ops/image/sampling.h"

Taps linear_taps(Graph *g, Value positions) {
    Value at = expand_dims(g, positions, LAST_AXIS);
    Value last = int_scalar(g, LAST_AXIS);
    Value below = APPLY(g, "Floor", at);
    Value beyond = sub(g, at, below);
    return (Taps){concat(g, VALUES(below, APPLY(g, "Ceil", at)), last),
                  concat(g, VALUES(one_minus(g, beyond), beyond), last)};
}

Taps taps_within(Graph *g, Taps taps, Value size) {
    Value last = plus(g, size, -1);
    Value not_negative = where_or_zero(g, compared(g, "Greater", taps.pixels, 0), taps.pixels); /* NaN becomes 0 too */
    Value pixels = cast(g, smaller(g, not_negative, cast(g, last, taps.pixels->type)), TYPE_INT32);
    return (Taps){smaller(g, pixels, last), taps.weights, taps.is_padded};
}

Value cubic_kernel(Graph *g, Value distance, double b, double c) {
    Value near = polynomial(g, distance, (double[]){1 - b / 3, 0, 2 * b + c - 3, 2 - 1.5 * b - c}, 4);
    Value far = polynomial(g, distance, (double[]){4 * b / 3 + 4 * c, -2 * b - 8 * c, b + 5 * c, -b / 6 - c}, 4);
    return where(g, compared(g, "Less", distance, 1), near, where_or_zero(g, compared(g, "Less", distance, 2), far));
}

DType mixing_type(DType pixel_type) {
    return pixel_type == TYPE_FLOAT64 ? TYPE_FLOAT64 : TYPE_FLOAT32;
}

Value sampled_on_grid(Graph *g, Value images, const Taps taps[2]) {
    Value samples = cast(g, images, mixing_type(images->type));
    for (int i = 1; i >= 0; i--) {
        samples = APPLY_WITH(g, "_Resample", ATTRS(INT_ATTR("axis", i - 3), BOOL_ATTR("zero_rule", taps[i].is_padded)),
                             samples, taps[i].pixels, cast(g, taps[i].weights, samples->type));
    }
    return samples;
}

Value spread_from_grid(Graph *g, Value samples, const Taps taps[2], Value size) {
    Value images = cast(g, samples, mixing_type(samples->type));
    for (int i = 0; i < 2; i++) {
        images =
            APPLY_WITH(g, "_ResampleGrad", ATTRS(INT_ATTR("axis", i - 3), BOOL_ATTR("zero_rule", taps[i].is_padded)),
                       images, taps[i].pixels, cast(g, taps[i].weights, images->type), entry(g, size, i));
    }
    return images;
}

Value image_size(Graph *g, Value size) {
    Value pair = shaped(g, size, SHAPE(2), "the size");
    require_all(g, compared(g, "Greater", pair, 0), "the height and width must be positive");
    return pair;
}
