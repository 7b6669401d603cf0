/* The product of a strip and a panel, with every sum in a register, and the packing that feeds it. */

/* `rows` and `vectors` are constants at each call, so that the loops over them vanish. */
INLINE void multiply_panel(const Strip *s, const Real *b, int64_t column, const int rows, const int vectors) {
    const Real *a[STRIP_ROWS];
    Reals sums[STRIP_ROWS][PANEL_VECTORS];
    UNROLLED for (int i = 0; i < rows; i++) {
        const int64_t row = least(i, s->rows - 1);
        a[i] = (const Real *)s->a.data + row * s->a.row_stride;
        __builtin_prefetch((Real *)s->c[row] + column, 1);
        UNROLLED for (int v = 0; v < vectors; v++) {
            sums[i][v] = (Reals){0};
        }
    }
    const int64_t step = s->a.column_stride;
    for (int64_t k = 0, end = s->depth * step; k != end; k += step, b += PANEL_WIDTH) {
        UNROLLED for (int i = 0; i < rows; i++) {
            const Reals factor = splat(a[i][k]);
            UNROLLED for (int v = 0; v < vectors; v++) {
                sums[i][v] = MULTIPLY_ADD(factor, ((const Reals *)b)[v], sums[i][v]);
            }
        }
    }
    UNROLLED for (int i = 0; i < rows; i++) {
        UNROLLED for (int v = 0; v < vectors; v++) {
            const int64_t first = column + (int64_t)v * LANES;
            if (i < s->rows) {
                Real *c = (Real *)s->c[i] + first;
                store_lanes(c, s->adds ? sums[i][v] + load_lanes(c, s->columns - first) : sums[i][v],
                            s->columns - first);
            }
        }
    }
}

INLINE void multiply_rows(const Strip *s, const int rows) {
    const Real *panel = s->panels;
    for (int64_t column = 0; column < s->columns; column += PANEL_WIDTH, panel += s->depth * PANEL_WIDTH) {
        if (s->columns - column <= LANES) {
            multiply_panel(s, panel, column, rows, 1);
        } else if (PANEL_VECTORS > 2 && s->columns - column <= (int64_t)2 * LANES) {
            multiply_panel(s, panel, column, rows, 2);
        } else {
            multiply_panel(s, panel, column, rows, PANEL_VECTORS);
        }
    }
}

static void multiply(const Strip *strip) {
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
        for (int64_t column = 0; column < columns; column += PANEL_WIDTH) {
            Reals *to = (Reals *)(panels + column * panel_depth + k * PANEL_WIDTH);
            UNROLLED for (int64_t v = 0; v < PANEL_VECTORS; v++) {
                to[v] = load_lanes(row + column + v * LANES, columns - column - v * LANES);
            }
        }
    }
}

/* Transposes a square of vectors: interleaving the halves as often as LANES has bits does that. */
INLINE void transpose_square(Reals square[LANES]) {
    UNROLLED for (int round = 1; round < LANES; round *= 2) {
        Reals mixed[LANES];
        UNROLLED for (int i = 0; i < LANES; i++) {
            UNROLLED for (int lane = 0; lane < LANES; lane++) {
                mixed[i][lane] = square[i / 2 + lane % 2 * LANES / 2][i % 2 * LANES / 2 + lane / 2];
            }
        }
        memcpy(square, mixed, sizeof mixed);
    }
}

static void pack_from_columns(Real *panels, int64_t panel_depth, const Tile *b, int64_t depth, int64_t columns) {
    for (int64_t column = 0; column < round_up(columns, PANEL_WIDTH); column += LANES) {
        Real *to = panels + (column - column % PANEL_WIDTH) * panel_depth + column % PANEL_WIDTH;
        const Real *from = (const Real *)b->data + column * b->column_stride;
        int64_t k = 0;
        for (; column + LANES <= columns && k + LANES <= depth; k += LANES) {
            Reals square[LANES];
            UNROLLED for (int i = 0; i < LANES; i++) {
                square[i] = *(const Reals *)(from + i * b->column_stride + k);
            }
            transpose_square(square);
            UNROLLED for (int i = 0; i < LANES; i++) {
                *(Reals *)(to + (k + i) * PANEL_WIDTH) = square[i];
            }
        }
        for (; k < depth; k++) {
            *(Reals *)(to + k * PANEL_WIDTH) = (Reals){0};
            for (int i = 0; i < least(LANES, columns - column); i++) {
                to[k * PANEL_WIDTH + i] = from[i * b->column_stride + k];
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
