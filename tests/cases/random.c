#include "tests/support/op_case.h"

#define STREAM "uint64[1]:0..99999 uint64[2]:0..99999 int32=1"

/* A stateful draw follows the name of its node, which a case's node is given only when it is emitted. */
#define IS_STATEFUL NEEDS_SIZES

const OpCase random_cases[] = {
    {"RandomUniform", "int32=[301,77]", "dtype=float32 seed=3", IS_STATEFUL},
    {"RandomStandardNormal", "int64=[3,5]", "dtype=float64", IS_STATEFUL},
    {"TruncatedNormal", "int32=[20001]", "dtype=float32 seed2=1", IS_STATEFUL},
    {"RandomUniformInt", "int32=[7] int64=-3 int64=9", .flags = IS_STATEFUL},
    {"RandomShuffle", "int32[9,2]:0..99", .flags = IS_STATEFUL},
    {"RandomGamma", "int32=[4] [3]:0.5..3", .flags = IS_STATEFUL | IS_NOT_SMOOTH},
    {"Multinomial", "[3,5] int32=4", .flags = IS_STATEFUL},
    {"StatelessRandomUniformV2", "int32=[2,3] " STREAM, "dtype=bfloat16"},
    {"StatelessRandomNormalV2", "int32=[5] " STREAM},
    {"StatelessTruncatedNormalV2", "int32=[5] " STREAM, "dtype=float64"},
    {"StatelessRandomUniformFullIntV2", "int32=[5] " STREAM, "dtype=int32"},
    {"StatelessRandomUniformIntV2", "int32=[5] " STREAM " int32=-4 int32[]:0..9"},
    {"StatelessRandomGammaV3", "int32=[2,3] " STREAM " [3]:0.5..3", .flags = IS_NOT_SMOOTH},
    {"StatelessRandomGammaV2", "int32=[2,3] int32[2]:0..9 []:0.5..3", .flags = IS_NOT_SMOOTH},
    {"ParameterizedTruncatedNormal", "int32=[3,2,4] [3] []:0.5..2 [3]:-3..-1 [3]:1..2", .flags = IS_STATEFUL},
    {"StatelessParameterizedTruncatedNormal", "int32=[4,2,3] int32[2]:0..9 [3] [2,1]:0.5..2 []:-3..-1 [2,3]:1..2"},
    {"StatelessParameterizedTruncatedNormal", "int64=[5] int64[2]:0..9 [5] []:1..2 []:9..12 =1e30"},
    {"StatelessShuffle", "[7,2] " STREAM},
    {"StatelessShuffle", "[] " STREAM},
    {"StatelessRandomGetAlg", ""},
    {"StatelessRandomGetKeyCounter", "int32[2]:-9..9"},
    {"StatelessRandomGetKeyCounterAlg", "int64[2]:-9..9"},
    {"StatelessRandomUniform", "int32=[0,3] int32[2]:0..9"},
    {"StatelessRandomNormal", "int32=[3] int32[2]:0..9", "dtype=float16"},
    {"StatelessTruncatedNormal", "int32=[3] int64[2]:0..9"},
    {"StatelessRandomUniformFullInt", "int32=[3] int64[2]:0..9"},
    {"StatelessRandomUniformInt", "int32=[3] int64[2]:0..9 int64=0 int64=1000"},
    {"StatelessMultinomial", "[3,5] int32=4 int32[2]:0..9", "output_dtype=int32"},
    {0},
};
