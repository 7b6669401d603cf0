/* How the GPU's threads share a reduction. Terms are always combined in the same order, so results are reproducible. */
#pragma once

#include "kernels/cuda/block.h"
#include "kernels/cuda/device/complex.cuh"

#define COMBINER(Name, function, start)                 \
    struct Name {                                       \
        template <class T> static T identity() {        \
            return start;                               \
        }                                               \
        template <class T> static T combine(T a, T b) { \
            return function(a, b);                      \
        }                                               \
    };

COMBINER(Sum, op_add, cast<T>(0))
COMBINER(Product, op_mul, cast<T>(1))
COMBINER(Max, op_maximum, lowest<T>())
COMBINER(Min, op_minimum, highest<T>())

/* Returns this thread's index in the whole grid. */
template <class Index> inline Index thread_number() {
    return (Index)blockIdx.x * BLOCK_THREADS + (Index)threadIdx.x;
}

/* Returns shared memory for one pack of totals from each thread. All types use the same array, or a map with many types
 * could run out of shared memory. */
inline void *shared_memory() {
    __shared__ Pack<f64, MAX_LANES> room[BLOCK_THREADS];
    return room;
}

/* A thread's place in a reduction with `kept_count` totals, each of which folds `folded_count` terms. Each total is
 * shared by DOWN threads in each of `parts` blocks. Adjacent threads take adjacent terms if FOLDS_FASTEST, and
 * otherwise adjacent totals.
 *
 * The sizes that follow a batch's are arguments, so that one kernel serves many. FIXED_TERMS is `folded_count`, or 0 if
 * that is such a size. */
template <class Integer, Integer FIXED_TERMS, int DOWN_THREADS, bool HAS_PARTS, bool FOLDS_FASTEST> struct Tiling {
    typedef Integer Index;
    static constexpr int DOWN = DOWN_THREADS;
    static constexpr int ACROSS = BLOCK_THREADS / DOWN;
    static constexpr int BELOW = FOLDS_FASTEST ? 1 : ACROSS; /* the distance between threads that share a total */

    const Index kept_count;
    const Index folded_count;
    const Index parts;
    const Index step = parts * DOWN;
    const u32 blocks_in_a_part = (kept_count + ACROSS - 1) / ACROSS;
    const int down = FOLDS_FASTEST ? threadIdx.x % DOWN : threadIdx.x / ACROSS;
    const Index part = HAS_PARTS ? blockIdx.x / blocks_in_a_part : 0;
    const Index kept = (Index)(HAS_PARTS ? blockIdx.x % blocks_in_a_part : blockIdx.x) * ACROSS +
                       (Index)(FOLDS_FASTEST ? threadIdx.x / DOWN : threadIdx.x % ACROSS);
    const Index first = part * DOWN + down;
    const Index end = kept < kept_count ? folded_count : 0;
    const bool leads = down == 0 && kept < kept_count;

    Tiling(i64 totals, i64 terms, i64 part_count)
        : kept_count(totals), folded_count(FIXED_TERMS ? FIXED_TERMS : terms), parts(HAS_PARTS ? part_count : 1) {
    }

    /* Reduces across the block. All its threads must call this, and the one that `leads` gets the total. */
    template <class Combiner, class T, int LANES> Pack<T, LANES> total(Pack<T, LANES> own) const {
        if constexpr (DOWN > 1) {
            Pack<T, LANES> *slot = (Pack<T, LANES> *)shared_memory() + threadIdx.x;
            for (int half = DOWN / 2; half > 0; half /= 2) {
                if (down >= half && down < 2 * half) {
                    *slot = own;
                }
                __syncthreads();
                if (down < half) {
                    Pack<T, LANES> other = slot[half * BELOW];
                    FOR_LANES(LANES) {
                        own[lane] = Combiner::combine(own[lane], other[lane]);
                    }
                }
            }
            __syncthreads();
        }
        return own;
    }
};

/* Reduces a pack whose lanes are terms of the same total. */
template <class Combiner, class T, int LANES> inline Pack<T, 1> across_lanes(Pack<T, LANES> pack) {
    for (int lane = 1; lane < LANES; lane++) {
        pack[0] = Combiner::combine(pack[0], pack[lane]);
    }
    return {pack[0]};
}

/* The second kernel of a reduction that was split into parts. It reduces [parts, totals] to [totals]. */
template <class Combiner, class Tiling, class T, class Total, class... Sizes>
inline void join_parts(T *y, const Total *parts, Sizes... sizes) {
    const Tiling at(sizes...);
    Pack<Total, 1> total = {Combiner::template identity<Total>()};
    for (auto part = at.first; part < at.end; part += at.step) {
        total[0] = Combiner::combine(total[0], parts[part * at.kept_count + at.kept]);
    }
    total = at.template total<Combiner>(total);
    if (at.leads) {
        y[at.kept] = cast<T>(total[0]);
    }
}
