/* The GPU's code for gather, scatter, patch and scan steps, and for the checks that a plan makes. */
#pragma once

#include "kernels/cuda/device/tiling.cuh"

/* Sets an `Alarm` (command.h). Of several bad indices it keeps the largest, so every run reports the same one. */
inline void raise_alarm(u64 *alarm, i64 bad_index) {
    atomicMax(alarm, 1ULL);
    atomicMax(alarm + 1, (u64)bad_index);
}

inline void require(u64 *alarm, const bool *holds) {
    if (threadIdx.x == 0 && !*holds) {
        raise_alarm(alarm, 0);
    }
}

/* table [batch, outer, rows, INNER] and indices [batch, count] give [batch, outer, count, INNER]. */
template <class Index, Index INNER, int LANES, class T>
inline void gather(T *y, T *table, const i64 *indices, u64 *alarm, Index batch, Index outer, Index rows, Index count) {
    const Index element = thread_number<Index>() * LANES;
    const Index block = element / INNER / count;
    if (block >= batch * outer) {
        return;
    }
    const i64 row = indices[block / outer * count + element / INNER % count];
    const bool is_inside = row >= 0 && row < rows;
    if (!is_inside) {
        raise_alarm(alarm, row);
    }
    pack_at<LANES>(y + element) =
        is_inside ? pack_at<LANES>(table + (block * rows + (Index)row) * INNER + element % INNER) : Pack<T, LANES>{};
}

/* A scatter first sorts its updates by row, because atomic additions would round differently in each run. */
struct alignas(16) Update {
    i64 row;
    i64 position;
};

inline bool precedes(Update a, Update b) {
    return a.row < b.row || (a.row == b.row && a.position < b.position);
}

/* Returns how many of the sorted updates come before `update`, by binary search. */
inline i64 rank_among(const Update *sorted, i64 count, Update update) {
    i64 low = 0;
    while (low < count) {
        const i64 middle = (low + count) / 2;
        if (precedes(sorted[middle], update)) {
            low = middle + 1;
        } else {
            count = middle;
        }
    }
    return low;
}

/* Begins the merge sort: each block of threads sorts one run of BLOCK_THREADS updates. */
inline void sort_runs(i64 *sorted, const i64 *indices, i64 count, i64 rows, u64 *alarm) {
    Update *run = (Update *)shared_memory();
    const i64 position = thread_number<i64>();
    const i64 start = position - threadIdx.x;
    const Update own = {position < count ? indices[position] : 0, position};
    run[threadIdx.x] = own;
    __syncthreads();
    if (position >= count) {
        return;
    }
    if (own.row >= rows) {
        raise_alarm(alarm, own.row);
    }
    int rank = 0;
    for (int other = 0; other < op_minimum<i64>(count - start, BLOCK_THREADS); other++) {
        rank += precedes(run[other], own);
    }
    ((Update *)sorted)[start + rank] = own;
}

/* Merges runs of `length` in pairs. */
inline void merge_runs(i64 *merged, const i64 *runs, i64 count, i64 length) {
    const i64 position = thread_number<i64>();
    if (position < count) {
        const Update *updates = (const Update *)runs;
        const i64 other = op_minimum((position / length ^ 1) * length, count);
        const i64 rank = rank_among(updates + other, op_minimum(length, count - other), updates[position]);
        ((Update *)merged)[position / (2 * length) * (2 * length) + position % length + rank] = updates[position];
    }
}

/* Reduces the sorted updates of each row. The tiling has one total for each element of [rows, INNER]. */
template <class Combiner, class Total, class Tiling, i64 INNER, class T, class... Sizes>
inline void scatter(T *y, const T *updates, const i64 *sorted, i64 count, Sizes... sizes) {
    const Tiling at(sizes...);
    const Update *order = (const Update *)sorted;
    const i64 row = at.kept / INNER;
    Pack<Total, 1> total = {Combiner::template identity<Total>()};
    if (at.kept < at.kept_count) {
        for (i64 i = rank_among(order, count, {row, 0}) + at.down; i < count && order[i].row == row; i += at.DOWN) {
            total[0] = Combiner::combine(total[0], cast<Total>(updates[order[i].position * INNER + at.kept % INNER]));
        }
    }
    total = at.template total<Combiner>(total);
    if (at.leads) {
        y[at.kept] = cast<T>(total[0]);
    }
}

template <bool ADDS, class T> inline T patched(T element, T update) {
    if constexpr (ADDS) {
        return Sum::combine(element, update);
    } else {
        return update;
    }
}

/* Changes rows of [rows, INNER] in place. There is a thread for each element of the updates, and those of a row's first
 * update apply all of that row's. */
template <bool ADDS, i64 INNER, class T>
inline void patch_unsorted(T *y, const T *updates, const i64 *indices, i64 count, i64 rows, u64 *alarm) {
    const i64 first = thread_number<i64>() / INNER;
    const i64 column = thread_number<i64>() % INNER;
    const i64 row = first < count ? indices[first] : -1;
    if (row >= rows) {
        raise_alarm(alarm, row);
    }
    bool leads = row >= 0 && row < rows;
    for (i64 i = 0; i < first && leads; i++) {
        leads = indices[i] != row;
    }
    for (i64 i = first; i < count && leads; i++) {
        if (indices[i] == row) {
            y[row * INNER + column] = patched<ADDS>(y[row * INNER + column], updates[i * INNER + column]);
        }
    }
}

/* Does the same for many updates, which are sorted by row. */
template <bool ADDS, i64 INNER, class T>
inline void patch_sorted(T *y, const T *updates, const i64 *sorted, i64 count, i64 rows) {
    const Update *order = (const Update *)sorted;
    const i64 first = thread_number<i64>() / INNER;
    const i64 column = thread_number<i64>() % INNER;
    const i64 row = first < count ? order[first].row : -1;
    const bool leads = row >= 0 && row < rows && (first == 0 || order[first - 1].row != row);
    for (i64 i = first; i < count && leads && order[i].row == row; i++) {
        y[row * INNER + column] = patched<ADDS>(y[row * INNER + column], updates[order[i].position * INNER + column]);
    }
}

/* A thread's share of a scan over [outer, terms, INNER]. Each part of the tiling takes one segment of the rows. */
template <class Tiling, i64 INNER> struct ScanSegment : Tiling {
    typedef typename Tiling::Index Index;
    using Tiling::Tiling;

    const Index length = (this->folded_count + this->parts - 1) / this->parts;
    const Index top = this->part * length;
    const Index bottom = op_minimum(top + length, this->folded_count);

    bool has(Index row) const {
        return row < bottom && this->kept < this->kept_count;
    }

    Index element(Index row) const {
        return (this->kept / (Index)INNER * this->folded_count + row) * (Index)INNER + this->kept % (Index)INNER;
    }
};

template <class Combiner, class Tiling, i64 INNER, class Total, class T, class... Sizes>
inline void total_segments(Total *parts, const T *x, Sizes... sizes) {
    const ScanSegment<Tiling, INNER> at(sizes...);
    Pack<Total, 1> total = {Combiner::template identity<Total>()};
    for (auto row = at.top + at.down; at.has(row); row += at.DOWN) {
        total[0] = Combiner::combine(total[0], cast<Total>(x[at.element(row)]));
    }
    total = at.template total<Combiner>(total);
    if (at.leads) {
        parts[at.part * at.kept_count + at.kept] = total[0];
    }
}

/* Scans across the threads that share a total: `own` becomes the inclusive prefix, and the full total is returned. */
template <class Combiner, class Tiling, class Total> inline Total scan_down(const Tiling &at, Total &own) {
    if constexpr (Tiling::DOWN == 1) {
        return own;
    } else {
        Total *slot = (Total *)shared_memory() + threadIdx.x;
        *slot = own;
        __syncthreads();
        for (int reach = 1; reach < at.DOWN; reach *= 2) {
            own = at.down >= reach ? Combiner::combine(slot[-reach * at.BELOW], own) : own;
            __syncthreads();
            *slot = own;
            __syncthreads();
        }
        const Total all = slot[(at.DOWN - 1 - at.down) * at.BELOW];
        __syncthreads();
        return all;
    }
}

template <class Combiner, class Tiling, i64 INNER, class Total, class T, class... Sizes>
inline void scan(T *y, const T *x, const Total *parts, Sizes... sizes) {
    const ScanSegment<Tiling, INNER> at(sizes...);
    Total carried = Combiner::template identity<Total>();
    for (int part = 0; part < at.part && at.kept < at.kept_count; part++) {
        carried = Combiner::combine(carried, parts[part * at.kept_count + at.kept]);
    }
    for (auto row = at.top + at.down; row - at.down < at.bottom; row += at.DOWN) {
        Total own = at.has(row) ? cast<Total>(x[at.element(row)]) : Combiner::template identity<Total>();
        const Total all = scan_down<Combiner>(at, own);
        if (at.has(row)) {
            y[at.element(row)] = cast<T>(Combiner::combine(carried, own));
        }
        carried = Combiner::combine(carried, all);
    }
}
