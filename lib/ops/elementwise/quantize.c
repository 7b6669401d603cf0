/* FakeQuant and QuantizeAndDequantize, which round floats to a grid of levels. As in TensorFlow, the gradient passes
 * straight through the rounding. */
#include "ops/families.h"

#include <inttypes.h>

/* The straight-through estimator: returns exactly `value`, with the derivatives of `surrogate`. When `gtape check`
 * holds StopGradient values fixed, that fixes the rounding's residue, so finite differences agree. */
static Value straight_through(Graph *g, Value value, Value surrogate) {
    Value finite = where_or_zero(g, APPLY(g, "IsFinite", surrogate), surrogate);
    return add(g, APPLY(g, "StopGradient", value), sub(g, finite, APPLY(g, "StopGradient", finite)));
}

static int bits_within(Arena *arena, const Node *n, int fewest, int limit) {
    const int64_t bits = attr_int(arena, n, "num_bits");
    if (bits < fewest || bits > limit) {
        fail(arena, "num_bits is %" PRId64 ", and must be between %d and %d", bits, fewest, limit);
    }
    return (int)bits;
}

typedef enum { RANGE_IN_ATTRS, RANGE_IN_SCALARS, RANGE_BY_CHANNEL } RangeKind;

/* The range of a FakeQuant op, and the grid of levels made by nudging that range until zero is a level. */
typedef struct QuantizationGrid {
    Value min, max;      /* as given */
    Value low, high;     /* after nudging */
    Value step, density; /* the gap between levels, and its inverse */
    Value is_unset;      /* min and max are both 0 */
} QuantizationGrid;

/* Input `first` holds the values to quantize, and the next two hold min and max. */
static QuantizationGrid grid_of(Graph *g, const Node *n, int first) {
    Value x = fixed_float(g, n, first);
    QuantizationGrid grid = {0};
    if (n->op->variant == RANGE_IN_ATTRS) {
        if (!(attr_float(g->arena, n, "min") < attr_float(g->arena, n, "max"))) {
            fail(g->arena, "min must be less than max");
        }
        grid.min = scalar_like(g, x, attr_float(g->arena, n, "min"));
        grid.max = scalar_like(g, x, attr_float(g->arena, n, "max"));
    } else {
        const int64_t channels = rank_of(x) == UNKNOWN ? UNKNOWN : size_from_end(x->shape, 1);
        const Shape shape = n->op->variant == RANGE_BY_CHANNEL ? SHAPE(channels) : SCALAR_SHAPE;
        grid.min = shaped(g, n->x[first + 1], shape, "min");
        grid.max = shaped(g, n->x[first + 2], shape, "max");
    }
    grid.is_unset = both(g, compared(g, "Equal", grid.min, 0), compared(g, "Equal", grid.max, 0));
    Value lowest = scalar_like(g, x, attr_bool(g->arena, n, "narrow_range"));
    Value highest = scalar_like(g, x, (1 << bits_within(g->arena, n, 2, 16)) - 1);
    Value width = where(g, grid.is_unset, scalar_like(g, x, 1), sub(g, grid.max, grid.min));
    grid.step = divide(g, width, sub(g, highest, lowest));
    grid.density = divide(g, sub(g, highest, lowest), width);
    Value zero =
        rounded_up_at_half(g, smaller(g, larger(g, sub(g, lowest, divide(g, grid.min, grid.step)), lowest), highest));
    grid.low = mul(g, sub(g, lowest, zero), grid.step);
    grid.high = mul(g, sub(g, highest, zero), grid.step);
    return grid;
}

static Value is_past(Graph *g, const QuantizationGrid *grid, const char *comparison, Value x, Value end) {
    return both(g, APPLY(g, comparison, x, end), APPLY(g, "LogicalNot", grid->is_unset));
}

/* Rounds `x` to the grid. One of TensorFlow's kernels divides by the step and the others multiply by its inverse. This
 * follows each, since that decides the level of a value midway between two. */
static Value on_grid(Graph *g, const Node *n, const QuantizationGrid *grid, Value x) {
    Value offset = sub(g, larger(g, smaller(g, x, grid->high), grid->low), grid->low);
    Value steps = n->op->variant == RANGE_IN_SCALARS ? divide(g, offset, grid->step) : mul(g, offset, grid->density);
    Value zero = APPLY(g, "Floor", plus(g, mul(g, neg(g, grid->low), grid->density), 0.5));
    Value level = APPLY(g, "Floor", plus(g, sub(g, steps, zero), 0.5));
    return where(g, grid->is_unset, scalar_like(g, x, 0), mul(g, level, grid->step));
}

static void decompose_fake_quant(Graph *g, const Node *n, Value *y) {
    if (n->op->variant == RANGE_BY_CHANNEL) {
        check_when_planned(g, n);
    }
    const QuantizationGrid grid = grid_of(g, n, 0);
    Value x = n->x[0];
    Value capped = where(g, is_past(g, &grid, "Greater", x, grid.high), grid.max, x);
    *y = straight_through(g, on_grid(g, n, &grid, x),
                          where(g, is_past(g, &grid, "Less", x, grid.low), grid.min, capped));
}

static void decompose_fake_quant_gradient(Graph *g, const Node *n, Value *y) {
    check_when_planned(g, n);
    const QuantizationGrid grid = grid_of(g, n, 1);
    Value x = n->x[1];
    Value dy = shaped(g, fixed_float(g, n, 0), *x->shape, "the gradient");
    Value is_below = is_past(g, &grid, "Less", x, grid.low);
    Value is_above = is_past(g, &grid, "Greater", x, grid.high);
    y[0] = where(g, either(g, is_below, is_above), scalar_like(g, dy, 0), dy);
    if (n->y_count > 1) {
        y[1] = summed_like(g, where_or_zero(g, is_below, dy), grid.min);
        y[2] = summed_like(g, where_or_zero(g, is_above, dy), grid.max);
    }
}

typedef enum { FIRST_VERSION, PLAIN_GRADIENT, BITS_AS_INPUT, MASKED_GRADIENT } QuantizeVersion;

/* Returns a boolean for each axis of `x`: true for the axis whose channels have their own ranges. With axis = -1, the
 * whole tensor shares one range. */
static Value channel_mask(Graph *g, const Node *n, Value x) {
    const int64_t axis = n->op->variant == FIRST_VERSION ? -1 : attr_int(g->arena, n, "axis");
    if (axis < -1) {
        fail(g->arena, "the axis must be -1 or more");
    }
    return axis_mask(g, x, int_vector(g, &axis, axis != -1));
}

/* Returns the given minimum or maximum, shaped to broadcast against `x`. */
static Value given_end(Graph *g, const Node *n, Value x, int input) {
    if (n->op->variant == FIRST_VERSION) {
        return scalar_like(g, x, attr_float(g->arena, n, input == 1 ? "input_min" : "input_max"));
    }
    return reshape(g, n->x[input], where(g, channel_mask(g, n, x), shape_of(g, x), int_scalar(g, 1)));
}

static Value observed_end(Graph *g, const Node *n, Value x, const char *reduction) {
    Value axes = iota(g, rank_value(g, x));
    if (n->op->variant != FIRST_VERSION && attr_int(g->arena, n, "axis") != -1) {
        Value fewer = iota(g, plus(g, rank_value(g, x), -1));
        axes = where(g, compared(g, "Less", fewer, (double)attr_int(g->arena, n, "axis")), fewer, plus(g, fewer, 1));
        channel_mask(g, n, x); /* checks the axis */
    }
    return reduced_keeping_dims(g, reduction, x, axes);
}

static bool has_flag(Arena *arena, const Node *n, const char *name) {
    return op_has_attr(n->op, name) && attr_bool(arena, n, name);
}

/* Sets `levels` to the lowest and the highest quantized integer. */
static void find_levels(Graph *g, const Node *n, Value levels[2]) {
    const bool is_signed = attr_bool(g->arena, n, "signed_input");
    const int limit = is_signed ? 61 : 62;
    Value bits = n->op->variant == BITS_AS_INPUT ? shaped(g, n->x[3], SCALAR_SHAPE, "num_bits")
                                                 : int_scalar(g, bits_within(g->arena, n, 1, limit));
    require_all(g, lies_between(g, bits, int_scalar(g, 1), int_scalar(g, limit)), "num_bits is out of range");
    Value count = APPLY(g, "Pow", scalar_of(g, TYPE_INT64, 2), cast(g, plus(g, bits, -is_signed), TYPE_INT64));
    Value lowest = is_signed ? plus(g, neg(g, count), has_flag(g->arena, n, "narrow_range")) : scalar_like(g, count, 0);
    levels[0] = cast(g, lowest, n->x[0]->type);
    levels[1] = cast(g, plus(g, count, -1), n->x[0]->type);
}

static Value rounded_by_mode(Graph *g, const Node *n, Value x) {
    const char *mode = op_has_attr(n->op, "round_mode") ? attr_string(g->arena, n, "round_mode") : "HALF_TO_EVEN";
    if (!str_equal(mode, "HALF_TO_EVEN") && !str_equal(mode, "HALF_UP")) {
        fail(g->arena, "gtape does not handle the round_mode '%s'", mode);
    }
    return str_equal(mode, "HALF_UP") ? APPLY(g, "Floor", plus(g, x, 0.5)) : APPLY(g, "Rint", x);
}

/* Quantizes and dequantizes `x`, on the finest grid that holds both ends of the range. The end that has room to spare
 * moves out to the last level. */
static Value requantized(Graph *g, const Node *n, Value x) {
    const bool is_given = attr_bool(g->arena, n, "range_given");
    Value levels[2];
    Value ends[2];
    Value densities[2];
    find_levels(g, n, levels);
    for (int i = 0; i < 2; i++) {
        ends[i] = is_given ? given_end(g, n, x, 1 + i) : observed_end(g, n, x, i ? "Max" : "Min");
        densities[i] = where(g, compared(g, "Greater", mul(g, levels[i], ends[i]), 0), divide(g, levels[i], ends[i]),
                             scalar_like(g, x, largest_finite(x->type)));
    }
    Value by_min = APPLY(g, "Less", densities[0], densities[1]);
    Value step = where(g, by_min, divide(g, ends[0], levels[0]), divide(g, ends[1], levels[1]));
    if (is_given) {
        require_all(g, APPLY(g, "LessEqual", ends[0], ends[1]), "input_min must not be above input_max");
        x = smaller(g, x, where(g, by_min, mul(g, levels[1], step), ends[1]));
        x = larger(g, x, where(g, by_min, ends[0], mul(g, levels[0], step)));
    }
    return mul(g, rounded_by_mode(g, n, mul(g, x, smaller(g, densities[0], densities[1]))), step);
}

/* Returns `value` where input `first` lies between the next two inputs, and zero elsewhere. */
static Value within_range(Graph *g, const Node *n, int first, Value value) {
    Value x = n->x[first];
    return where_or_zero(g, lies_between(g, x, given_end(g, n, x, first + 1), given_end(g, n, x, first + 2)), value);
}

static void decompose_requantize(Graph *g, const Node *n, Value *y) {
    check_when_planned(g, n);
    Value x = n->x[0];
    *y = straight_through(g, requantized(g, n, x), n->op->variant == MASKED_GRADIENT ? within_range(g, n, 0, x) : x);
}

static void decompose_requantize_grad(Graph *g, const Node *n, Value *y) {
    check_when_planned(g, n);
    y[0] = within_range(g, n, 1, shaped(g, n->x[0], *n->x[1]->shape, "the gradient"));
    y[1] = filled_like(g, n->x[2], 0);
    y[2] = filled_like(g, n->x[3], 0);
}

#define LEVELS "num_bits=8 narrow_range=false"
#define ARGS "min=-6.0 max=6.0 " LEVELS
#define THREE "float32? float32? float32?"
#define BACKPROPS "backprops_wrt_input:float32 backprop_wrt_min:float32 backprop_wrt_max:float32"
#define REQUANTIZING "signed_input=true range_given=false round_mode='HALF_TO_EVEN' axis=-1 " LEVELS

const Op quantize_ops[] = {
    {"FakeQuantWithMinMaxArgs", "float32?", "outputs:float32", ARGS, .decompose = decompose_fake_quant,
     .variant = RANGE_IN_ATTRS},
    {"FakeQuantWithMinMaxVars", THREE, "outputs:float32", LEVELS, .decompose = decompose_fake_quant,
     .variant = RANGE_IN_SCALARS},
    {"FakeQuantWithMinMaxVarsPerChannel", THREE, "outputs:float32", LEVELS, .decompose = decompose_fake_quant,
     .variant = RANGE_BY_CHANNEL},
    {"FakeQuantWithMinMaxArgsGradient", "float32? float32?", "backprops:float32", ARGS,
     .decompose = decompose_fake_quant_gradient, .variant = RANGE_IN_ATTRS},
    {"FakeQuantWithMinMaxVarsGradient", "float32? " THREE, BACKPROPS, LEVELS,
     .decompose = decompose_fake_quant_gradient, .variant = RANGE_IN_SCALARS},
    {"FakeQuantWithMinMaxVarsPerChannelGradient", "float32? " THREE, BACKPROPS, LEVELS,
     .decompose = decompose_fake_quant_gradient, .variant = RANGE_BY_CHANNEL},

    {"QuantizeAndDequantize", "T", "output",
     "signed_input=true num_bits=8 range_given=false input_min=0.0 input_max=0.0", FLOATS, OP_IS_ABSENT,
     .decompose = decompose_requantize, .variant = FIRST_VERSION},
    {"QuantizeAndDequantizeV2", "T T T", "output", REQUANTIZING, FLOATS, .decompose = decompose_requantize,
     .variant = PLAIN_GRADIENT},
    {"QuantizeAndDequantizeV3", "T T T int32", "output",
     "signed_input=true range_given=true narrow_range=false axis=-1", FLOATS, .decompose = decompose_requantize,
     .variant = BITS_AS_INPUT},
    {"QuantizeAndDequantizeV4", "T T T", "output", REQUANTIZING, FLOATS, .decompose = decompose_requantize,
     .variant = MASKED_GRADIENT},
    {"QuantizeAndDequantizeV4Grad", "T T T T", "input_backprop input_min_backprop input_max_backprop", "axis=-1",
     FLOATS, .decompose = decompose_requantize_grad, .variant = MASKED_GRADIENT},
    {0},
};
