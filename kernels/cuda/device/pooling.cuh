/* The GPU's code for each mode of a `Pooling`. A thread takes LANES channels. */
#pragma once

#include "kernels/cuda/device/windows.cuh"

template <class W, int LANES, class T> inline void pool_mean(T *y, T *x, typename W::Index batch) {
    typedef typename W::Index Index;
    const PackPosition<Index, W::CHANNELS, LANES> at;
    if (at.pixel >= batch * W::OUTPUTS) {
        return;
    }
    const f64 count = op_maximum<Index>(W::taps_inside(at.pixel), 1);
    Pack<f64, LANES> sum = repeated<LANES, f64>(0);
    FOR_WINDOW(tap, W::TAPS) {
        if (Index input; W::finds_source(at.pixel, tap, input)) {
            Pack<T, LANES> term = pack_at<LANES>(x + input * W::CHANNELS + at.channel);
            FOR_LANES(LANES) {
                sum[lane] += term[lane];
            }
        }
    }
    FOR_LANES(LANES) {
        y[at.element + lane] = (T)(sum[lane] / count);
    }
}

template <class W, int LANES, class T> inline void spread_mean(T *dx, T *dy, typename W::Index batch) {
    typedef typename W::Index Index;
    const PackPosition<Index, W::CHANNELS, LANES> at;
    if (at.pixel >= batch * W::INPUTS) {
        return;
    }
    Pack<T, LANES> sum = repeated<LANES, T>(0);
    FOR_WINDOW(reader, W::READERS) {
        if (Index output, tap; W::finds_reader(at.pixel, reader, output, tap)) {
            const T count = (T)W::taps_inside(output);
            Pack<T, LANES> term = pack_at<LANES>(dy + output * W::CHANNELS + at.channel);
            FOR_LANES(LANES) {
                sum[lane] += term[lane] / count;
            }
        }
    }
    pack_at<LANES>(dx + at.element) = sum;
}

/* Returns the argmax pixel for each lane, or -1 if the window is all padding. The first maximum wins, and NaN beats
 * all. */
template <class W, int LANES, class T, class Index>
inline Pack<Index, LANES> winners(T *x, Index output, Index channel) {
    Pack<Index, LANES> pixels = repeated<LANES, Index>(-1);
    Pack<T, LANES> best = repeated<LANES, T>(0);
    FOR_WINDOW(tap, W::TAPS) {
        if (Index input; W::finds_source(output, tap, input)) {
            Pack<T, LANES> rival = pack_at<LANES>(x + input * W::CHANNELS + channel);
            FOR_LANES(LANES) {
                if (pixels[lane] < 0 || (!op_is_nan(best[lane]) && !(rival[lane] <= best[lane]))) {
                    pixels[lane] = input;
                    best[lane] = rival[lane];
                }
            }
        }
    }
    return pixels;
}

template <class W, int LANES, class T> inline void pick_max(T *y, T *x, T *values, typename W::Index batch) {
    const PackPosition<typename W::Index, W::CHANNELS, LANES> at;
    if (at.pixel < batch * W::OUTPUTS) {
        auto pixels = winners<W, LANES>(x, at.pixel, at.channel);
        Pack<T, LANES> picked;
        FOR_LANES(LANES) {
            picked[lane] = pixels[lane] < 0 ? 0 : values[pixels[lane] * W::CHANNELS + at.channel + lane];
        }
        pack_at<LANES>(y + at.element) = picked;
    }
}

template <class W, int LANES, class T, class Index>
inline void find_winners(Index *pixels, T *x, typename W::Index batch) {
    const PackPosition<Index, W::CHANNELS, LANES> at;
    if (at.pixel < batch * W::OUTPUTS) {
        pack_at<LANES>(pixels + at.element) = winners<W, LANES>(x, at.pixel, at.channel);
    }
}

/* Each input pixel gathers from the windows that contain it, so no two threads add to the same element. */
template <class W, int LANES, class T, class Index>
inline void spread_max(T *dx, Index *pixels, T *dy, typename W::Index batch) {
    const PackPosition<Index, W::CHANNELS, LANES> at;
    if (at.pixel >= batch * W::INPUTS) {
        return;
    }
    Pack<T, LANES> sum = repeated<LANES, T>(0);
    FOR_WINDOW(reader, W::READERS) {
        if (Index output, tap; W::finds_reader(at.pixel, reader, output, tap)) {
            Pack<Index, LANES> winner = pack_at<LANES>(pixels + output * W::CHANNELS + at.channel);
            Pack<T, LANES> term = pack_at<LANES>(dy + output * W::CHANNELS + at.channel);
            FOR_LANES(LANES) {
                sum[lane] += winner[lane] == at.pixel ? term[lane] : 0;
            }
        }
    }
    pack_at<LANES>(dx + at.element) = sum;
}
