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
INLINE RealVector combine(const Real matrix[SPAN][SPAN], const bool is_transposed, const int row,
                          const RealVector *line, const int64_t step, const int count) {
    RealVector sum = {0};
    bool is_first = true;
    UNROLLED for (int i = 0; i < count; i++) {
        const Real factor = is_transposed ? matrix[i][row] : matrix[row][i];
        if (factor != 0) {
            const RealVector more = MULTIPLY_ADD(broadcast(factor), line[i * step], sum);
            const RealVector alone = factor * line[i * step];
            sum = is_first ? alone : more;
            is_first = false;
        }
    }
    return sum;
}

INLINE void transform_lanes(const Real matrix[SPAN][SPAN], const int side, char *const *square, Real *points,
                            int64_t stride, int64_t channel, int64_t lanes) {
    RealVector half[SPAN][SPAN];
    UNROLLED for (int column = 0; column < side; column++) {
        RealVector line[SPAN];
        UNROLLED for (int row = 0; row < side; row++) {
            line[row] = load_lanes((const Real *)square[row * side + column] + channel, lanes);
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
INLINE RealVector inverse_transform_lanes(const Real matrix[SPAN][SPAN], const int side, const bool adds,
                                          char *const *square, const Real *points, int64_t stride, int64_t channel,
                                          int64_t lanes) {
    RealVector half[SPAN][SPAN];
    RealVector witness = {0};
    KEPT_AS_LOOP for (int row = 0; row < SPAN; row++) {
        RealVector line[SPAN];
        UNROLLED for (int column = 0; column < SPAN; column++) {
            line[column] = load_lanes(points + (row * SPAN + column) * stride + channel, lanes);
        }
        UNROLLED for (int column = 0; column < side; column++) {
            half[row][column] = combine(matrix, true, column, line, 1, SPAN);
        }
    }
    UNROLLED for (int column = 0; column < side; column++) {
        RealVector of_column = {0};
        UNROLLED for (int row = 0; row < side; row++) {
            Real *element = (Real *)square[row * side + column] + channel;
            const RealVector sum = combine(matrix, true, row, &half[0][column], SPAN, SPAN);
            store_lanes(element, adds ? sum + load_lanes(element, lanes) : sum, lanes);
            of_column += sum;
        }
        witness = MULTIPLY_ADD(of_column, (RealVector){0}, witness);
    }
    return witness;
}

#define TRANSFORM_KERNEL(name, matrix, side)                                                           \
    static bool name(char *const *square, void *points, int64_t stride, int64_t channels) {            \
        FOR_CHANNELS(channels, transform_lanes(matrix, side, square, points, stride, channel, lanes)); \
        return true;                                                                                   \
    }

#define INVERSE_TRANSFORM_KERNEL(name, matrix, side, adds)                                                            \
    static bool name(char *const *square, void *points, int64_t stride, int64_t channels) {                           \
        RealVector witness = {0};                                                                                     \
        FOR_CHANNELS(channels,                                                                                        \
                     witness += inverse_transform_lanes(matrix, side, adds, square, points, stride, channel, lanes)); \
        return are_all_zero(witness);                                                                                 \
    }

INLINE bool are_all_zero(RealVector vector) {
    bool all = true;
    for (int lane = 0; lane < LANES; lane++) {
        all &= vector[lane] == 0;
    }
    return all;
}

TRANSFORM_KERNEL(transform_span, SPAN_MATRIX, SPAN)
TRANSFORM_KERNEL(transform_tile, TILE_MATRIX, 4)
TRANSFORM_KERNEL(transform_taps, TAPS_MATRIX, 3)
INVERSE_TRANSFORM_KERNEL(transform_to_tile, TILE_MATRIX, 4, false)
INVERSE_TRANSFORM_KERNEL(transform_to_taps, TAPS_MATRIX, 3, false)
INVERSE_TRANSFORM_KERNEL(transform_onto_taps, TAPS_MATRIX, 3, true)
