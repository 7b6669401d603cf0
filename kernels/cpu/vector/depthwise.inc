/* Computes one row of a depthwise convolution, or that row's term of the filter gradient. It works on blocks of pixels
 * and channels that fit in registers. */

/* When the stride equals the dilation, each source pixel is loaded once and used for this many taps. */
enum { SHARING_TAPS = 3 };

enum { BLOCK_PIXELS = 8, BLOCK_VECTORS = PANEL_VECTORS / 2 };

/* The accumulators for a block of the result, or in the filter gradient a block of dy. */
typedef RealVector Pixels[BLOCK_PIXELS][BLOCK_VECTORS];

/* These are compile-time constants at each call, so the inlined code is specialized for them. */
typedef struct BlockForm {
    bool to_filter;
    bool is_inner; /* the block is full, and none of its taps reads padding along the width */
    int vectors;
} BlockForm;

typedef struct DepthwiseBlock {
    int64_t first, pixels;
    int64_t origin; /* the column that its first tap would read */
    int64_t first_tap, end_tap;
    int64_t channel, lanes; /* only a block of one vector may have fewer than LANES lanes */
} DepthwiseBlock;

/* Applies `count` adjacent taps of one line. The first tap of the first pixel reads `column`. */
INLINE void take_taps(const DepthwiseRow *row, const DepthwiseBlock *b, Pixels pixels, const Real *line, int64_t column,
                      Real *filter, const int count, const BlockForm f) {
    RealVector taps[SHARING_TAPS][BLOCK_VECTORS];
    UNROLLED for (int t = 0; t < count; t++) {
        UNROLLED for (int64_t v = 0; v < f.vectors; v++) {
            taps[t][v] =
                f.to_filter ? (RealVector){0} : load_lanes(filter + t * row->weight_step + v * LANES, b->lanes);
        }
    }
    const Real *source = line + column * row->channels;
    UNROLLED for (int at = 0; at < BLOCK_PIXELS + count - 1; at++) {
        UNROLLED for (int64_t v = 0; v < f.vectors; v++) {
            if (!f.is_inner && (uint64_t)column >= (uint64_t)row->width.input) {
                continue;
            }
            const RealVector x = load_lanes(source + v * LANES, b->lanes);
            UNROLLED for (int t = 0; t < count; t++) {
                const int i = at - t;
                if (i >= 0 && i < BLOCK_PIXELS && !f.to_filter) {
                    ADD_PRODUCT(pixels[i][v], x, taps[t][v]);
                } else if (i >= 0 && i < BLOCK_PIXELS && (f.is_inner || i < b->pixels)) {
                    ADD_PRODUCT(taps[t][v], x, pixels[i][v]);
                }
            }
        }
        column += row->width.stride;
        source += row->source_step;
        PIN(column);
        PIN(source);
    }
    UNROLLED for (int t = 0; t < count; t++) {
        UNROLLED for (int64_t v = 0; v < f.vectors; v++) {
            Real *total = filter + t * row->weight_step + v * LANES;
            if (f.to_filter) {
                store_lanes(total, taps[t][v] + load_lanes(total, b->lanes), b->lanes);
            }
        }
    }
}

/* A block's reads are too far apart for the hardware prefetcher, so each block prefetches a part of the next row. */
INLINE void prefetch_next_row(const Real *row, int64_t pixel_step, const DepthwiseBlock *b, const int parts,
                              const BlockForm f) {
    const Real *from = row + b->first * pixel_step + b->channel * BLOCK_PIXELS * parts;
    UNROLLED for (int at = 0; at < parts * BLOCK_PIXELS * f.vectors * VECTOR_BYTES; at += CACHE_LINE) {
        __builtin_prefetch((const char *)from + at, 0, 2);
    }
}

INLINE void take_block(const DepthwiseRow *row, const DepthwiseBlock *b, const Real *x, Real *filter, Real *y,
                       const BlockForm f) {
    for (int i = 0; i < row->below_count; i++) {
        row->width.stride > 1 ? prefetch_next_row(x + row->sources_below[i], row->source_step, b, 2, f)
                              : prefetch_next_row(x + row->sources_below[i], row->source_step, b, 1, f);
    }
    row->target_step > row->channels ? prefetch_next_row(y + row->target_below, row->target_step, b, 2, f)
                                     : prefetch_next_row(y + row->target_below, row->target_step, b, 1, f);
    Real *const target = y + row->target + b->first * row->target_step + b->channel;
    Pixels pixels;
    UNROLLED for (int i = 0; i < BLOCK_PIXELS; i++) {
        UNROLLED for (int64_t v = 0; v < f.vectors; v++) {
            pixels[i][v] = f.to_filter && (f.is_inner || i < b->pixels)
                               ? load_lanes(target + i * row->target_step + v * LANES, b->lanes)
                               : (RealVector){0};
        }
    }
    for (int64_t i = 0; i < row->lines; i++) {
        const Real *line = x + row->sources[i] + b->channel;
        Real *weights = filter + row->weights[i] + b->channel;
        int64_t tap = b->first_tap;
        for (; row->width.stride == row->width.dilation && tap + SHARING_TAPS <= b->end_tap; tap += SHARING_TAPS) {
            take_taps(row, b, pixels, line, b->origin + tap * row->width.dilation, weights + tap * row->weight_step,
                      SHARING_TAPS, f);
        }
        for (; tap < b->end_tap; tap++) {
            take_taps(row, b, pixels, line, b->origin + tap * row->width.dilation, weights + tap * row->weight_step, 1,
                      f);
        }
    }
    UNROLLED for (int i = 0; i < BLOCK_PIXELS; i++) {
        UNROLLED for (int64_t v = 0; v < f.vectors; v++) {
            if (!f.to_filter && (f.is_inner || i < b->pixels)) {
                store_lanes(target + i * row->target_step + v * LANES, pixels[i][v], b->lanes);
            }
        }
    }
}

INLINE void take_channels(const DepthwiseRow *row, DepthwiseBlock b, const Real *x, Real *filter, Real *y,
                          const bool to_filter, const bool is_inner) {
    for (b.lanes = LANES; b.channel + BLOCK_VECTORS * LANES <= row->channels; b.channel += BLOCK_VECTORS * LANES) {
        take_block(row, &b, x, filter, y, (BlockForm){to_filter, is_inner, BLOCK_VECTORS});
    }
    for (; b.channel < row->channels; b.channel += LANES) {
        b.lanes = row->channels - b.channel;
        take_block(row, &b, x, filter, y, (BlockForm){to_filter, is_inner, 1});
    }
}

INLINE void take_row(const DepthwiseRow *shared, const Real *x, Real *filter, Real *y, const bool to_filter) {
    const DepthwiseRow row = *shared;
    const WindowAxis *width = &row.width;
    for (int64_t first = 0; first < width->output; first += BLOCK_PIXELS) {
        DepthwiseBlock b = {first, min_i64(BLOCK_PIXELS, width->output - first), first * width->stride - width->pad, 0,
                            width->taps};
        const int64_t last = b.origin + (b.pixels - 1) * width->stride + (width->taps - 1) * width->dilation;
        if (b.pixels == BLOCK_PIXELS && b.origin >= 0 && last < width->input) {
            take_channels(&row, b, x, filter, y, to_filter, true);
        } else {
            b.first_tap = taps_inside(width, first + b.pixels - 1).first;
            b.end_tap = taps_inside(width, first).end;
            take_channels(&row, b, x, filter, y, to_filter, false);
        }
    }
}

static void depthwise(const DepthwiseRow *row, void *x, void *filter, void *y) {
    take_row(row, x, filter, y, false);
}

static void depthwise_filter(const DepthwiseRow *row, void *x, void *filter, void *y) {
    take_row(row, x, filter, y, true);
}
