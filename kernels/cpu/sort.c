/* Sorting, a row at a time. */
#include "kernels/cpu/kernels.h"

#include <math.h>
#include <stdlib.h>

typedef struct Entry {
    long double key;
    int64_t position;
} Entry;

static int by_falling_key(const void *first, const void *second) {
    const Entry *a = first;
    const Entry *b = second;
    const int order =
        isnan(a->key) || isnan(b->key) ? !isnan(a->key) - !isnan(b->key) : (a->key < b->key) - (a->key > b->key);
    return order ? order : (a->position > b->position) - (a->position < b->position);
}

static int parts_for(const Launch *launch) {
    enum { COMPARISONS = 16 }; /* for each element, roughly */
    return threads_for(cpu_of(launch), COMPARISONS * (double)launch->step->outputs->buffer->count);
}

static void sort_part(const void *job, int64_t part, int thread) {
    const Run *run = job;
    const View x = run->launch->step->inputs[0];
    const Tensor keys = {view_type(x), *x.shape, view_data(x)};
    const int64_t size = x.shape->dims[1];
    const int parts = parts_for(run->launch);
    Entry *entries = (Entry *)run->workspace + part * size;
    int64_t *positions = run->launch->step->outputs->buffer->data;
    for (int64_t row = share_start(x.shape->dims[0], parts, part); row < share_start(x.shape->dims[0], parts, part + 1);
         row++) {
        for (int64_t i = 0; i < size; i++) {
            entries[i] = (Entry){tensor_get(&keys, row * size + i).real, i};
        }
        qsort(entries, size, sizeof(Entry), by_falling_key);
        for (int64_t i = 0; i < size; i++) {
            positions[row * size + i] = entries[i].position;
        }
    }
}

static void run_sort(const Launch *launch, char *workspace) {
    pool_run(cpu_of(launch)->pool, parts_for(launch), sort_part, &(Run){launch, workspace});
}

void prepare_sort(Arena *arena, Launch *launch) {
    launch->workspace_bytes = parts_for(launch) * launch->step->inputs[0].shape->dims[1] * (int64_t)sizeof(Entry);
    launch->run = run_sort;
}
