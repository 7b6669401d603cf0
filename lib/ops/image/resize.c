/* ResizeBilinear, ResizeBicubic, ResizeNearestNeighbor and ResizeArea. Sample positions are computed in float32, by the
 * same operations as in TensorFlow, so that both pick the same pixels. */
#include "ops/image/resize.h"

#include "ops/catalog.h"
#include "ops/families.h"
#include "ops/image/sampling.h"

typedef enum { NEAREST, BILINEAR, BICUBIC, AREA } ResizeMethod;

/* TensorFlow reads the bicubic weights from a table with this many entries for each pixel. */
enum { CUBIC_STEPS = 1024 };

/* How one axis is resized. */
typedef struct ResizeAxis {
    Value from, to; /* the input and output sizes */
    Value scale;    /* input pixels for each output pixel */
    Value samples;  /* 0, 1, ..., to - 1, in float32 */
    bool aligns_corners;
    bool has_half_pixels;
} ResizeAxis;

static ResizeAxis resize_axis_of(Graph *g, const Node *n, Value from, Value to) {
    ResizeAxis s = {from, to, .samples = cast(g, iota(g, to), TYPE_FLOAT32),
                    .aligns_corners = attr_bool(g->arena, n, "align_corners"),
                    .has_half_pixels = n->op->variant != AREA && attr_bool(g->arena, n, "half_pixel_centers")};
    if (s.aligns_corners && s.has_half_pixels) {
        fail(g->arena, "align_corners and half_pixel_centers cannot both be set");
    }
    /* An axis of one pixel has no two corners to align, and a scale of 0 would leave no area to average. */
    Value ends =
        s.aligns_corners
            ? cast(g, compared(g, "Greater", n->op->variant == AREA ? smaller(g, from, to) : to, 1), TYPE_INT32)
            : int_scalar(g, 0);
    s.scale = divide(g, cast(g, sub(g, from, ends), TYPE_FLOAT32), cast(g, sub(g, to, ends), TYPE_FLOAT32));
    return s;
}

static Value scaled_samples(Graph *g, const ResizeAxis *s) {
    return mul(g, s->has_half_pixels ? plus(g, s->samples, 0.5) : s->samples, s->scale);
}

static Value positions(Graph *g, const ResizeAxis *s) {
    return s->has_half_pixels ? plus(g, scaled_samples(g, s), -0.5) : scaled_samples(g, s);
}

static Taps nearest_taps(Graph *g, const ResizeAxis *s) {
    Value at = expand_dims(g, scaled_samples(g, s), 1);
    return (Taps){s->aligns_corners ? rounded_up_at_half(g, at) : APPLY(g, "Floor", at), filled_like(g, at, 1)};
}

static Taps bilinear_taps(Graph *g, const ResizeAxis *s) {
    return linear_taps(g, positions(g, s));
}

/* With half_pixel_centers, taps outside the image are dropped. Without it, they repeat the image's edge. */
static Taps bicubic_taps(Graph *g, const ResizeAxis *s) {
    Value at = expand_dims(g, positions(g, s), 1);
    Value below = APPLY(g, "Floor", at);
    Value beyond = scaled(g, APPLY(g, "Rint", scaled(g, sub(g, at, below), CUBIC_STEPS)), 1.0 / CUBIC_STEPS);
    Value offsets = cast(g, INTS(g, -1, 0, 1, 2), TYPE_FLOAT32);
    Value pixels = add(g, below, offsets);
    Value weights = cubic_kernel(g, APPLY(g, "Abs", sub(g, offsets, beyond)), 0, s->has_half_pixels ? 0.5 : 0.75);
    if (s->has_half_pixels) {
        Value last = cast(g, plus(g, s->from, -1), TYPE_FLOAT32);
        weights = where_or_zero(g, lies_between(g, pixels, scalar_like(g, last, 0), last), weights);
        weights = divide(g, weights, reduced_keeping_dims(g, "Sum", weights, INTS(g, 1)));
    }
    return (Taps){pixels, weights};
}

/* Each input pixel is weighted by how much of it the output pixel covers. */
static Taps area_taps(Graph *g, const ResizeAxis *s) {
    Value start = expand_dims(g, mul(g, s->samples, s->scale), 1);
    Value end = expand_dims(g, mul(g, plus(g, s->samples, 1), s->scale), 1);
    Value widest = APPLY(g, "FloorDiv", s->from, s->aligns_corners ? at_least(g, plus(g, s->to, -1), 1) : s->to);
    Value pixels = add(g, APPLY(g, "Floor", start), cast(g, iota(g, plus(g, widest, 2)), TYPE_FLOAT32));
    Value covered = sub(g, smaller(g, plus(g, pixels, 1), end), larger(g, pixels, start));
    return (Taps){pixels, divide(g, at_least(g, covered, 0), s->scale), .is_padded = true};
}

static void find_taps(Graph *g, const Node *n, Value from, Value to, Taps taps[2]) {
    static Taps (*const finders[])(Graph *, const ResizeAxis *) = {nearest_taps, bilinear_taps, bicubic_taps,
                                                                   area_taps};
    for (int i = 0; i < 2; i++) {
        const ResizeAxis s = resize_axis_of(g, n, entry(g, from, i), entry(g, to, i));
        taps[i] = taps_within(g, finders[n->op->variant](g, &s), s.from);
    }
}

static Value size_of(Graph *g, Value images) {
    return image_size(g, dims_of(g, images, 1, 3));
}

static void decompose_resize(Graph *g, const Node *n, Value *y) {
    Value images = with_rank(g, n->x[0], 4, "the images");
    Taps taps[2];
    find_taps(g, n, size_of(g, images), image_size(g, n->x[1]), taps);
    if (n->op->variant == NEAREST) {
        Value rows = gather(g, images, reshape(g, taps[0].pixels, INTS(g, -1)), 1, 0);
        *y = gather(g, rows, reshape(g, taps[1].pixels, INTS(g, -1)), 2, 0);
    } else {
        *y = cast(g, sampled_on_grid(g, images, taps), fixed_float_type(g));
    }
}

Value resized_bilinearly(Graph *g, Value images, Value size, bool aligns_corners) {
    const Node like = {catalog_find(g->catalog, "ResizeBilinear"),
                       .attrs = ATTRS(BOOL_ATTR("align_corners", aligns_corners))};
    Taps taps[2];
    images = with_rank(g, images, 4, "the images");
    find_taps(g, &like, size_of(g, images), image_size(g, size), taps);
    return sampled_on_grid(g, images, taps);
}

static Value resized_back(Graph *g, const Node *n, Value gradient, Value size) {
    Value dy = with_rank(g, gradient, 4, "the gradient");
    Taps taps[2];
    find_taps(g, n, size, size_of(g, dy), taps);
    return spread_from_grid(g, dy, taps, size);
}

static void decompose_nearest_grad(Graph *g, const Node *n, Value *y) {
    *y = cast(g, resized_back(g, n, n->x[0], image_size(g, n->x[1])), n->x[0]->type);
}

static void decompose_resize_grad(Graph *g, const Node *n, Value *y) {
    check_when_planned(g, n);
    Value images = with_rank(g, n->x[1], 4, "the images");
    const Shape expected = SHAPE(images->shape->dims[0], UNKNOWN, UNKNOWN, images->shape->dims[3]);
    Value dy = shaped(g, fixed_float(g, n, 0), expected, "the gradient");
    *y = cast(g, resized_back(g, n, cast(g, dy, mixing_type(images->type)), size_of(g, images)), images->type);
}

/* These rules use TensorFlow's own ops and not the decomposition. In an emitted graph its kernels then choose the
 * pixels, and its graph optimizer cannot change that arithmetic. */
static void nearest_gradient(Graph *g, const Backward *op) {
    op->dx[0] = APPLY_WITH(g, "ResizeNearestNeighborGrad", op->node->attrs, op->dy[0], dims_of(g, op->x[0], 1, 3));
}

static void nearest_grad_gradient(Graph *g, const Backward *op) {
    op->dx[0] = APPLY_WITH(g, "ResizeNearestNeighbor", op->node->attrs, op->dy[0], dims_of(g, op->x[0], 1, 3));
}

#define ALIGNMENT "align_corners=false half_pixel_centers=false"
#define RESIZE(attrs, method) \
    "T int32", "resized_images:float32", attrs, REALS, .decompose = decompose_resize, .variant = (method)
#define RESIZE_GRAD(method) \
    "float32? T", "output", ALIGNMENT, FLOATS, .decompose = decompose_resize_grad, .variant = (method)

const Op resize_ops[] = {
    {"ResizeNearestNeighbor", "T int32", "resized_images", ALIGNMENT, REALS, .decompose = decompose_resize,
     .gradient = nearest_gradient, .variant = NEAREST},
    {"ResizeNearestNeighborGrad", "T int32", "output", ALIGNMENT, FLOATS, .decompose = decompose_nearest_grad,
     .gradient = nearest_grad_gradient, .variant = NEAREST},
    {"ResizeBilinear", RESIZE(ALIGNMENT, BILINEAR)},
    {"ResizeBilinearGrad", RESIZE_GRAD(BILINEAR)},
    {"ResizeBicubic", RESIZE(ALIGNMENT, BICUBIC)},
    {"ResizeBicubicGrad", RESIZE_GRAD(BICUBIC)},
    {"ResizeArea", RESIZE("align_corners=false", AREA)},
    {0},
};
