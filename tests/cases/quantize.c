/* Fake quantization. */
#include "tests/support/op_case.h"

#define RANGE "[]:-0.7..-0.3 []:0.3..0.7"
#define RANGES "[3]:-0.7..-0.3 [3]:0.3..0.7"

const OpCase quantize_cases[] = {
    {"FakeQuantWithMinMaxArgs", "[4,3]", "min=-0.5 max=0.7 num_bits=3", IS_NOT_SMOOTH},
    {"FakeQuantWithMinMaxArgs", "[4,3]:-9..9", .flags = IS_NOT_SMOOTH},
    {"FakeQuantWithMinMaxVars", "[4,3] " RANGE, "narrow_range=true", IS_NOT_SMOOTH},
    {"FakeQuantWithMinMaxVarsPerChannel", "[4,3] " RANGES, .flags = IS_NOT_SMOOTH},
    {"FakeQuantWithMinMaxArgsGradient", "[4,3] [4,3]", "min=-0.5 max=0.7"},
    {"FakeQuantWithMinMaxVarsGradient", "[4,3] [4,3] " RANGE},
    {"FakeQuantWithMinMaxVarsPerChannelGradient", "[4,3] [4,3] " RANGES},
    {"QuantizeAndDequantize", "[4,3]", "range_given=true input_min=-0.5 input_max=0.7", IS_NOT_SMOOTH},
    {"QuantizeAndDequantizeV2", "[4,3] " RANGES, "axis=1 num_bits=4 round_mode='HALF_UP'", IS_NOT_SMOOTH},
    {"QuantizeAndDequantizeV3", "[4,3] " RANGE " int32[]:2..6", "signed_input=false", IS_NOT_SMOOTH},
    {"QuantizeAndDequantizeV4", "[3,4] " RANGES, "axis=0 range_given=true", IS_NOT_SMOOTH},
    {"QuantizeAndDequantizeV4Grad", "[4,3] [4,3] " RANGE},
    {0},
};
