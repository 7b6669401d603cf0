/* The GPU's code for random steps. The last arguments of each kernel give its Philox stream: either a key and a
 * counter, or a seed, the step's identity and the loop iteration. */
#pragma once

#include "kernels/cuda/device/tiling.cuh"
#include "kernels/math/random.h"

inline Philox stream_of(const u64 *key, const u64 *counter) {
    return {*key, counter[0], counter[1]};
}

inline Philox stream_of(i64 seed, i64 identity, i64 iteration) {
    return philox_scrambled({(u64)seed, (u64)identity, (u64)iteration});
}

/* Each thread generates one RandomGroup. */
template <int DISTRIBUTION, int FRACTION_BITS, class T, class... Stream>
inline void fill_random(T *y, i64 count, Stream... stream) {
    constexpr int LANES = sizeof(RandomGroup) / sizeof(T);
    const i64 first = thread_number<i64>() * LANES;
    if (first < count) {
        const RandomSource source = {stream_of(stream...), (Distribution)DISTRIBUTION, FRACTION_BITS, sizeof(T) == 8};
        union {
            RandomGroup group;
            T elements[LANES];
        } generated = {random_group(&source, first / LANES)};
        FOR_LANES(LANES) {
            if (first + lane < count) {
                y[first + lane] = generated.elements[lane];
            }
        }
    }
}

template <class... Stream> inline void fill_gamma(f64 *y, i64 count, const f64 *shapes, i64 kinds, Stream... stream) {
    const i64 index = thread_number<i64>();
    if (index < count) {
        y[index] = random_gamma(stream_of(stream...), index, count, kinds, shapes[index % kinds]);
    }
}

/* Each swap depends on those before it, so one thread makes them all. */
template <class... Stream> inline void fill_permutation(i64 *y, i64 count, Stream... stream) {
    if (threadIdx.x == 0) {
        random_permutation(stream_of(stream...), y, count);
    }
}
