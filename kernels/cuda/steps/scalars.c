#include "kernels/cuda/steps/scalars.h"

#include "kernels/cuda/command.h"

typedef struct CudaScalar {
    const char *name; /* of its function in kernels/cuda/device, without the prefix op_ */
    TypeSet types;    /* the types that its last operand may have, after widening */
    bool is_special;  /* whether it needs device/special.cuh */
} CudaScalar;

static const CudaScalar cuda_scalars[SCALAR_COUNT] = {
    [SCALAR_NEG] = {"neg", NUMBERS},
    [SCALAR_ABS] = {"abs", NUMBERS},
    [SCALAR_SIGN] = {"sign", REALS},
    [SCALAR_CONJ] = {"conj", COMPLEXES},
    [SCALAR_IMAG] = {"imag", COMPLEXES},
    [SCALAR_FLOOR] = {"floor", FLOATS},
    [SCALAR_CEIL] = {"ceil", FLOATS},
    [SCALAR_ROUND] = {"round", REALS},
    [SCALAR_NOT] = {"not", INTEGERS | BOOLEANS},
    [SCALAR_COUNT_BITS] = {"count_bits", UNSIGNED},
    [SCALAR_IS_NAN] = {"is_nan", FLOATS},
    [SCALAR_IS_INF] = {"is_inf", FLOATS},
    [SCALAR_IS_FINITE] = {"is_finite", FLOATS},
    [SCALAR_SQRT] = {"sqrt", TRAINABLE},
    [SCALAR_RSQRT] = {"rsqrt", TRAINABLE},
    [SCALAR_EXP] = {"exp", TRAINABLE},
    [SCALAR_EXPM1] = {"expm1", TRAINABLE},
    [SCALAR_LOG] = {"log", TRAINABLE},
    [SCALAR_LOG1P] = {"log1p", TRAINABLE},
    [SCALAR_SIN] = {"sin", TRAINABLE},
    [SCALAR_COS] = {"cos", TRAINABLE},
    [SCALAR_TAN] = {"tan", TRAINABLE},
    [SCALAR_SINH] = {"sinh", TRAINABLE},
    [SCALAR_COSH] = {"cosh", TRAINABLE},
    [SCALAR_TANH] = {"tanh", TRAINABLE},
    [SCALAR_ASIN] = {"asin", TRAINABLE},
    [SCALAR_ACOS] = {"acos", TRAINABLE},
    [SCALAR_ATAN] = {"atan", TRAINABLE},
    [SCALAR_ASINH] = {"asinh", TRAINABLE},
    [SCALAR_ACOSH] = {"acosh", TRAINABLE},
    [SCALAR_ATANH] = {"atanh", TRAINABLE},
    [SCALAR_SIGMOID] = {"sigmoid", TRAINABLE},
    [SCALAR_ERF] = {"erf", FLOATS},
    [SCALAR_ERFC] = {"erfc", FLOATS},
    [SCALAR_LGAMMA] = {"lgamma", FLOATS, true},
    [SCALAR_DIGAMMA] = {"digamma", FLOATS, true},
    [SCALAR_ERFINV] = {"erfinv", FLOATS, true},
    [SCALAR_NDTRI] = {"ndtri", FLOATS, true},
    [SCALAR_BESSEL_J0] = {"bessel_j0", FLOATS, true},
    [SCALAR_BESSEL_J1] = {"bessel_j1", FLOATS, true},
    [SCALAR_BESSEL_Y0] = {"bessel_y0", FLOATS, true},
    [SCALAR_BESSEL_Y1] = {"bessel_y1", FLOATS, true},
    [SCALAR_BESSEL_I0E] = {"bessel_i0e", FLOATS, true},
    [SCALAR_BESSEL_I1E] = {"bessel_i1e", FLOATS, true},
    [SCALAR_BESSEL_K0E] = {"bessel_k0e", FLOATS, true},
    [SCALAR_BESSEL_K1E] = {"bessel_k1e", FLOATS, true},
    [SCALAR_DAWSON] = {"dawson", FLOATS, true},
    [SCALAR_EXPINT] = {"expint", FLOATS, true},
    [SCALAR_FRESNEL_COS] = {"fresnel_cos", FLOATS, true},
    [SCALAR_FRESNEL_SIN] = {"fresnel_sin", FLOATS, true},
    [SCALAR_SPENCE] = {"spence", FLOATS, true},
    [SCALAR_ADD] = {"add", NUMBERS},
    [SCALAR_SUB] = {"sub", NUMBERS},
    [SCALAR_MUL] = {"mul", NUMBERS},
    [SCALAR_MUL_OR_ZERO] = {"mul_or_zero", TRAINABLE},
    [SCALAR_COMPLEX] = {"complex", FLOATS},
    [SCALAR_MAXIMUM] = {"maximum", REALS},
    [SCALAR_MINIMUM] = {"minimum", REALS},
    [SCALAR_AND] = {"and", INTEGERS | BOOLEANS},
    [SCALAR_OR] = {"or", INTEGERS | BOOLEANS},
    [SCALAR_XOR] = {"xor", INTEGERS},
    [SCALAR_SHIFT_LEFT] = {"shift_left", INTEGERS},
    [SCALAR_SHIFT_RIGHT] = {"shift_right", INTEGERS},
    [SCALAR_EQUAL] = {"equal", PLAIN_DATA},
    [SCALAR_NOT_EQUAL] = {"not_equal", PLAIN_DATA},
    [SCALAR_LESS] = {"less", REALS},
    [SCALAR_LESS_EQUAL] = {"less_equal", REALS},
    [SCALAR_DIV] = {"div", NUMBERS},
    [SCALAR_DIV_OR_ZERO] = {"div_or_zero", TRAINABLE},
    [SCALAR_FLOOR_DIV] = {"floor_div", REALS},
    [SCALAR_FLOOR_MOD] = {"floor_mod", REALS},
    [SCALAR_MOD] = {"mod", REALS},
    [SCALAR_POW] = {"pow", NUMBERS},
    [SCALAR_ATAN2] = {"atan2", FLOATS},
    [SCALAR_NEXT_AFTER] = {"next_after", FLOATS},
    [SCALAR_IGAMMA] = {"igamma", FLOATS, true},
    [SCALAR_IGAMMAC] = {"igammac", FLOATS, true},
    [SCALAR_SELECT] = {"select", PLAIN_DATA},
    [SCALAR_BETAINC] = {"betainc", FLOATS, true},
};

void print_instruction(Text *text, const Map *map, int instruction) {
    const Instruction *in = &map->code[instruction];
    const int arity = scalar_arity(in->scalar);
    const char *type = device_type(text->arena, in->type);
    text_print(text, "const %s v%d = ", type, instruction);
    if (in->scalar == SCALAR_LOAD) {
        text_print(text, "x%d[lane];\n", in->operands[0]);
        return;
    }
    const DType taken = map->code[in->operands[arity - 1]].type;
    if (in->scalar == SCALAR_CAST) {
        text_print(text, "cast<%s>", type);
    } else if (type_in(taken, cuda_scalars[in->scalar].types) && taken == type_widened(taken)) {
        text_print(text, "op_%s", cuda_scalars[in->scalar].name);
    } else {
        fail(text->arena, "gtape cannot compute this in %s", type_name(taken));
    }
    for (int i = 0; i < arity; i++) {
        text_print(text, "%sv%d", i ? ", " : "(", in->operands[i]);
    }
    text_print(text, ");\n");
}

#define INCLUDE(header) "#include \"kernels/cuda/device/" header "\"\n"

const char *includes_for(const Map *map) {
    bool is_special = false;
    for (int i = 0; i < map->length; i++) {
        is_special |= cuda_scalars[map->code[i].scalar].is_special;
    }
    return is_special ? INCLUDE("tiling.cuh") INCLUDE("special.cuh") : INCLUDE("tiling.cuh");
}
