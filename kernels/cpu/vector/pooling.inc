/* The vector loops for pooling over a run of pixels and for col2im, which take a vector of channels at a time. */

INLINE RealVector choose(LaneMask mask, RealVector a, RealVector b) {
    return (RealVector)(((LaneMask)a & mask) | ((LaneMask)b & ~mask));
}

/* Returns the lanes in which `x` is a new maximum. The first NaN counts as one, and is never replaced. */
INLINE LaneMask beats(RealVector x, RealVector best) {
    return (LaneMask)(~(x <= best) & (best == best)); // NOLINT(misc-redundant-expression): false for NaN
}

/* Pools one vector of channels of one pixel. */
INLINE void pool_lanes(const PoolingMode mode, const WindowRun *run, const Real *x, Real *other, Real *y,
                       int64_t lanes) {
    const int64_t *sources = run->sources;
    const RealVector count = broadcast((Real)run->taps);
    RealVector result = mode == POOL_MEAN_SPREAD ? load_lanes(y, lanes) / count : (RealVector){0};
    RealVector best = {0};
    LaneMask winner = {0};
    for (int tap = 0; tap < run->taps; tap++) {
        if (mode == POOL_MEAN) {
            result += load_lanes(other + sources[tap], lanes);
        } else if (mode == POOL_MEAN_SPREAD) {
            store_lanes(other + sources[tap], load_lanes(other + sources[tap], lanes) + result, lanes);
        } else {
            const RealVector value = load_lanes(x + sources[tap], lanes);
            const LaneMask wins = tap ? beats(value, best) : ~(LaneMask){0};
            best = choose(wins, value, best);
            winner = (wins & tap) | (~wins & winner);
            result = mode == POOL_MAX_PICK ? choose(wins, load_lanes(other + sources[tap], lanes), result) : result;
        }
    }
    for (int tap = 0; mode == POOL_MAX_SPREAD && tap < run->taps; tap++) {
        const RealVector share = choose((LaneMask)(winner == tap), load_lanes(y, lanes), (RealVector){0});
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

static void col2im(const Col2imRows *shared, void *line, int64_t length) {
    const Col2imRows w = *shared;
    /* Overlapping windows are added in separate rounds, because a load that straddles a recent store would stall. */
    const int64_t rounds = ceil_div(round_up(w.length, LANES), w.step);
    for (int64_t round = 0; round < rounds; round++) {
        for (int64_t i = round; i < w.count; i += rounds) {
            const int64_t start = w.start + i * w.step;
            const int64_t first = max_i64(start, 0);
            const Real *from = (const Real *)w.rows + i * w.row_stride + (first - start);
            Real *to = (Real *)line + first;
            FOR_CHANNELS(
                min_i64(start + w.length, length) - first,
                store_lanes(to + channel, load_lanes(to + channel, lanes) + load_lanes(from + channel, lanes), lanes));
        }
    }
}
