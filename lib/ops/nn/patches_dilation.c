/* ExtractImagePatches, ExtractVolumePatches and Dilation2D, which gather every tap (position) of a sliding window. */
#include "ops/families.h"
#include "ops/nn/window.h"

#include <math.h>

/* The pixel that each tap of each window reads. `pixels` is [windows along each axis..., taps], and `is_inside` has one
 * more axis, of size 1. */
typedef struct PatchIndices {
    Value pixels; /* flat indices into one image; a tap in the padding has the nearest pixel */
    Value is_inside;
} PatchIndices;

/* Returns the positions [windows, taps] along one axis. Those in the padding are out of range. All numbers are int64,
 * since the span of a window may overflow an int32. */
static Value tap_positions(Graph *g, Value size, Value taps, double stride, double rate, bool is_padded) {
    Value reach = plus(g, scaled(g, plus(g, taps, -1), rate), 1);
    Value room = is_padded ? plus(g, size, -1) : sub(g, size, reach);
    require_all(g, compared(g, "Greater", room, -2 * stride), "the window does not fit in the images");
    Value count = at_least(g, plus(g, APPLY(g, "FloorDiv", room, scalar_like(g, room, stride)), 1), 0);
    Value starts = scaled(g, iota(g, count), stride);
    if (is_padded) {
        Value excess = sub(g, add(g, scaled(g, plus(g, count, -1), stride), reach), size);
        starts = sub(g, starts, APPLY(g, "FloorDiv", at_least(g, excess, 0), scalar_like(g, excess, 2)));
    }
    return add(g, expand_dims(g, starts, 1), scaled(g, iota(g, taps), rate));
}

/* `taps` is a vector with the window's size along each spatial axis. */
static PatchIndices patches_of(Graph *g, const Node *n, Value images, Value taps) {
    const int axes = rank_of(images) - 2;
    const char *padding = attr_string(g->arena, n, "padding");
    if (!str_equal(padding, "SAME") && !str_equal(padding, "VALID")) {
        fail(g->arena, "gtape does not handle the padding '%s'", padding);
    }
    const Ints strides = window_attr(g->arena, n, "strides", axes + 2);
    const Ints rates = op_has_attr(n->op, "rates") ? window_attr(g->arena, n, "rates", axes + 2) : (Ints){0};
    Value pixels = scalar_of(g, TYPE_INT64, 0);
    Value is_inside = scalar_of(g, TYPE_BOOL, 1);
    for (int i = 0; i < axes; i++) {
        Value size = cast(g, extent(g, images, 1 + i), TYPE_INT64);
        Value at = tap_positions(g, size, cast(g, entry(g, taps, i), TYPE_INT64), (double)strides.at[1 + i],
                                 (double)max_i64(rates.at[1 + i], 1), str_equal(padding, "SAME"));
        for (int axis = 0; axis < 2 * axes; axis++) {
            at = axis % axes == i ? at : expand_dims(g, at, axis);
        }
        pixels = add(g, mul(g, pixels, size), smaller(g, at_least(g, at, 0), plus(g, size, -1)));
        is_inside = both(g, is_inside, lies_between(g, at, scalar_like(g, at, 0), plus(g, size, -1)));
    }
    Value sizes = JOIN(g, dims_of(g, pixels, 0, axes), span_of(g, pixels, axes, END));
    return (PatchIndices){reshape(g, pixels, sizes), expand_dims(g, reshape(g, is_inside, sizes), LAST_AXIS)};
}

/* Gathers the patches, as [batch, windows..., taps, channels]. */
static Value tapped(Graph *g, Value images, PatchIndices patches) {
    Value sizes = JOIN(g, dims_of(g, images, 0, 1), span_of(g, images, 1, -1), dims_of(g, images, -1, END));
    return gather(g, reshape(g, images, sizes), patches.pixels, 1, 0);
}

static void decompose_patches(Graph *g, const Node *n, Value *y) {
    const int rank = n->op->variant;
    Value images = with_rank(g, n->x[0], rank, "the images");
    const Ints taps = window_attr(g->arena, n, "ksizes", rank);
    const PatchIndices patches = patches_of(g, n, images, int_vector(g, taps.at + 1, rank - 2));
    Value values = where_or_zero(g, patches.is_inside, tapped(g, images, patches));
    *y = reshape(g, values, JOIN(g, dims_of(g, values, 0, -2), span_of(g, values, -2, END)));
}

enum { TAP_AXIS = 3 };

typedef struct Dilation {
    Value images, filter;
    PatchIndices patches;
    Value sums;    /* pixel + filter, as [batch, rows, columns, taps, channels] */
    Value winners; /* the first tap with the largest sum; the axis of the taps has size 1 */
} Dilation;

static double lowest_finite(DType type) {
    return type_in(type, FLOATS)     ? -largest_finite(type)
           : type_in(type, UNSIGNED) ? 0
                                     : -ldexp(1, 8 * type_size(type) - 1);
}

static Dilation dilation_of(Graph *g, const Node *n) {
    Dilation d = {with_rank(g, n->x[0], 4, "the images")};
    d.filter = shaped(g, n->x[1], SHAPE(UNKNOWN, UNKNOWN, d.images->shape->dims[3]), "the filter");
    d.patches = patches_of(g, n, d.images, dims_of(g, d.filter, 0, 2));
    Value heights = reshape(g, d.filter, JOIN(g, span_of(g, d.filter, 0, 2), dims_of(g, d.images, 3, 4)));
    d.sums = where(g, d.patches.is_inside, add(g, tapped(g, d.images, d.patches), heights),
                   scalar_like(g, heights, lowest_finite(heights->type)));
    Value winners =
        APPLY_WITH(g, "ArgMax", ATTRS(TYPE_ATTR("output_type", TYPE_INT32)), d.sums, int_scalar(g, TAP_AXIS));
    d.winners = expand_dims(g, winners, TAP_AXIS);
    return d;
}

/* Returns `x` at the winning taps, and zero at the others. */
static Value at_winners(Graph *g, const Dilation *d, Value x) {
    return where_or_zero(g, APPLY(g, "Equal", d->winners, positions_along(g, d->sums, int_scalar(g, TAP_AXIS))), x);
}

/* This sums the winner alone. A Max would share the gradient among ties, where the first must get all of it. */
static void decompose_dilation(Graph *g, const Node *n, Value *y) {
    const Dilation d = dilation_of(g, n);
    *y = reduced(g, "Sum", at_winners(g, &d, d.sums), INTS(g, TAP_AXIS));
}

static Value gradient_by_tap(Graph *g, const Node *n, const Dilation *d) {
    check_when_planned(g, n);
    const int64_t *dims = d->sums->shape->dims;
    Value dy = shaped(g, n->x[2], SHAPE(dims[0], dims[1], dims[2], dims[4]), "the output's gradient");
    return where_or_zero(g, d->patches.is_inside, at_winners(g, d, expand_dims(g, dy, TAP_AXIS)));
}

static void decompose_dilation_to_input(Graph *g, const Node *n, Value *y) {
    const Dilation d = dilation_of(g, n);
    Value terms = transpose(g, gradient_by_tap(g, n, &d), INTS(g, 1, 2, 3, 0, 4));
    Value count = mul(g, extent(g, d.images, 1), extent(g, d.images, 2));
    Value sums = APPLY(g, "UnsortedSegmentSum", terms, d.patches.pixels, count);
    *y = reshape_like(g, transpose(g, sums, INTS(g, 1, 0, 2)), d.images);
}

static void decompose_dilation_to_filter(Graph *g, const Node *n, Value *y) {
    const Dilation d = dilation_of(g, n);
    *y = reshape_like(g, reduced(g, "Sum", gradient_by_tap(g, n, &d), INTS(g, 0, 1, 2)), d.filter);
}

#define SLIDING "strides rates padding"

const Op patches_dilation_ops[] = {
    {"ExtractImagePatches", "T", "patches", "ksizes " SLIDING, PLAIN_DATA, .decompose = decompose_patches,
     .variant = 4},
    {"ExtractVolumePatches", "T", "patches", "ksizes strides padding", REALS, .decompose = decompose_patches,
     .variant = 5},
    {"Dilation2D", "T T", "output", SLIDING, REALS, .decompose = decompose_dilation},
    {"Dilation2DBackpropInput", "T T T", "in_backprop", SLIDING, FLOATS, .decompose = decompose_dilation_to_input},
    {"Dilation2DBackpropFilter", "T T T", "filter_backprop", SLIDING, FLOATS,
     .decompose = decompose_dilation_to_filter},
    {0},
};
