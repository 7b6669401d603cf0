/* The GPU's code for convolutions, and the window arithmetic that pooling shares. Images are [batch, depth, height,
 * width, channels], and a thread takes LANES channels. */
#pragma once

#include "kernels/cuda/device/tiling.cuh"

/* A `WindowAxis` (step/step.h) as compile-time constants. */
template <class Index, Index INPUT_SIZE, Index OUTPUT_SIZE, Index TAP_COUNT, Index STRIDE, Index DILATION, Index PAD>
struct Axis {
    static constexpr Index INPUT = INPUT_SIZE;
    static constexpr Index OUTPUT = OUTPUT_SIZE;
    static constexpr Index TAPS = TAP_COUNT;
    static constexpr Index OVERLAP = (TAPS + STRIDE - 1) / STRIDE;
    /* At most this many windows, its readers, contain any one input position. */
    static constexpr Index READERS = DILATION > 1 ? TAPS : OVERLAP < OUTPUT ? OVERLAP : OUTPUT;

    static bool finds_source(Index output, Index tap, Index &input) {
        input = output * STRIDE + tap * DILATION - PAD;
        return input >= 0 && input < INPUT;
    }

    static bool finds_reader(Index input, Index reader, Index &output, Index &tap) {
        if constexpr (DILATION > 1) {
            const Index start = input + PAD - reader * DILATION;
            tap = reader;
            output = start / STRIDE;
            return start >= 0 && start % STRIDE == 0 && output < OUTPUT;
        } else {
            output = op_minimum<Index>((input + PAD) / STRIDE, OUTPUT - 1) - reader;
            tap = input + PAD - output * STRIDE;
            return output >= 0 && tap >= 0 && tap < TAPS;
        }
    }

    static Index taps_inside(Index output) {
        Index count = 0;
        for (Index tap = 0, input = 0; tap < TAPS; tap++) {
            count += finds_source(output, tap, input);
        }
        return count;
    }
};

/* A `Window` (step/step.h) as compile-time constants, but for its batch. Pixels are counted across the batch. */
template <class Integer, Integer CHANNEL_COUNT, class Z, class Y, class X> struct Window {
    typedef Integer Index;
    static constexpr Index CHANNELS = CHANNEL_COUNT;
    static constexpr Index INPUTS = Z::INPUT * Y::INPUT * X::INPUT; /* in one image */
    static constexpr Index OUTPUTS = Z::OUTPUT * Y::OUTPUT * X::OUTPUT;
    static constexpr Index TAPS = Z::TAPS * Y::TAPS * X::TAPS;
    static constexpr Index READERS = Z::READERS * Y::READERS * X::READERS;

    /* Finds the input pixel that a tap of an output pixel reads. It returns false if that is padding. */
    static bool finds_source(Index output, Index tap, Index &input) {
        const Index row = output / X::OUTPUT;
        const Index plane = row / Y::OUTPUT;
        Index x, y, z;
        const bool is_inside = X::finds_source(output % X::OUTPUT, tap % X::TAPS, x) &
                               Y::finds_source(row % Y::OUTPUT, tap / X::TAPS % Y::TAPS, y) &
                               Z::finds_source(plane % Z::OUTPUT, tap / X::TAPS / Y::TAPS, z);
        input = is_inside ? ((plane / Z::OUTPUT * Z::INPUT + z) * Y::INPUT + y) * X::INPUT + x : 0;
        return is_inside;
    }

    /* Finds output pixel number `reader` of those that read an input pixel, and its tap. It returns false if none. */
    static bool finds_reader(Index input, Index reader, Index &output, Index &tap) {
        const Index row = input / X::INPUT;
        const Index plane = row / Y::INPUT;
        Index x, y, z, x_tap, y_tap, z_tap;
        const bool is_there = X::finds_reader(input % X::INPUT, reader % X::READERS, x, x_tap) &
                              Y::finds_reader(row % Y::INPUT, reader / X::READERS % Y::READERS, y, y_tap) &
                              Z::finds_reader(plane % Z::INPUT, reader / X::READERS / Y::READERS, z, z_tap);
        output = is_there ? ((plane / Z::INPUT * Z::OUTPUT + z) * Y::OUTPUT + y) * X::OUTPUT + x : 0;
        tap = is_there ? (z_tap * Y::TAPS + y_tap) * X::TAPS + x_tap : 0;
        return is_there;
    }

    static Index taps_inside(Index output) {
        const Index row = output / X::OUTPUT;
        return X::taps_inside(output % X::OUTPUT) * Y::taps_inside(row % Y::OUTPUT) *
               Z::taps_inside(row / Y::OUTPUT % Z::OUTPUT);
    }
};

/* The loop over a window of up to 9 taps is fully unrolled. */
#define FOR_WINDOW(name, count) _Pragma("unroll 9") for (Index name = 0; name < (count); name++)

/* The position of the first element of this thread's pack, in an array [pixels, CHANNELS]. */
template <class Index, Index CHANNELS, int LANES> struct PackPosition {
    const Index element = thread_number<Index>() * LANES;
    const Index pixel = element / CHANNELS;
    const Index channel = element % CHANNELS;
};

inline f32 multiply_add(f32 a, f32 b, f32 c) {
    return fmaf(a, b, c);
}

inline f64 multiply_add(f64 a, f64 b, f64 c) {
    return fma(a, b, c);
}

template <class T, int LANES> inline void add_products(Pack<T, LANES> &sum, Pack<T, LANES> a, Pack<T, LANES> b) {
    FOR_LANES(LANES) {
        sum[lane] = multiply_add(a[lane], b[lane], sum[lane]);
    }
}

/* Writes the patches [count, GROUPS, taps, depth] of the output pixels from `first` on. */
template <class W, int LANES, i64 GROUPS, class T> inline void im2col(T *patches, T *x, i64 first, i64 count) {
    typedef typename W::Index Index;
    constexpr Index DEPTH = W::CHANNELS / GROUPS;
    const PackPosition<Index, W::TAPS * W::CHANNELS, LANES> at;
    const Index channel = at.channel / (W::TAPS * DEPTH) * DEPTH + at.channel % DEPTH;
    Index input;
    if (at.pixel < count) {
        pack_at<LANES>(patches + at.element) =
            W::finds_source((Index)first + at.pixel, at.channel / DEPTH % W::TAPS, input)
                ? pack_at<LANES>(x + input * W::CHANNELS + channel)
                : repeated<LANES, T>(0);
    }
}

/* Sums the patches' elements into the input pixels [start, end). If ADDS, it adds to what those already hold. */
template <class W, int LANES, i64 GROUPS, bool ADDS, class T>
inline void col2im(T *dx, T *patches, i64 first, i64 count, i64 start, i64 end) {
    typedef typename W::Index Index;
    constexpr Index DEPTH = W::CHANNELS / GROUPS;
    const PackPosition<Index, W::CHANNELS, LANES> at;
    if (at.pixel >= end - start) {
        return;
    }
    Pack<T, LANES> &place = pack_at<LANES>(dx + start * W::CHANNELS + at.element);
    Pack<T, LANES> sum = ADDS ? place : repeated<LANES, T>(0);
    FOR_WINDOW(reader, W::READERS) {
        Index output, tap;
        if (W::finds_reader((Index)start + at.pixel, reader, output, tap) && output >= first &&
            output < first + count) {
            const Index patch = (output - (Index)first) * (Index)GROUPS + at.channel / DEPTH;
            Pack<T, LANES> term = pack_at<LANES>(patches + (patch * W::TAPS + tap) * DEPTH + at.channel % DEPTH);
            FOR_LANES(LANES) {
                sum[lane] += term[lane];
            }
        }
    }
    place = sum;
}

/* Each channel has MULTIPLIER filters. If that is more than 1, LANES is 1. */
template <class W, int LANES, i64 MULTIPLIER, class T>
inline void depthwise(T *y, T *x, T *w, typename W::Index batch) {
    typedef typename W::Index Index;
    constexpr Index FILTERS = W::CHANNELS * MULTIPLIER;
    const PackPosition<Index, FILTERS, LANES> at;
    if (at.pixel >= batch * W::OUTPUTS) {
        return;
    }
    Pack<T, LANES> sum = repeated<LANES, T>(0);
    FOR_WINDOW(tap, W::TAPS) {
        if (Index input; W::finds_source(at.pixel, tap, input)) {
            add_products(sum, pack_at<LANES>(x + input * W::CHANNELS + at.channel / (Index)MULTIPLIER),
                         pack_at<LANES>(w + tap * FILTERS + at.channel));
        }
    }
    pack_at<LANES>(y + at.element) = sum;
}

template <class W, int LANES, i64 MULTIPLIER, class T>
inline void depthwise_to_input(T *dx, T *dy, T *w, typename W::Index batch) {
    typedef typename W::Index Index;
    constexpr Index FILTERS = W::CHANNELS * MULTIPLIER;
    const PackPosition<Index, W::CHANNELS, LANES> at;
    if (at.pixel >= batch * W::INPUTS) {
        return;
    }
    Pack<T, LANES> sum = repeated<LANES, T>(0);
    FOR_WINDOW(reader, W::READERS) {
        if (Index output, tap; W::finds_reader(at.pixel, reader, output, tap)) {
            for (Index copy = 0; copy < MULTIPLIER; copy++) {
                const Index filter = at.channel * (Index)MULTIPLIER + copy;
                add_products(sum, pack_at<LANES>(dy + output * FILTERS + filter),
                             pack_at<LANES>(w + tap * FILTERS + filter));
            }
        }
    }
    pack_at<LANES>(dx + at.element) = sum;
}

/* The filter gradient is a reduction, with a total for each pack of the filter and a term for each output pixel. */
template <class W, int LANES, i64 MULTIPLIER, class Tiling, class Total, class T, class... Sizes>
inline void depthwise_to_filter(Total *dw, T *x, T *dy, Sizes... sizes) {
    typedef typename W::Index Index;
    constexpr Index FILTERS = W::CHANNELS * MULTIPLIER;
    const Tiling at(sizes...);
    const Index filter = at.kept * LANES % FILTERS;
    Pack<f64, LANES> sum = repeated<LANES, f64>(0);
#pragma unroll 4
    for (Index output = at.first; output < at.end; output += at.step) {
        if (Index input; W::finds_source(output, at.kept * LANES / FILTERS, input)) {
            Pack<T, LANES> a = pack_at<LANES>(x + input * W::CHANNELS + filter / (Index)MULTIPLIER);
            Pack<T, LANES> b = pack_at<LANES>(dy + output * FILTERS + filter);
            FOR_LANES(LANES) {
                sum[lane] += a[lane] * b[lane];
            }
        }
    }
    sum = at.template total<Sum>(sum);
    if (at.leads) {
        store_strided(dw + (at.part * at.kept_count + at.kept) * LANES, 1, sum);
    }
}
