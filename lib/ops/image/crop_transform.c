/* CropAndResize and ImageProjectiveTransform, which sample images at positions that depend on data. */
#include "ops/families.h"
#include "ops/image/sampling.h"

/* Combines taps along the rows and the columns into 2-D taps [images, height, width, row taps, column taps]. The pixel
 * indices count through the whole batch. */
static Taps around_points(Graph *g, Value sizes, Value image_numbers, Taps rows, Taps columns) {
    Value height = entry(g, sizes, 1);
    Value width = entry(g, sizes, 2);
    Value first_rows = mul(g, reshape(g, image_numbers, INTS(g, -1, 1, 1, 1)), height);
    Value row_starts = mul(g, add(g, first_rows, taps_within(g, rows, height).pixels), width);
    return (Taps){add(g, expand_dims(g, row_starts, 4), expand_dims(g, taps_within(g, columns, width).pixels, 3)),
                  mul(g, expand_dims(g, rows.weights, 4), expand_dims(g, columns.weights, 3))};
}

static Value pixels_at(Graph *g, Value images, Taps points) {
    Value table = reshape(g, images, JOIN(g, span_of(g, images, 0, 3), dims_of(g, images, 3, 4)));
    return gather(g, table, points.pixels, 0, 0);
}

static Value mixed(Graph *g, Value pixels, Taps points) {
    Value weights = cast(g, expand_dims(g, points.weights, LAST_AXIS), pixels->type);
    return reduced(g, "Sum", mul(g, pixels, weights), INTS(g, 3, 4));
}

/* Ties round away from zero. The weights are OnesLike of the positions, so the positions stay connected and get a zero
 * gradient, as they would through Round. */
static Taps nearest_tap(Graph *g, Value positions) {
    Value at = expand_dims(g, positions, LAST_AXIS);
    return (Taps){mul(g, APPLY(g, "Sign", at), rounded_up_at_half(g, APPLY(g, "Abs", at))), APPLY(g, "OnesLike", at)};
}

static Value last_pixel(Graph *g, Value sizes, int axis, DType type) {
    return cast(g, plus(g, entry(g, sizes, axis), -1), type);
}

/* Returns whether a string attribute is `first`. Fails unless it is `first` or `second`. */
static bool is_first_choice(Arena *arena, const Node *n, const char *name, const char *first, const char *second) {
    const char *choice = attr_string(arena, n, name);
    if (!str_equal(choice, first) && !str_equal(choice, second)) {
        fail(arena, "gtape does not handle the %s '%s'", name, choice);
    }
    return str_equal(choice, first);
}

typedef struct Crops {
    Value sizes; /* the shape of the images */
    Value image_numbers;
    Taps taps[2];    /* [boxes, height, 1, taps] and [boxes, 1, width, taps] */
    Value is_inside; /* [boxes, height, width, 1] */
} Crops;

/* Returns the positions of `count` evenly spaced samples between each box's edges. A single sample lies in the
 * middle. */
static Value box_positions(Graph *g, Value low, Value high, Value last, Value count) {
    Value gaps = cast(g, at_least(g, plus(g, count, -1), 1), last->type);
    Value step = divide(g, mul(g, sub(g, high, low), last), gaps);
    Value spaced = add(g, mul(g, low, last), mul(g, cast(g, iota(g, count), last->type), step));
    return where(g, compared(g, "Greater", count, 1), spaced, mul(g, scaled(g, add(g, low, high), 0.5), last));
}

/* Input `first` holds the boxes, and the next holds the index of each box's image. */
static Crops crops_of(Graph *g, const Node *n, int first, Value sizes, Value crop_size) {
    check_when_planned(g, n);
    const bool is_linear = is_first_choice(g->arena, n, "method", "bilinear", "nearest");
    Value boxes = shaped(g, fixed_float(g, n, first), SHAPE(UNKNOWN, 4), "the boxes");
    Value numbers = shaped(g, n->x[first + 1], SHAPE(boxes->shape->dims[0]), "the boxes' indices");
    require_all(g, APPLY(g, "IsFinite", boxes), "the boxes must be finite");
    Crops crops = {sizes, gather(g, iota(g, entry(g, sizes, 0)), numbers, 0, 0)};
    const Value *edges = split_last(g, boxes, 4);
    Value is_inside[2];
    for (int i = 0; i < 2; i++) {
        Value last = last_pixel(g, sizes, 1 + i, boxes->type);
        Value at = expand_dims(g, box_positions(g, edges[i], edges[2 + i], last, entry(g, crop_size, i)), 2 - i);
        crops.taps[i] = is_linear ? linear_taps(g, at) : nearest_tap(g, at);
        is_inside[i] = lies_between(g, at, scalar_like(g, at, 0), last);
    }
    crops.is_inside = expand_dims(g, both(g, is_inside[0], is_inside[1]), LAST_AXIS);
    return crops;
}

static Taps crop_points(Graph *g, const Crops *crops) {
    return around_points(g, crops->sizes, crops->image_numbers, crops->taps[0], crops->taps[1]);
}

static Value cropped(Graph *g, Value images, const Crops *crops, DType type) {
    const Taps points = crop_points(g, crops);
    return mixed(g, cast(g, pixels_at(g, images, points), type), points);
}

static void decompose_crop(Graph *g, const Node *n, Value *y) {
    Value images = with_rank(g, n->x[0], 4, "the images");
    const Crops crops = crops_of(g, n, 1, shape_of(g, images), image_size(g, n->x[3]));
    Value outside = scalar_like(g, n->x[1], attr_float(g->arena, n, "extrapolation_value"));
    *y = where(g, crops.is_inside, cropped(g, images, &crops, outside->type), outside);
}

static void decompose_crop_grad_image(Graph *g, const Node *n, Value *y) {
    Value sizes = shaped(g, n->x[3], SHAPE(4), "the images' sizes");
    Value dy = with_rank(g, fixed_float(g, n, 0), 4, "the gradient");
    const DType type = attr_type(g->arena, n, "T");
    if (!type_in(type, FLOATS)) {
        fail(g->arena, "gtape has no %s for %s", n->op->name, type_name(type));
    }
    const Crops crops = crops_of(g, n, 1, sizes, dims_of(g, dy, 1, 3));
    const Taps points = crop_points(g, &crops);
    Value shares = expand_dims(g, expand_dims(g, where_or_zero(g, crops.is_inside, dy), 3), 3);
    Value count = reduced(g, "Prod", gather(g, sizes, INTS(g, 0, 1, 2), 0, 0), INTS(g, 0));
    Value terms = mul(g, shares, expand_dims(g, points.weights, LAST_AXIS));
    *y = cast(g, reshape(g, APPLY(g, "UnsortedSegmentSum", terms, points.pixels, count), sizes), type);
}

/* The image's derivative along an axis is found by sampling it with the weights -1 and 1 on that axis's two taps. */
static void decompose_crop_grad_boxes(Graph *g, const Node *n, Value *y) {
    if (!str_equal(attr_string(g->arena, n, "method"), "bilinear")) {
        fail(g->arena, "the method must be 'bilinear'");
    }
    Value dy = with_rank(g, fixed_float(g, n, 0), 4, "the gradient");
    Value images = with_rank(g, n->x[1], 4, "the images");
    const Crops crops = crops_of(g, n, 2, shape_of(g, images), dims_of(g, dy, 1, 3));
    Value zero = scalar_like(g, dy, 0);
    Value one = scalar_like(g, dy, 1);
    Value by_edge[4];
    for (int i = 0; i < 2; i++) {
        Crops slopes = crops;
        slopes.taps[i].weights = broadcast_like(g, cast(g, INTS(g, -1, 1), dy->type), crops.taps[i].weights);
        Value terms = where_or_zero(g, crops.is_inside, mul(g, dy, cropped(g, images, &slopes, dy->type)));
        Value by_position = reduced(g, "Sum", terms, INTS(g, 2 - i, 3));
        Value last = last_pixel(g, crops.sizes, 1 + i, dy->type);
        for (int is_high = 0; is_high < 2; is_high++) {
            Value pull = box_positions(g, is_high ? zero : one, is_high ? one : zero, last, extent(g, dy, 1 + i));
            by_edge[2 * is_high + i] = reduced_keeping_dims(g, "Sum", mul(g, by_position, pull), INTS(g, 1));
        }
    }
    *y = concat(g, by_edge, 4, int_scalar(g, 1));
}

static Value reflected(Graph *g, Value at, Value size) {
    Value period = scaled(g, size, 2);
    Value is_before = compared(g, "Less", at, 0);
    Value phase = APPLY(g, "FloorMod", APPLY(g, "Abs", at), period);
    Value before = where(g, APPLY(g, "Greater", phase, size), sub(g, period, phase), plus(g, phase, -1));
    Value after = where(g, APPLY(g, "Less", phase, size), phase, plus(g, sub(g, period, phase), -1));
    return where(g, is_before, before, after);
}

/* The fill mode WRAP. As TensorFlow does, it counts the periods in lengths of size - 1, but subtracts them in lengths
 * of size. */
static Value wrapped(Graph *g, Value at, Value size) {
    Value last = plus(g, size, -1);
    Value periods = APPLY(g, "Floor", divide(g, APPLY(g, "Abs", at), at_least(g, last, 1)));
    Value after = where(g, APPLY(g, "Greater", at, last), sub(g, at, mul(g, size, periods)), at);
    return where(g, compared(g, "Less", at, 0), add(g, at, mul(g, size, plus(g, periods, 1))), after);
}

static Value by_fill_mode(Graph *g, const Node *n, Value at, Value last) {
    const char *mode = attr_string(g->arena, n, "fill_mode");
    if (str_equal(mode, "CONSTANT")) {
        return at;
    }
    if (str_equal(mode, "REFLECT") || str_equal(mode, "WRAP")) {
        at = (str_equal(mode, "WRAP") ? wrapped : reflected)(g, at, plus(g, last, 1));
    } else if (!str_equal(mode, "NEAREST")) {
        fail(g->arena, "gtape does not handle the fill_mode '%s'", mode);
    }
    return smaller(g, at_least(g, at, 0), last);
}

static Value affine(Graph *g, Value a, Value x, Value b, Value y, Value c) {
    return add(g, add(g, mul(g, a, x), mul(g, b, y)), c);
}

/* The output pixel (x, y) reads the input at (t0 x + t1 y + t2, t3 x + t4 y + t5) / (t6 x + t7 y + 1). */
static void decompose_projection(Graph *g, const Node *n, Value *y) {
    const bool is_linear = is_first_choice(g->arena, n, "interpolation", "BILINEAR", "NEAREST");
    Value images = with_rank(g, n->x[0], 4, "the images");
    Value sizes = shape_of(g, images);
    Value maps = shaped(g, fixed_float(g, n, 1), SHAPE(UNKNOWN, 8), "the transforms");
    maps = APPLY(g, "BroadcastTo", maps, JOIN(g, dims_of(g, images, 0, 1), INTS(g, 8)));
    const Value *t = split_last(g, expand_dims(g, maps, 1), 8);
    Value size = image_size(g, n->x[2]);
    Value row = expand_dims(g, cast(g, iota(g, entry(g, size, 0)), maps->type), 1);
    Value column = cast(g, iota(g, entry(g, size, 1)), maps->type);
    Value one = scalar_like(g, maps, 1);
    Value depth = affine(g, t[6], column, t[7], row, one);
    Value is_near = compared(g, "NotEqual", depth, 0);
    Taps taps[2];
    Value is_inside[2];
    for (int i = 0; i < 2; i++) {
        const Value *line = i == 0 ? &t[3] : t;
        Value last = last_pixel(g, sizes, 1 + i, maps->type);
        Value at = divide(g, affine(g, line[0], column, line[1], row, line[2]), where(g, is_near, depth, one));
        taps[i] = (is_linear ? linear_taps : nearest_tap)(g, by_fill_mode(g, n, at, last));
        Value exists = lies_between(g, taps[i].pixels, scalar_like(g, last, 0), last);
        is_inside[i] = expand_dims(g, both(g, exists, expand_dims(g, is_near, 3)), 4 - i);
    }
    const DType type = mixing_type(images->type);
    const Taps points = around_points(g, sizes, iota(g, entry(g, sizes, 0)), taps[0], taps[1]);
    Value fill = n->x_count > 3 ? shaped(g, fixed_float(g, n, 3), SCALAR_SHAPE, "the fill") : scalar_of(g, type, 0);
    Value pixels = where(g, expand_dims(g, both(g, is_inside[0], is_inside[1]), LAST_AXIS),
                         pixels_at(g, images, points), cast(g, fill, images->type));
    *y = is_linear || type_in(images->type, FLOATS) ? cast(g, mixed(g, cast(g, pixels, type), points), images->type)
                                                    : reduced(g, "Sum", pixels, INTS(g, 3, 4));
}

#define METHOD "method='bilinear'"
#define PROJECTING "transformed_images", "interpolation fill_mode='CONSTANT'", REALS, .decompose = decompose_projection

const Op crop_transform_ops[] = {
    {"CropAndResize", "T float32? int32 int32", "crops:float32", METHOD " extrapolation_value=0.0", REALS,
     .decompose = decompose_crop},
    {"CropAndResizeGradImage", "float32? float32? int32 int32", "output:T", METHOD " T",
     .decompose = decompose_crop_grad_image},
    {"CropAndResizeGradBoxes", "float32? T float32? int32", "output:float32", METHOD, REALS,
     .decompose = decompose_crop_grad_boxes},
    {"ImageProjectiveTransformV2", "dtype float32? int32", PROJECTING},
    {"ImageProjectiveTransformV3", "dtype float32? int32 float32?", PROJECTING},
    {0},
};
