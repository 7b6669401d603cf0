/* Instantiates the RealKernels for float32. */
#include "kernels/cpu/vector/isa.h"

typedef f32 Real;
typedef f32_vector Reals;
typedef f32_mask Mask;
#define MULTIPLY_ADD(a, b, c) FUSED(ps, a, b, c)
#define ADD_PRODUCT(sum, a, b) FUSED_ONTO(ps, sum, a, b)
#define KERNELS FOR_ISA(floats)

#include "kernels/cpu/vector/reals.inc"
