/* The bits of integers. Short ones are computed widened, so their own width is applied here. */
#include "ops/chain.h"

#include <math.h>

static int bit_count(View x) {
    return 8 * type_size(view_type(x));
}

/* As in TensorFlow, the distance is clamped to the width of the type. */
static void lower_shift(Lowering *l, const Node *n, const View *x, View *y) {
    const DType type = view_type(x[1]);
    View distance = LOWER_MAP(l, SCALAR_MAXIMUM, x[1], lower_filled(l, type, x[1].shape, 0));
    distance = LOWER_MAP(l, SCALAR_MINIMUM, distance, lower_filled(l, type, x[1].shape, bit_count(x[1]) - 1));
    *y = LOWER_MAP(l, (Scalar)n->op->variant, x[0], distance);
}

static void lower_population_count(Lowering *l, const Node *n, const View *x, View *y) {
    View bits = lower_cast(l, x[0], TYPE_UINT64);
    if (bit_count(x[0]) < bit_count(bits)) {
        bits = LOWER_MAP(l, SCALAR_AND, bits, lower_filled(l, TYPE_UINT64, bits.shape, ldexp(1, bit_count(x[0])) - 1));
    }
    *y = lower_cast(l, LOWER_MAP(l, SCALAR_COUNT_BITS, bits), TYPE_UINT8);
}

#define SHIFT(scalar) .infer = infer_broadcast, .lower = lower_shift, .variant = (scalar)

const Op bitwise_ops[] = {
    {BINARY("BitwiseAnd", INTEGERS), OP_CONSTANT, ELEMENTWISE(SCALAR_AND)},
    {BINARY("BitwiseOr", INTEGERS), OP_CONSTANT, ELEMENTWISE(SCALAR_OR)},
    {BINARY("BitwiseXor", INTEGERS), OP_CONSTANT, ELEMENTWISE(SCALAR_XOR)},
    {BINARY("LeftShift", INTEGERS), OP_CONSTANT, SHIFT(SCALAR_SHIFT_LEFT)},
    {BINARY("RightShift", INTEGERS), OP_CONSTANT, SHIFT(SCALAR_SHIFT_RIGHT)},
    {"Invert", "T", "y", NULL, INTEGERS, OP_CONSTANT, ELEMENTWISE(SCALAR_NOT)},
    {"PopulationCount", "T", "y:uint8", NULL, INTEGERS, OP_CONSTANT, .infer = infer_like_input,
     .lower = lower_population_count},
    {0},
};
