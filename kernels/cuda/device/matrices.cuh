/* The GPU's code for what comes before and after a call of cuDNN, cuFFT or cuSOLVER. */
#pragma once

#include "kernels/cuda/device/tiling.cuh"

/* x is row-major. Each block takes a square tile, so that it reads and writes whole sectors. */
template <class T> inline void transpose(T *y, const T *x, i64 rows, i64 columns) {
    const u32 tiles_down = (rows + TILE_SIDE - 1) / TILE_SIDE;
    const i64 row = (i64)(blockIdx.x % tiles_down) * TILE_SIDE + threadIdx.x % TILE_SIDE;
    const i64 column = (i64)(blockIdx.x / tiles_down) * TILE_SIDE + threadIdx.x / TILE_SIDE;
    if (row < rows && column < columns) {
        y[column * rows + row] = x[row * columns + column];
    }
}

/* Divides lines of `bins` frequencies by half of `edge_halves` where they are their own mirror images, and elsewhere by
 * half of `middle_halves`. For a transform to real numbers it drops the imaginary parts of the former. */
template <bool CONJUGATES, bool IS_FOR_REALS, class T>
inline void weigh_spectrum(Complex<T> *y, const Complex<T> *x, i64 count, i64 bins, i64 length, i64 edge_halves,
                           i64 middle_halves) {
    const i64 at = thread_number<i64>();
    if (at < count) {
        const bool is_edge = at % bins == 0 || 2 * (at % bins) == length;
        const T divisor = (T)(is_edge ? edge_halves : middle_halves) / 2;
        const Complex<T> z = CONJUGATES ? op_conj(x[at]) : x[at];
        y[at] = {z.re / divisor, IS_FOR_REALS && is_edge ? 0 : z.im / divisor};
    }
}

/* Copies a `MatrixPart` of a column-major matrix to one of other sizes, and fills the rest with zeros. */
template <class T> inline void copy_part(T *y, i64 rows, i64 columns, const T *x, i64 x_rows, i64 x_columns, i64 part) {
    const i64 row = thread_number<i64>() % rows;
    const i64 column = thread_number<i64>() / rows;
    if (column >= columns) {
        return;
    }
    const bool is_in_part = part == HERMITIAN_PART ? row >= column : part != UPPER_PART || row <= column;
    T element = is_in_part && row < x_rows && column < x_columns ? x[column * x_rows + row] : cast<T>(0);
    if constexpr (is_complex<T>) {
        element.im = part == HERMITIAN_PART && row == column ? 0 : element.im;
    }
    y[column * rows + row] = element;
}

template <class T> inline bool is_finite(T x) {
    if constexpr (is_complex<T>) {
        return op_is_finite(x.re) && op_is_finite(x.im);
    } else {
        return op_is_finite(x);
    }
}

template <class T> inline void clear_non_finite(T *x, i64 count, i32 *has_found) {
    const i64 at = thread_number<i64>();
    if (at < count && !is_finite(x[at])) {
        x[at] = cast<T>(0);
        *has_found = 1;
    }
}

/* Turns LAPACK's swaps into a permutation and its sign. Each thread follows its own row back through them. */
template <class T> inline void order_rows(i64 *order, T *sign, const i64 *pivots, i64 rows) {
    const i64 row = thread_number<i64>();
    if (row >= rows) {
        return;
    }
    i64 source = row;
    int parity = 1;
    for (i64 k = rows - 1; k >= 0; k--) {
        const i64 other = op_maximum(k, op_minimum(pivots[k] - 1, rows - 1));
        source = source == k ? other : source == other ? k : source;
        parity = other == k ? parity : -parity;
    }
    order[row] = source;
    if (row == 0) {
        *sign = cast<T>(parity);
    }
}
