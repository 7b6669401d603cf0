/* Depthwise convolution and pooling over a run of pixels, a vector of channels at a time. */

enum { PIXELS_AT_ONCE = 4, VECTORS_AT_ONCE = 2 };

/* Pixels by vectors of channels. Only a single vector may lack lanes. */
typedef struct Block {
    int pixels;
    int vectors;
    int64_t lanes;
} Block;

/* A row's taps lie too far apart for the processor to see the next row coming. */
INLINE void fetch_below(const WindowRun *run, const Real *x, const Real *y, const int pixels) {
    const Real *last = x + (run->taps ? run->sources[run->taps - 1] : 0);
    for (int below = 0; below < run->below_count; below++) {
        UNROLLED for (int i = 0; i < pixels; i++) {
            __builtin_prefetch(last + run->sources_below[below] + i * run->source_step, 0, 2);
        }
    }
    UNROLLED for (int i = 0; i < pixels; i++) {
        __builtin_prefetch(y + run->target_below + i * run->target_step, 0, 2);
    }
}

INLINE void weigh_block(const WindowRun *run, const Real *x, const Real *w, Real *y, const Block b) {
    Reals sums[PIXELS_AT_ONCE][VECTORS_AT_ONCE] = {0};
    for (int64_t tap = 0; tap < run->taps; tap++) {
        const Real *source = x + run->sources[tap];
        PIN(source);
        UNROLLED for (int64_t v = 0; v < b.vectors; v++) {
            const Reals weight = load_lanes(w + run->weights[tap] + v * LANES, b.lanes);
            UNROLLED for (int i = 0; i < b.pixels; i++) {
                sums[i][v] =
                    MULTIPLY_ADD(load_lanes(source + i * run->source_step + v * LANES, b.lanes), weight, sums[i][v]);
            }
        }
    }
    UNROLLED for (int i = 0; i < b.pixels; i++) {
        UNROLLED for (int64_t v = 0; v < b.vectors; v++) {
            store_lanes(y + i * run->target_step + v * LANES, sums[i][v], b.lanes);
        }
    }
}

INLINE void correlate_block(const WindowRun *run, const Real *x, Real *dw, const Real *dy, const Block b) {
    Reals upstream[PIXELS_AT_ONCE][VECTORS_AT_ONCE];
    UNROLLED for (int i = 0; i < b.pixels; i++) {
        UNROLLED for (int64_t v = 0; v < b.vectors; v++) {
            upstream[i][v] = load_lanes(dy + i * run->target_step + v * LANES, b.lanes);
        }
    }
    for (int64_t tap = 0; tap < run->taps; tap++) {
        const Real *source = x + run->sources[tap];
        Real *total = dw + run->weights[tap];
        PIN(source);
        UNROLLED for (int64_t v = 0; v < b.vectors; v++) {
            Reals sum = {0};
            UNROLLED for (int i = 0; i < b.pixels; i++) {
                sum = MULTIPLY_ADD(load_lanes(source + i * run->source_step + v * LANES, b.lanes), upstream[i][v], sum);
            }
            store_lanes(total + v * LANES, sum + load_lanes(total + v * LANES, b.lanes), b.lanes);
        }
    }
}

INLINE void take_block(const bool to_filter, const WindowRun *run, const Real *x, Real *filter, Real *y,
                       const Block b) {
    fetch_below(run, x, y, b.pixels);
    if (to_filter) {
        correlate_block(run, x, filter, y, b);
    } else {
        weigh_block(run, x, filter, y, b);
    }
}

INLINE void take_pixels(const bool to_filter, const WindowRun *run, int64_t channels, const Real *x, Real *filter,
                        Real *y, const int pixels) {
    int64_t at = 0;
    for (; at + VECTORS_AT_ONCE * LANES <= channels; at += VECTORS_AT_ONCE * LANES) {
        take_block(to_filter, run, x + at, filter + at, y + at, (Block){pixels, VECTORS_AT_ONCE, LANES});
    }
    for (; at < channels; at += LANES) {
        take_block(to_filter, run, x + at, filter + at, y + at, (Block){pixels, 1, channels - at});
    }
}

#define DEPTHWISE_KERNEL(name, to_filter)                                                        \
    static void name(const WindowRun *shared, int64_t channels, void *x, void *other, void *y) { \
        const WindowRun run = *shared;                                                           \
        for (int64_t pixel = 0; pixel < run.pixels;) {                                           \
            const Real *from = (Real *)x + pixel * run.source_step;                              \
            Real *to = (Real *)y + run.target + pixel * run.target_step;                         \
            if (pixel + PIXELS_AT_ONCE <= run.pixels) {                                          \
                take_pixels(to_filter, &run, channels, from, other, to, PIXELS_AT_ONCE);         \
                pixel += PIXELS_AT_ONCE;                                                         \
            } else {                                                                             \
                take_pixels(to_filter, &run, channels, from, other, to, 1);                      \
                pixel++;                                                                         \
            }                                                                                    \
        }                                                                                        \
    }

DEPTHWISE_KERNEL(depthwise, false)
DEPTHWISE_KERNEL(depthwise_filter, true)

INLINE Reals choose(Mask mask, Reals a, Reals b) {
    return (Reals)(((Mask)a & mask) | ((Mask)b & ~mask));
}

/* The lanes in which `x` is a new maximum. The first NaN is one, and stays. */
INLINE Mask beats(Reals x, Reals best) {
    return (Mask)(~(x <= best) & (best == best)); // NOLINT(misc-redundant-expression): false for NaN
}

/* One vector of channels of one pixel. */
INLINE void pool_lanes(const PoolingMode mode, const WindowRun *run, const Real *x, Real *other, Real *y,
                       int64_t lanes) {
    const int64_t *sources = run->sources;
    const Reals count = splat((Real)run->taps);
    Reals result = mode == POOL_MEAN_SPREAD ? load_lanes(y, lanes) / count : (Reals){0};
    Reals best = {0};
    Mask winner = {0};
    for (int tap = 0; tap < run->taps; tap++) {
        if (mode == POOL_MEAN) {
            result += load_lanes(other + sources[tap], lanes);
        } else if (mode == POOL_MEAN_SPREAD) {
            store_lanes(other + sources[tap], load_lanes(other + sources[tap], lanes) + result, lanes);
        } else {
            const Reals value = load_lanes(x + sources[tap], lanes);
            const Mask wins = tap ? beats(value, best) : ~(Mask){0};
            best = choose(wins, value, best);
            winner = (wins & tap) | (~wins & winner);
            result = mode == POOL_MAX_PICK ? choose(wins, load_lanes(other + sources[tap], lanes), result) : result;
        }
    }
    for (int tap = 0; mode == POOL_MAX_SPREAD && tap < run->taps; tap++) {
        const Reals share = choose((Mask)(winner == tap), load_lanes(y, lanes), (Reals){0});
        store_lanes(other + sources[tap], load_lanes(other + sources[tap], lanes) + share, lanes);
    }
    if (mode == POOL_MEAN || mode == POOL_MAX_PICK) {
        store_lanes(y, mode == POOL_MEAN ? result / count : result, lanes);
    }
}

#define POOLING_KERNEL(name, mode)                                                                         \
    static void name(const WindowRun *shared, int64_t channels, void *x, void *other, void *y) {           \
        const WindowRun run = *shared;                                                                     \
        for (int64_t pixel = 0; pixel < run.pixels; pixel++) {                                             \
            const int64_t source = pixel * run.source_step;                                                \
            Real *pooled = (Real *)y + run.target + pixel * run.target_step;                               \
            FOR_CHANNELS(channels, pool_lanes(mode, &run, (Real *)x + source + channel,                    \
                                              (Real *)other + source + channel, pooled + channel, lanes)); \
        }                                                                                                  \
    }

POOLING_KERNEL(pool_mean, POOL_MEAN)
POOLING_KERNEL(spread_mean, POOL_MEAN_SPREAD)
POOLING_KERNEL(pick_max, POOL_MAX_PICK)
POOLING_KERNEL(spread_max, POOL_MAX_SPREAD)

static void add_windows(const Windows *shared, void *line, int64_t length) {
    const Windows w = *shared;
    /* Windows that overlap are taken in separate rounds: a load that straddles a recent store would stall. */
    const int64_t rounds = ceil_div(round_up(w.length, LANES), w.step);
    for (int64_t round = 0; round < rounds; round++) {
        for (int64_t i = round; i < w.count; i += rounds) {
            const int64_t start = w.start + i * w.step;
            const int64_t first = most(start, 0);
            const Real *from = (const Real *)w.rows + i * w.row_stride + (first - start);
            Real *to = (Real *)line + first;
            FOR_CHANNELS(
                least(start + w.length, length) - first,
                store_lanes(to + channel, load_lanes(to + channel, lanes) + load_lanes(from + channel, lanes), lanes));
        }
    }
}
