#include "kernels/cpu/vector/isa.h"

typedef f32 Real;
typedef f32_vector Reals;
typedef f32_mask Mask;
#define MULTIPLY_ADD(a, b, c) FUSED(ps, a, b, c)
#define KERNELS FOR_ISA(floats)

#include "kernels/cpu/vector/reals.inc"
