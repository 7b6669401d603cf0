/* The CPU's kernel for sort steps. Each row's numbers become unsigned keys, which a radix sort then orders. */
#include "kernels/cpu/kernels.h"

#include <math.h>
#include <string.h>

enum {
    BYTE_VALUES = 256,
    /* Up to this length, an insertion sort is faster than the radix sort. */
    SHORT_ROW = 64,
};

typedef struct SortEntry {
    uint64_t key;
    int64_t position;
} SortEntry;

static const uint64_t SIGN_BIT = UINT64_C(1) << 63;

/* +0 and -0 share a key, and so do all NaNs. Negating the bits, unlike inverting them, keeps the unused low bits of a
 * widened float32 zero, so the radix sort can skip them. */
static uint64_t key_of_real(double number) {
    const double size = fabs(number);
    uint64_t bits = 0;
    memcpy(&bits, &size, sizeof bits);
    return isnan(number) ? 0 : SIGN_BIT + (number < 0 ? bits : -bits);
}

/* A larger number gets a smaller key, because the step sorts in descending order. */
static uint64_t key_of(DType type, const char *element) {
    union {
        float f32;
        double f64;
        int32_t i32;
        uint64_t u64;
    } number;
    if (type == TYPE_FLOAT32 || type == TYPE_INT32) {
        memcpy(&number, element, sizeof number.i32);
        return type == TYPE_FLOAT32 ? key_of_real(number.f32) : (uint64_t)((int64_t)INT32_MAX - number.i32);
    }
    memcpy(&number, element, sizeof number.u64);
    return type == TYPE_FLOAT64 ? key_of_real(number.f64) : ~number.u64 ^ (type == TYPE_INT64 ? SIGN_BIT : 0);
}

static const SortEntry *insertion_sorted(SortEntry *entries, int64_t count) {
    for (int64_t i = 1; i < count; i++) {
        const SortEntry entry = entries[i];
        int64_t place = i;
        for (; place > 0 && entries[place - 1].key > entry.key; place--) {
            entries[place] = entries[place - 1];
        }
        entries[place] = entry;
    }
    return entries;
}

static void radix_pass(SortEntry *to, const SortEntry *from, int64_t count, int shift) {
    int64_t places[BYTE_VALUES + 1] = {0};
    for (int64_t i = 0; i < count; i++) {
        places[(uint8_t)(from[i].key >> shift) + 1]++;
    }
    for (int byte = 1; byte < BYTE_VALUES; byte++) {
        places[byte] += places[byte - 1];
    }
    for (int64_t i = 0; i < count; i++) {
        to[places[(uint8_t)(from[i].key >> shift)]++] = from[i];
    }
}

/* Returns whichever of `entries` and `spare` holds the result. Bytes in which all keys agree are skipped. */
static const SortEntry *radix_sorted(SortEntry *entries, SortEntry *spare, int64_t count) {
    uint64_t differences = 0;
    for (int64_t i = 1; i < count; i++) {
        differences |= entries[i].key ^ entries[0].key;
    }
    for (int shift = 0; shift < 64; shift += 8) {
        if ((uint8_t)(differences >> shift)) {
            SortEntry *dealt = spare;
            radix_pass(dealt, entries, count, shift);
            spare = entries;
            entries = dealt;
        }
    }
    return entries;
}

static int parts_for(const Launch *launch) {
    enum { PASSES = 16 }; /* over each element, roughly */
    const View y = launch->step->outputs[0];
    return (int)min_i64(threads_for(cpu_of(launch), PASSES * (double)view_count(y)), y.shape->dims[0]);
}

static void sort_part(const void *job, int64_t part, int thread) {
    const Run *run = job;
    const View x = run->launch->step->inputs[0];
    const DType type = view_type(x);
    const int element_bytes = type_size(type);
    const int64_t size = x.shape->dims[1];
    const int64_t end = share_start(x.shape->dims[0], parts_for(run->launch), part + 1);
    SortEntry *entries = (SortEntry *)run->workspace + 2 * part * size;
    for (int64_t row = share_start(x.shape->dims[0], parts_for(run->launch), part); row < end; row++) {
        const char *elements = view_data(x) + row * size * element_bytes;
        for (int64_t i = 0; i < size; i++) {
            entries[i] = (SortEntry){key_of(type, elements + i * element_bytes), i};
        }
        const SortEntry *sorted =
            size <= SHORT_ROW ? insertion_sorted(entries, size) : radix_sorted(entries, entries + size, size);
        int64_t *positions = (int64_t *)view_data(run->launch->step->outputs[0]) + row * size;
        for (int64_t i = 0; i < size; i++) {
            positions[i] = sorted[i].position;
        }
    }
}

static void run_sort(const Launch *launch, char *workspace) {
    pool_run(cpu_of(launch)->pool, parts_for(launch), sort_part, &(Run){launch, workspace});
}

void prepare_sort(Arena *arena, Launch *launch) {
    const View x = launch->step->inputs[0];
    if (!type_in(view_type(x), REALS) || type_widened(view_type(x)) != view_type(x)) {
        fail(arena, "gtape cannot sort %s", type_name(view_type(x)));
    }
    launch->workspace_bytes = 2 * x.shape->dims[1] * parts_for(launch) * (int64_t)sizeof(SortEntry);
    launch->run = run_sort;
}
