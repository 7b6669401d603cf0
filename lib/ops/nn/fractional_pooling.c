/* FractionalMaxPool and FractionalAvgPool, which pool by a ratio that need not be whole, in windows with random
 * borders. */
#include "ops/families.h"
#include "ops/image/sampling.h"
#include "ops/indexing.h"

typedef enum { LARGEST, MEAN } FractionalReduction;

static double pooling_ratio(Arena *arena, const Node *n, int axis) {
    const Attr *ratios = attrs_find(n->attrs, "pooling_ratio");
    if (!ratios || ratios->count != 4 || (ratios->kind != ATTR_FLOAT && ratios->kind != ATTR_INT)) {
        fail(arena, "the attribute 'pooling_ratio' must be a list of 4 numbers");
    }
    return ratios->kind == ATTR_FLOAT ? ratios->items[axis].real : (double)ratios->items[axis].integer;
}

static Value uniform_for(Graph *g, const Node *n, int axis, Value count) {
    const int64_t seeds[] = {attr_int(g->arena, n, "seed"), attr_int(g->arena, n, "seed2") + axis};
    const Attr type = TYPE_ATTR("dtype", TYPE_FLOAT64);
    if (attr_bool(g->arena, n, "deterministic")) {
        Value seed = graph_constant(g, tensor_copy(g->arena, &(Tensor){TYPE_INT64, SHAPE(2), (void *)seeds}));
        return APPLY_WITH(g, "StatelessRandomUniform", ATTRS(type), as_vector(g, count), seed);
    }
    return APPLY_WITH(g, "RandomUniform", ATTRS(type, INT_ATTR("seed", seeds[0]), INT_ATTR("seed2", seeds[1])),
                      as_vector(g, count));
}

/* With pseudo_random, window i starts at (i + u) * size / count. The one random offset u is limited so that the first
 * and last windows are as wide as the others. */
static Value evenly_spread_starts(Graph *g, Value size, Value count, Value uniform) {
    Value length = in_float64(g, size);
    Value windows = in_float64(g, count);
    Value step = divide(g, length, windows);
    Value narrow = APPLY(g, "Floor", step);
    Value room = smaller(g, plus(g, divide(g, plus(g, narrow, 2), step), -1),
                         add(g, divide(g, plus(g, sub(g, length, narrow), 1), step), one_minus(g, windows)));
    Value numbers = in_float64(g, iota(g, count));
    Value starts = APPLY(g, "Floor", mul(g, step, add(g, numbers, mul(g, uniform, room))));
    return cast(g, where_or_zero(g, compared(g, "Greater", numbers, 0), starts), TYPE_INT32);
}

/* Without pseudo_random, each pixel that is left over widens a window chosen at random. */
static Value shuffled_starts(Graph *g, Value size, Value count, Value uniforms) {
    Value is_wide = APPLY(g, "Less", rising_order(g, uniforms), APPLY(g, "FloorMod", size, count));
    return sums_before(g, add(g, APPLY(g, "FloorDiv", size, count), cast(g, is_wide, TYPE_INT32)));
}

static Value random_borders(Graph *g, const Node *n, Value images, int axis) {
    Value size = extent(g, images, axis);
    Value ratio = scalar_of(g, TYPE_FLOAT32, pooling_ratio(g->arena, n, axis));
    Value count = cast(g, divide(g, cast(g, size, TYPE_FLOAT32), ratio), TYPE_INT32);
    require_all(g, lies_between(g, count, int_scalar(g, 1), size), "a pooling ratio must lie between 1 and the size");
    count = at_least(g, count, 1); /* keeps a division safe if it runs before that check */
    Value starts = attr_bool(g->arena, n, "pseudo_random")
                       ? evenly_spread_starts(g, size, count, uniform_for(g, n, axis, int_scalar(g, 1)))
                       : shuffled_starts(g, size, count, uniform_for(g, n, axis, count));
    return cast(g, JOIN(g, starts, as_vector(g, size)), TYPE_INT64);
}

/* Returns the taps that average each window. A narrow window repeats its last pixel with a weight of zero. */
static Taps window_taps_between(Graph *g, const Node *n, Value given, Value size) {
    Value borders = expand_dims(g, cast(g, with_rank(g, given, 1, "a pooling sequence"), TYPE_INT32), 1);
    Value starts = rows_before(g, borders, INTS(g, -1));
    Value ends = smaller(g, plus(g, rows_from(g, borders, INTS(g, 1)), attr_bool(g->arena, n, "overlapping")), size);
    require_all(g, is_index_below(g, starts, ends), "a pooling sequence must rise, and lie within the images");
    Value widths = sub(g, ends, starts);
    Value pixels = add(g, starts, iota(g, at_least(g, reduced(g, "Max", widths, INTS(g, 0, 1)), 1)));
    return (Taps){smaller(g, pixels, plus(g, ends, -1)),
                  divide(g, in_float64(g, APPLY(g, "Less", pixels, ends)), in_float64(g, widths)), .is_padded = true};
}

typedef struct PoolingGrid {
    Taps taps[2];
    Value size; /* of the images, as [height, width] */
} PoolingGrid;

static PoolingGrid grid_between(Graph *g, const Node *n, const Value borders[2], Value shape) {
    PoolingGrid grid = {.size = PACK(g, entry(g, shape, 1), entry(g, shape, 2))};
    for (int i = 0; i < 2; i++) {
        grid.taps[i] = window_taps_between(g, n, borders[i], entry(g, grid.size, i));
    }
    return grid;
}

/* Returns the flat indices, within one image, of each window's pixels: [rows, columns, taps]. */
static Value window_pixels(Graph *g, const PoolingGrid *grid) {
    Value rows = expand_dims(g, expand_dims(g, grid->taps[0].pixels, 1), LAST_AXIS);
    Value pixels = add(g, mul(g, rows, entry(g, grid->size, 1)), expand_dims(g, grid->taps[1].pixels, 1));
    return reshape(g, pixels, JOIN(g, dims_of(g, pixels, 0, 2), span_of(g, pixels, 2, END)));
}

/* Gathers the windows, as [batch, rows, columns, taps, channels]. */
static Value windows_of(Graph *g, Value images, Value pixels) {
    Value flat = JOIN(g, dims_of(g, images, 0, 1), span_of(g, images, 1, 3), dims_of(g, images, 3, END));
    return gather(g, reshape(g, images, flat), pixels, 1, 0);
}

/* As in TensorFlow, the mean of integers is rounded towards zero. */
static Value window_means(Graph *g, Value images, const PoolingGrid *grid) {
    if (type_in(images->type, FLOATS)) {
        return sampled_on_grid(g, images, grid->taps);
    }
    Value rows = expand_dims(g, expand_dims(g, grid->taps[0].weights, 1), LAST_AXIS);
    Value pixels = window_pixels(g, grid);
    Value weights = reshape_like(g, mul(g, rows, expand_dims(g, grid->taps[1].weights, 1)), pixels);
    Value ones = expand_dims(g, cast(g, compared(g, "Greater", weights, 0), images->type), LAST_AXIS);
    Value sums = reduced(g, "Sum", mul(g, windows_of(g, images, pixels), ones), INTS(g, 3));
    return APPLY(g, "TruncateDiv", sums, reduced(g, "Sum", ones, INTS(g, 2)));
}

static void decompose_pool(Graph *g, const Node *n, Value *y) {
    if (pooling_ratio(g->arena, n, 0) != 1 || pooling_ratio(g->arena, n, 3) != 1) {
        fail(g->arena, "the pooling ratios of the batch and the channels must be 1");
    }
    Value images = with_rank(g, n->x[0], 4, "the images");
    y[1] = random_borders(g, n, images, 1);
    y[2] = random_borders(g, n, images, 2);
    const PoolingGrid grid = grid_between(g, n, y + 1, shape_of(g, images));
    y[0] = n->op->variant == MEAN ? window_means(g, images, &grid)
                                  : reduced(g, "Max", windows_of(g, images, window_pixels(g, &grid)), INTS(g, 3));
}

/* The borders are read from the op's outputs, so that an emitted graph uses the ones that TensorFlow chose. */
static void pool_gradient(Graph *g, const Backward *op) {
    const Attrs attrs = ATTRS(BOOL_ATTR("overlapping", attr_bool(g->arena, op->node, "overlapping")));
    const Value *y = op->y;
    if (op->node->op->variant == MEAN) {
        Value shape = cast(g, shape_of(g, op->x[0]), TYPE_INT64);
        op->dx[0] = APPLY_WITH(g, "FractionalAvgPoolGrad", attrs, shape, op->dy[0], y[1], y[2]);
    } else {
        op->dx[0] = APPLY_WITH(g, "FractionalMaxPoolGrad", attrs, op->x[0], y[0], op->dy[0], y[1], y[2]);
    }
}

static Value pooled_gradient(Graph *g, Value given, const PoolingGrid *grid, Value shape) {
    Value dy = with_rank(g, given, 4, "the gradient");
    Value rows = row_count(g, grid->taps[0].pixels);
    Value columns = row_count(g, grid->taps[1].pixels);
    require_sizes(g, dy, PACK(g, entry(g, shape, 0), rows, columns, entry(g, shape, 3)), "the gradient");
    return dy;
}

static void decompose_avg_pool_grad(Graph *g, const Node *n, Value *y) {
    Value shape = as_index(g, shaped(g, n->x[0], SHAPE(4), "the shape of the images"));
    const PoolingGrid grid = grid_between(g, n, n->x + 2, shape);
    *y = spread_from_grid(g, pooled_gradient(g, n->x[1], &grid, shape), grid.taps, grid.size);
}

/* Among equal maxima, the first gets the gradient. */
static void decompose_max_pool_grad(Graph *g, const Node *n, Value *y) {
    Value images = with_rank(g, n->x[0], 4, "the images");
    const PoolingGrid grid = grid_between(g, n, n->x + 3, shape_of(g, images));
    Value dy = pooled_gradient(g, n->x[2], &grid, shape_of(g, images));
    Value pixels = window_pixels(g, &grid);
    Value winners = as_index(g, APPLY(g, "ArgMax", windows_of(g, images, pixels), int_scalar(g, 3)));
    Value wins = APPLY(g, "Equal", expand_dims(g, winners, 3), expand_dims(g, iota(g, extent(g, pixels, 2)), 1));
    Value terms = transpose(g, where_or_zero(g, wins, expand_dims(g, dy, 3)), INTS(g, 1, 2, 3, 0, 4));
    Value sums = segment_sum(g, terms, pixels, span_of(g, images, 1, 3));
    *y = reshape_like(g, transpose(g, sums, INTS(g, 1, 0, 2)), images);
}

#define POOLING(reduction, types)                                                                        \
    "T", "output row_pooling_sequence:int64 col_pooling_sequence:int64",                                 \
        "pooling_ratio pseudo_random=false overlapping=false deterministic=false seed=0 seed2=0", types, \
        .decompose = decompose_pool, .gradient = pool_gradient, .variant = (reduction)

const Op fractional_pooling_ops[] = {
    {"FractionalMaxPool", POOLING(LARGEST, WIDE_FLOATS | INDICES)},
    {"FractionalAvgPool", POOLING(MEAN, WIDE_FLOATS | INDICES)},
    {"FractionalMaxPoolGrad", "T T T int64 int64", "output", "overlapping=false", WIDE_FLOATS | INDICES,
     .decompose = decompose_max_pool_grad},
    {"FractionalAvgPoolGrad", "int64 T int64 int64", "output", "overlapping=false", WIDE_FLOATS,
     .decompose = decompose_avg_pool_grad},
    {0},
};
