/* Color ops: conversion between RGB and HSV, and the adjustment of hue, saturation and contrast. */
#include "ops/families.h"

/* The three channels of some images, each [..., 1]: red, green and blue, or hue, saturation and value. */
typedef struct Color {
    Value parts[3];
} Color;

static Color color_of(Graph *g, Value images) {
    require_all(g, compared(g, "Equal", extent(g, images, LAST_AXIS), 3), "the images must have 3 channels");
    const Value *parts = split_last(g, widened(g, images), 3);
    return (Color){{parts[0], parts[1], parts[2]}};
}

static Value images_of(Graph *g, const Node *n, Color color) {
    return cast(g, concat(g, color.parts, 3, int_scalar(g, LAST_AXIS)), n->x[0]->type);
}

/* If channels tie, red counts as the largest and blue as the smallest. That decides which gets the gradient. */
static Color to_hsv(Graph *g, Color rgb) {
    Value red = rgb.parts[0];
    Value green = rgb.parts[1];
    Value blue = rgb.parts[2];
    Value value = larger(g, larger(g, red, green), blue);
    Value range = sub(g, value, smaller(g, smaller(g, blue, green), red));
    Value sixths = NULL;
    for (int i = 2; i >= 0; i--) {
        Value lean = APPLY(g, "DivNoNan", sub(g, rgb.parts[(i + 1) % 3], rgb.parts[(i + 2) % 3]), range);
        Value sector = plus(g, lean, 2 * i);
        sixths = sixths ? where(g, APPLY(g, "Equal", rgb.parts[i], value), sector, sixths) : sector;
    }
    Value hue = scaled(g, sixths, 1.0 / 6);
    Value saturation = APPLY(g, "DivNoNan", range, where_or_zero(g, compared(g, "Greater", value, 0), value));
    return (Color){{where(g, compared(g, "Less", hue, 0), plus(g, hue, 1), hue), saturation, value}};
}

/* Returns how much red, green or blue (`primary` 0, 1 or 2) the pure color of a hue has, from 0 to 1. */
static Value share_in_hue(Graph *g, Value hue, int primary) {
    Value distance = APPLY(g, "Abs", plus(g, scaled(g, hue, 6), primary == 0 ? -3 : -2 * primary));
    return at_most(g, at_least(g, primary == 0 ? plus(g, distance, -1) : plus(g, neg(g, distance), 2), 0), 1);
}

static Color with_hue(Graph *g, Value hue, Value low, Value high) {
    Color rgb;
    for (int i = 0; i < 3; i++) {
        rgb.parts[i] = add(g, low, mul(g, share_in_hue(g, hue, i), sub(g, high, low)));
    }
    return rgb;
}

static Color to_rgb(Graph *g, Color hsv) {
    return with_hue(g, hsv.parts[0], mul(g, one_minus(g, hsv.parts[1]), hsv.parts[2]), hsv.parts[2]);
}

static void decompose_rgb_to_hsv(Graph *g, const Node *n, Value *y) {
    *y = images_of(g, n, to_hsv(g, color_of(g, n->x[0])));
}

static void decompose_hsv_to_rgb(Graph *g, const Node *n, Value *y) {
    *y = images_of(g, n, to_rgb(g, color_of(g, n->x[0])));
}

static Value adjustment(Graph *g, const Node *n) {
    return cast(g, shaped(g, fixed_float(g, n, 1), SCALAR_SHAPE, "the adjustment"), type_widened(n->x[0]->type));
}

static void decompose_adjust_hue(Graph *g, const Node *n, Value *y) {
    const Color rgb = color_of(g, n->x[0]);
    const Color hsv = to_hsv(g, rgb);
    Value hue = add(g, hsv.parts[0], adjustment(g, n));
    Value low = smaller(g, smaller(g, rgb.parts[2], rgb.parts[1]), rgb.parts[0]);
    *y = images_of(g, n, with_hue(g, sub(g, hue, APPLY(g, "Floor", hue)), low, hsv.parts[2]));
}

/* Each channel moves towards the largest, or away from it. Unlike a round trip through HSV, this is smooth at gray. */
static void decompose_adjust_saturation(Graph *g, const Node *n, Value *y) {
    Color rgb = color_of(g, n->x[0]);
    const Color hsv = to_hsv(g, rgb);
    Value factor = at_least(g, adjustment(g, n), 0);
    Value is_full = compared(g, "Greater", mul(g, hsv.parts[1], factor), 1);
    factor = where(g, is_full, APPLY(g, "DivNoNan", scalar_like(g, factor, 1), hsv.parts[1]), factor);
    factor = where_or_zero(g, compared(g, "Greater", hsv.parts[2], 0), factor);
    for (int i = 0; i < 3; i++) {
        rgb.parts[i] = add(g, hsv.parts[2], mul(g, sub(g, rgb.parts[i], hsv.parts[2]), factor));
    }
    *y = images_of(g, n, rgb);
}

static void decompose_adjust_contrast(Graph *g, const Node *n, Value *y) {
    Value images = widened(g, n->x[0]);
    Value mean = reduced_keeping_dims(g, "Mean", images, INTS(g, -3, -2));
    *y = cast(g, add(g, mul(g, sub(g, images, mean), adjustment(g, n)), mean), n->x[0]->type);
}

#define COLORING "output", "T=float32", FLOATS

const Op color_ops[] = {
    {"RGBToHSV", "T", COLORING, .decompose = decompose_rgb_to_hsv},
    {"HSVToRGB", "T", COLORING, .decompose = decompose_hsv_to_rgb},
    {"AdjustHue", "T float32?", COLORING, .decompose = decompose_adjust_hue},
    {"AdjustSaturation", "T float32?", COLORING, .decompose = decompose_adjust_saturation},
    {"AdjustContrastv2", "T float32?", COLORING, .decompose = decompose_adjust_contrast},
    {0},
};
