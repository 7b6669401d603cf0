/* The RealKernels, for the type that the including file calls Real. */

enum { LANES = VECTOR_BYTES / sizeof(Real), PANEL_WIDTH = PANEL_VECTORS * LANES };

INLINE Reals splat(Real value) {
    return value - (Reals){0};
}

/* The first `count` lanes, and zeros. */
INLINE Reals load_lanes(const Real *from, int64_t count) {
    Reals vector = {0};
    if (count >= LANES) {
        return *(const Reals *)from;
    }
    for (int lane = 0; lane < count; lane++) {
        vector[lane] = from[lane];
    }
    return vector;
}

INLINE void store_lanes(Real *to, Reals vector, int64_t count) {
    if (count >= LANES) {
        *(Reals *)to = vector;
        return;
    }
    for (int lane = 0; lane < count; lane++) {
        to[lane] = vector[lane];
    }
}

#include "kernels/cpu/vector/multiply.inc"
#include "kernels/cpu/vector/windows.inc"

const RealKernels KERNELS = {
    PANEL_WIDTH,
    multiply,
    pack_panels,
    pack_strips,
    depthwise,
    depthwise_filter,
    {[POOL_MEAN] = pool_mean,
     [POOL_MEAN_SPREAD] = spread_mean,
     [POOL_MAX_PICK] = pick_max,
     [POOL_MAX_SPREAD] = spread_max},
};
