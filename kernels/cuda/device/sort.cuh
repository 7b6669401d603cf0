/* The GPU's code for sort steps: a merge sort of each row, in which a run keeps only its first `wanted` entries. An
 * entry is an `Update` whose row is the key. */
#pragma once

#include "kernels/cuda/device/indexed.cuh"

/* A larger number gets a smaller key. +0 and -0 share one, and NaNs have the smallest. */
template <class T> inline i64 sort_key(T x) {
    if constexpr (is_float<T>) {
        const i64 size = __double_as_longlong(fabs((f64)x));
        return op_is_nan(x) ? lowest<i64>() : x < 0 ? size : -size;
    } else {
        return ~((i64)x ^ (is_same<T, u64> ? lowest<i64>() : 0));
    }
}

/* The sorted runs of one row, each of which stands for `length` of its elements. */
struct SortedRuns {
    const i64 elements;
    const i64 wanted;
    const i64 length;
    const i64 stride = op_minimum(length, wanted);
    const i64 entries = elements / length * stride + op_minimum(elements % length, wanted);

    i64 size_of(i64 run) const {
        return op_maximum<i64>(op_minimum(elements - run * length, stride), 0);
    }

    /* A run that stands for the whole row is the result, which has only the positions. */
    void store(i64 *runs, i64 row, i64 run, i64 rank, Update entry) const {
        if (rank < wanted && length >= elements) {
            runs[row * wanted + rank] = entry.position;
        } else if (rank < wanted) {
            ((Update *)runs)[row * entries + run * stride + rank] = entry;
        }
    }
};

/* Each element finds its rank in its run by counting. */
template <class T> inline void rank_in_runs(i64 *runs, const T *x, i64 rows, i64 elements, i64 wanted, i64 length) {
    const i64 row = thread_number<i64>() / elements;
    const i64 position = thread_number<i64>() % elements;
    if (row >= rows) {
        return;
    }
    const Update own = {sort_key(x[row * elements + position]), position};
    const i64 first = position - position % length;
    i64 rank = 0;
    for (i64 other = first; other < op_minimum(first + length, elements); other++) {
        rank += precedes({sort_key(x[row * elements + other]), other}, own);
    }
    SortedRuns{elements, wanted, length}.store(runs, row, first / length, rank, own);
}

inline void merge_in_rows(i64 *merged, const i64 *runs, i64 rows, i64 elements, i64 wanted, i64 length) {
    const SortedRuns from{elements, wanted, length};
    const i64 row = thread_number<i64>() / from.entries;
    const i64 place = thread_number<i64>() % from.entries;
    if (row < rows) {
        const Update *entries = (const Update *)runs + row * from.entries;
        const i64 run = place / from.stride;
        const i64 rank = rank_among(entries + (run ^ 1) * from.stride, from.size_of(run ^ 1), entries[place]);
        SortedRuns{elements, wanted, 2 * length}.store(merged, row, run / 2, place % from.stride + rank,
                                                       entries[place]);
    }
}
