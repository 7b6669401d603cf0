/* Winograd's transforms for F(4x4, 3x3), on the interpolation points 0, 1, -1, 2, -2 and infinity. Each multiplies a
 * square by one small matrix from the left and from the right, a vector of channels at a time. */

enum { SPAN = 6 };

static const Real SPAN_MATRIX[SPAN][SPAN] = {{4, 0, -5, 0, 1, 0},  {0, -4, -4, 1, 1, 0}, {0, 4, -4, -1, 1, 0},
                                             {0, -2, -1, 2, 1, 0}, {0, 2, -1, -2, 1, 0}, {0, 4, 0, -5, 0, 1}};
static const Real TILE_MATRIX[SPAN][SPAN] = {{1, 0, 0, 0}, {1, 1, 1, 1},   {1, -1, 1, -1},
                                             {1, 2, 4, 8}, {1, -2, 4, -8}, {0, 0, 0, 1}};
static const Real TAPS_MATRIX[SPAN][SPAN] = {{1 / (Real)4, 0, 0},
                                             {-1 / (Real)6, -1 / (Real)6, -1 / (Real)6},
                                             {-1 / (Real)6, 1 / (Real)6, -1 / (Real)6},
                                             {1 / (Real)24, 1 / (Real)12, 1 / (Real)6},
                                             {1 / (Real)24, -1 / (Real)12, 1 / (Real)6},
                                             {0, 0, 1}};

/* Multiplies row `row` of the matrix, or of its transpose, by a line of the square. The compiler drops the zero
 * terms. */
INLINE Reals combine(const Real matrix[SPAN][SPAN], const bool is_transposed, const int row, const Reals *line,
                     const int64_t step, const int count) {
    Reals sum = {0};
    bool is_first = true;
    UNROLLED for (int i = 0; i < count; i++) {
        const Real factor = is_transposed ? matrix[i][row] : matrix[row][i];
        if (factor != 0) {
            const Reals more = MULTIPLY_ADD(splat(factor), line[i * step], sum);
            const Reals alone = factor * line[i * step];
            sum = is_first ? alone : more;
            is_first = false;
        }
    }
    return sum;
}

INLINE void spread_lanes(const Real matrix[SPAN][SPAN], const int side, char *const *spots, Real *points,
                         int64_t stride, int64_t channel, int64_t lanes) {
    Reals half[SPAN][SPAN];
    UNROLLED for (int column = 0; column < side; column++) {
        Reals line[SPAN];
        UNROLLED for (int row = 0; row < side; row++) {
            line[row] = load_lanes((const Real *)spots[row * side + column] + channel, lanes);
        }
        UNROLLED for (int row = 0; row < SPAN; row++) {
            half[row][column] = combine(matrix, false, row, line, 1, side);
        }
    }
    KEPT_AS_LOOP for (int row = 0; row < SPAN; row++) {
        UNROLLED for (int column = 0; column < SPAN; column++) {
            store_lanes(points + (row * SPAN + column) * stride + channel,
                        combine(matrix, false, column, half[row], 1, side), lanes);
        }
    }
}

/* Transforms back, and returns a vector that is NaN in each lane with a result that is not finite, and zero
 * elsewhere. */
INLINE Reals gather_lanes(const Real matrix[SPAN][SPAN], const int side, const bool adds, char *const *spots,
                          const Real *points, int64_t stride, int64_t channel, int64_t lanes) {
    Reals half[SPAN][SPAN];
    Reals witness = {0};
    KEPT_AS_LOOP for (int row = 0; row < SPAN; row++) {
        Reals line[SPAN];
        UNROLLED for (int column = 0; column < SPAN; column++) {
            line[column] = load_lanes(points + (row * SPAN + column) * stride + channel, lanes);
        }
        UNROLLED for (int column = 0; column < side; column++) {
            half[row][column] = combine(matrix, true, column, line, 1, SPAN);
        }
    }
    UNROLLED for (int column = 0; column < side; column++) {
        Reals of_column = {0};
        UNROLLED for (int row = 0; row < side; row++) {
            Real *spot = (Real *)spots[row * side + column] + channel;
            const Reals sum = combine(matrix, true, row, &half[0][column], SPAN, SPAN);
            store_lanes(spot, adds ? sum + load_lanes(spot, lanes) : sum, lanes);
            of_column += sum;
        }
        witness = MULTIPLY_ADD(of_column, (Reals){0}, witness);
    }
    return witness;
}

#define SPREADING_KERNEL(name, matrix, side)                                                       \
    static bool name(char *const *spots, void *points, int64_t stride, int64_t channels) {         \
        FOR_CHANNELS(channels, spread_lanes(matrix, side, spots, points, stride, channel, lanes)); \
        return true;                                                                               \
    }

#define GATHERING_KERNEL(name, matrix, side, adds)                                                                  \
    static bool name(char *const *spots, void *points, int64_t stride, int64_t channels) {                          \
        Reals witness = {0};                                                                                        \
        FOR_CHANNELS(channels, witness += gather_lanes(matrix, side, adds, spots, points, stride, channel, lanes)); \
        return are_all_zero(witness);                                                                               \
    }

INLINE bool are_all_zero(Reals vector) {
    bool all = true;
    for (int lane = 0; lane < LANES; lane++) {
        all &= vector[lane] == 0;
    }
    return all;
}

SPREADING_KERNEL(transform_span, SPAN_MATRIX, SPAN)
SPREADING_KERNEL(transform_tile, TILE_MATRIX, 4)
SPREADING_KERNEL(transform_taps, TAPS_MATRIX, 3)
GATHERING_KERNEL(transform_to_tile, TILE_MATRIX, 4, false)
GATHERING_KERNEL(transform_to_taps, TAPS_MATRIX, 3, false)
GATHERING_KERNEL(transform_onto_taps, TAPS_MATRIX, 3, true)
