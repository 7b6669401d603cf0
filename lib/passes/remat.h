/* Memory peaks where the forward pass hands its values to the backward one. A value that is dropped before that peak is
 * computed again when a step past it first reads it. segments.c and drop.c choose the values. */
#ifndef GTAPE_PASSES_REMAT_H
#define GTAPE_PASSES_REMAT_H

#include "step/lowering.h"

enum { NO_STEP = -1 };

/* Of a scratch buffer, as positions among the steps. */
typedef struct LiveRange {
    int first_write;
    int last_write;
    int last_read;
    int last_early_read; /* up to the peak */
    bool is_rematerialized;
    Buffer *copy; /* that holds it once it has been computed again */
} LiveRange;

typedef struct Rematerializer {
    Arena *scratch;
    const Steps *steps;
    Lowering result;
    LiveRange *ranges; /* by a buffer's id */
    int buffer_count;
    int *earlier_write; /* by step: the one before it that writes the same buffer */
    int peak;
    VECTOR(int) missing; /* buffers, and */
    VECTOR(int) redone;  /* the steps that write them */
} Rematerializer;

static inline LiveRange *live_range_of(const Rematerializer *r, View view) {
    return &r->ranges[view.buffer->id];
}

/* A double, since the sum over a plan that is far too large may pass any integer. */
static inline double scratch_bytes(const Rematerializer *r, int id) {
    const Buffer *buffer = r->result.buffers.items[id];
    return buffer->kind == BUFFER_SCRATCH && r->ranges[id].first_write != NO_STEP ? (double)buffer_bytes(buffer) : 0;
}

static inline bool outlasts_peak(const Rematerializer *r, int id) {
    return scratch_bytes(r, id) > 0 && r->ranges[id].first_write <= r->peak && r->ranges[id].last_read > r->peak;
}

/* Finds the lives and the peak. It leaves `l` as it is. */
Rematerializer remat_begin(Arena *arena, const Lowering *l);

/* For each step, the bytes that wait after it for a reader: any, or with `is_early` one up to the peak. */
double *waiting_bytes(const Rematerializer *r, bool is_early);

/* The steps with their repeats, on the same buffers and some more. A step's outputs are all dropped, or none is. */
Lowering remat_finish(Rematerializer *r);

#endif
