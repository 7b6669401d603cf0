/* The product of a strip and a panel, with every sum in a register, and the packing that feeds it. */

typedef Reals Sums[STRIP_ROWS][PANEL_VECTORS];

/* `rows` and `vectors` are constants at each call, so that the loops over them vanish. */
INLINE void add_term(Sums sums, const Real *const *a, int64_t k, const Real *b, const int rows, const int vectors) {
    UNROLLED for (int i = 0; i < rows; i++) {
        const Reals factor = splat(a[i][k]);
        UNROLLED for (int v = 0; v < vectors; v++) {
            sums[i][v] = MULTIPLY_ADD(factor, ((const Reals *)b)[v], sums[i][v]);
        }
    }
}

/* All loads come first: where rows are a page apart, one would wait for the store to the row above. */
INLINE void store_sums(const Strip *s, Sums sums, int64_t column, const int rows, const int vectors) {
    const int64_t last_lanes = s->columns - column - (int64_t)(vectors - 1) * LANES;
    const int count = s->rows;
    UNROLLED for (int i = 0; i < rows; i++) {
        UNROLLED for (int64_t v = 0; v < vectors; v++) {
            if (s->adds && i < count) {
                sums[i][v] +=
                    load_lanes((const Real *)s->addends[i] + column + v * LANES, v + 1 < vectors ? LANES : last_lanes);
            }
        }
    }
    UNROLLED for (int i = 0; i < rows; i++) {
        Real *c = (Real *)s->c[i] + column;
        UNROLLED for (int64_t v = 0; v < vectors; v++) {
            if (i < count) {
                store_lanes(c + v * LANES, sums[i][v], v + 1 < vectors ? LANES : last_lanes);
            }
        }
    }
}

INLINE void multiply_panel(Strip *s, const Real *b, int64_t column, const int rows, const int vectors) {
    const Real *a[STRIP_ROWS];
    Sums sums;
    UNROLLED for (int i = 0; i < rows; i++) {
        const int64_t row = least(i, s->rows - 1);
        a[i] = (const Real *)s->a.data + row * s->a.row_stride;
        UNROLLED for (int v = 0; v < vectors; v++) {
            sums[i][v] = (Reals){0};
            if (v * VECTOR_BYTES % CACHE_LINE == 0) {
                __builtin_prefetch((const Reals *)((const Real *)s->c[row] + column) + v);
            }
        }
    }
    /* Each of the first terms fetches one line ahead. */
    Lookahead *ahead = &s->ahead[s->ahead[AHEAD_IN_A].lines > 0 ? AHEAD_IN_A : AHEAD_IN_B];
    const int64_t step = s->a.column_stride;
    const int64_t fetches = least(ahead->lines, s->depth);
    const char *run = ahead->run;
    int64_t at = ahead->at;
    int64_t k = 0;
    for (const int64_t end = fetches * step; k != end; k += step, b += PANEL_WIDTH) {
        add_term(sums, a, k, b, rows, vectors);
        __builtin_prefetch(run + at, 0, 2);
        at += CACHE_LINE;
        const int64_t is_within = -(int64_t)(at < ahead->run_bytes);
        run += ahead->stride & ~is_within;
        at &= is_within;
    }
    ahead->run = run;
    ahead->at = at;
    ahead->lines -= fetches;
    for (const int64_t end = s->depth * step; k != end; k += step, b += PANEL_WIDTH) {
        add_term(sums, a, k, b, rows, vectors);
    }
    store_sums(s, sums, column, rows, vectors);
}

INLINE void multiply_rows(Strip *s, const int rows) {
    const Real *panel = (const Real *)s->panels;
    for (int64_t column = 0; column < s->columns; column += PANEL_WIDTH, panel += s->depth * PANEL_WIDTH) {
        const int64_t vectors = ceil_div(s->columns - column, LANES);
        if (vectors >= PANEL_VECTORS) {
            multiply_panel(s, panel, column, rows, PANEL_VECTORS);
        } else if (PANEL_VECTORS > 3 && vectors == 3) {
            multiply_panel(s, panel, column, rows, PANEL_VECTORS - 1);
        } else if (PANEL_VECTORS > 2 && vectors == 2) {
            multiply_panel(s, panel, column, rows, 2);
        } else {
            multiply_panel(s, panel, column, rows, 1);
        }
    }
}

static void multiply(Strip *strip) {
    if (strip->rows > 4) {
        multiply_rows(strip, STRIP_ROWS);
    } else if (strip->rows > 2) {
        multiply_rows(strip, 4);
    } else {
        multiply_rows(strip, 2);
    }
}

static void pack_from_rows(Real *panels, int64_t panel_depth, const Tile *b, int64_t depth, int64_t columns) {
    for (int64_t k = 0; k < depth; k++) {
        const Real *row = (const Real *)b->data + k * b->row_stride;
        int64_t column = 0;
        for (; column + PANEL_WIDTH <= columns; column += PANEL_WIDTH) {
            UNROLLED for (int64_t v = 0; v < PANEL_VECTORS; v++) {
                ((Reals *)(panels + column * panel_depth + k * PANEL_WIDTH))[v] = ((const Reals *)(row + column))[v];
            }
        }
        for (int64_t at = column; at < columns; at += LANES) {
            *(Reals *)(panels + column * panel_depth + k * PANEL_WIDTH + at - column) =
                load_lanes(row + at, columns - at);
        }
    }
}

/* Of two vectors, the first or second halves of their blocks of 2 * `half` lanes, interleaved. */
INLINE Reals interleave(Reals a, Reals b, const int half, const int which) {
#if defined(__clang__)
    Reals mixed;
    UNROLLED for (int lane = 0; lane < LANES; lane++) {
        mixed[lane] = lane & half ? b[lane - half + which * half] : a[lane + which * half];
    }
    return mixed;
#else
    Mask order;
    UNROLLED for (int lane = 0; lane < LANES; lane++) {
        order[lane] = (lane & half ? LANES + lane - half : lane) + which * half;
    }
    return __builtin_shuffle(a, b, order);
#endif
}

/* Swaps the off-diagonal blocks of each size in turn. */
INLINE void transpose_square(Reals square[LANES]) {
    UNROLLED for (int bit = 0; bit < __builtin_ctz(LANES); bit++) {
        const int half = 1 << bit;
        UNROLLED for (int i = 0; i < LANES; i++) {
            if (!(i & half)) {
                const Reals upper = square[i];
                square[i] = interleave(upper, square[i | half], half, 0);
                square[i | half] = interleave(upper, square[i | half], half, 1);
            }
        }
    }
}

/* Up to a square's worth of `columns` runs of `rows` elements become `rows` vectors. */
INLINE void load_turned(Reals square[LANES], const Real *from, int64_t column_stride, int64_t rows, int64_t columns) {
    UNROLLED for (int i = 0; i < LANES; i++) {
        square[i] = i < columns ? load_lanes(from + i * column_stride, rows) : (Reals){0};
    }
    transpose_square(square);
}

static void transpose(const Tile *to, const Tile *from, int64_t rows, int64_t columns) {
    for (int64_t column = 0; column < columns; column += LANES) {
        for (int64_t row = 0; row < rows; row += LANES) {
            Reals square[LANES];
            load_turned(square, (const Real *)from->data + column * from->column_stride + row, from->column_stride,
                        rows - row, columns - column);
            UNROLLED for (int i = 0; i < LANES; i++) {
                if (row + i < rows) {
                    store_lanes((Real *)to->data + (row + i) * to->row_stride + column, square[i], columns - column);
                }
            }
        }
    }
}

static void pack_from_columns(Real *panels, int64_t panel_depth, const Tile *b, int64_t depth, int64_t columns) {
    const int64_t stride = b->column_stride;
    for (int64_t column = 0; column < columns; column += LANES) {
        Real *to = panels + (column - column % PANEL_WIDTH) * panel_depth + column % PANEL_WIDTH;
        const Real *from = (const Real *)b->data + column * stride;
        Reals square[LANES];
        int64_t k = 0;
        for (; column + LANES <= columns && k + LANES <= depth; k += LANES) {
            load_turned(square, from + k, stride, LANES, LANES);
            UNROLLED for (int i = 0; i < LANES; i++) {
                *(Reals *)(to + (k + i) * PANEL_WIDTH) = square[i];
            }
        }
        for (; k < depth; k += LANES) {
            Reals edge[LANES];
            load_turned(edge, from + k, stride, depth - k, columns - column);
            for (int i = 0; i < least(LANES, depth - k); i++) {
                *(Reals *)(to + (k + i) * PANEL_WIDTH) = edge[i];
            }
        }
    }
}

static void pack_panels(void *panels, int64_t panel_depth, const Tile *b, int64_t depth, int64_t columns) {
    (b->column_stride == 1 ? pack_from_rows : pack_from_columns)(panels, panel_depth, b, depth, columns);
}

static void pack_strips(void *strips, int64_t strip_depth, const Tile *a, int64_t depth, int64_t rows) {
    for (int64_t k = 0; k < depth; k++) {
        const Real *from = (const Real *)a->data + k * a->column_stride;
        Real *to = (Real *)strips + k * STRIP_ROWS;
        int64_t row = 0;
        for (; row + STRIP_ROWS <= rows; row += STRIP_ROWS) {
            memcpy(to + row * strip_depth, from + row, STRIP_ROWS * sizeof(Real));
        }
        for (int i = 0; row + i < rows; i++) {
            to[row * strip_depth + i] = from[row + i];
        }
    }
}
