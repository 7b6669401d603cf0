/* Gathers, scatters and scans: a row at a time. */
#include "kernels/cpu/kernels.h"

#include <inttypes.h>
#include <string.h>

static int64_t index_at(View indices, int64_t position) {
    int64_t index = 0;
    memcpy(&index, view_data(indices) + position * sizeof index, sizeof index);
    return index;
}

static void check_indices(const Launch *launch, int64_t lowest, int64_t rows) {
    const View indices = launch->step->inputs[1];
    for (int64_t i = 0, count = view_count(indices); i < count; i++) {
        if (index_at(indices, i) < lowest || index_at(indices, i) >= rows) {
            fail(launch->device->arena, "the index %" PRId64 " is outside [0, %" PRId64 ")", index_at(indices, i),
                 rows);
        }
    }
}

static int parts_for(const Launch *launch) {
    return threads_for(cpu_of(launch), (double)launch->step->outputs->buffer->count);
}

static void gather_part(const void *job, int64_t part, int thread) {
    const Launch *launch = job;
    const View table = launch->step->inputs[0];
    const View y = launch->step->outputs[0];
    const int64_t *dims = y.shape->dims;
    const int64_t row_bytes = dims[3] * type_size(view_type(y));
    const int64_t total = dims[0] * dims[1] * dims[2];
    const int parts = parts_for(launch);
    const char *from = view_data(table);
    char *to = view_data(y);
    for (int64_t row = share_start(total, parts, part), end = share_start(total, parts, part + 1); row < end; row++) {
        const int64_t block = row / dims[2];
        const int64_t index = index_at(launch->step->inputs[1], block / dims[1] * dims[2] + row % dims[2]);
        memcpy(to + row * row_bytes, from + (block * table.shape->dims[2] + index) * row_bytes, row_bytes);
    }
}

static void run_gather(const Launch *launch, char *workspace) {
    check_indices(launch, 0, launch->step->inputs[0].shape->dims[2]);
    pool_run(cpu_of(launch)->pool, parts_for(launch), gather_part, launch);
}

void prepare_gather(Arena *arena, Launch *launch) {
    launch->run = run_gather;
}

/* Each part owns some rows of the result, so the order of the sums does not depend on the threads. */
static void scatter_part(const void *job, int64_t part, int thread) {
    const Launch *launch = job;
    const View updates = launch->step->inputs[0];
    const View y = launch->step->outputs[0];
    const Loop add = cpu_of(launch)->loops->scalars[SCALAR_ADD][view_type(y)];
    const int64_t inner = y.shape->dims[1];
    const int64_t row_bytes = inner * type_size(view_type(y));
    const int64_t first = share_start(y.shape->dims[0], parts_for(launch), part);
    const int64_t end = share_start(y.shape->dims[0], parts_for(launch), part + 1);
    const char *from = view_data(updates);
    char *to = view_data(y);
    memset(to + first * row_bytes, 0, (end - first) * row_bytes);
    for (int64_t i = 0; i < updates.shape->dims[0]; i++) {
        const int64_t row = index_at(launch->step->inputs[1], i);
        if (row >= first && row < end) {
            add(inner, to + row * row_bytes, to + row * row_bytes, from + i * row_bytes, NULL);
        }
    }
}

static void run_scatter(const Launch *launch, char *workspace) {
    check_indices(launch, INT64_MIN, launch->step->outputs->shape->dims[0]);
    pool_run(cpu_of(launch)->pool, parts_for(launch), scatter_part, launch);
}

void prepare_scatter(Arena *arena, Launch *launch) {
    launch->run = run_scatter;
}

static void scan_part(const void *job, int64_t part, int thread) {
    const Launch *launch = job;
    const View y = launch->step->outputs[0];
    const int64_t *dims = y.shape->dims;
    const Loop add = cpu_of(launch)->loops->scalars[SCALAR_ADD][view_type(y)];
    const int64_t row_bytes = dims[2] * type_size(view_type(y));
    const int parts = parts_for(launch);
    for (int64_t outer = share_start(dims[0], parts, part); outer < share_start(dims[0], parts, part + 1); outer++) {
        const char *from = view_data(launch->step->inputs[0]) + outer * dims[1] * row_bytes;
        char *to = memcpy(view_data(y) + outer * dims[1] * row_bytes, from, row_bytes);
        for (int64_t i = 1; i < dims[1]; i++) {
            add(dims[2], to + i * row_bytes, to + (i - 1) * row_bytes, from + i * row_bytes, NULL);
        }
    }
}

static void run_scan(const Launch *launch, char *workspace) {
    pool_run(cpu_of(launch)->pool, parts_for(launch), scan_part, launch);
}

void prepare_scan(Arena *arena, Launch *launch) {
    launch->run = run_scan;
}
