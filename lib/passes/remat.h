/* The machinery of rematerialization, which trades computation for memory. Memory use peaks where the forward pass
 * hands its residuals to the backward pass. A rematerialized value is freed before that peak, and is computed again
 * when a step after the peak first reads it. remat_cheap.c and remat_checkpoints.c choose the values. */
#ifndef GTAPE_PASSES_REMAT_H
#define GTAPE_PASSES_REMAT_H

#include "step/lowering.h"

enum { NO_STEP = -1 };

/* When a scratch buffer is live, as positions among the steps. */
typedef struct LiveRange {
    int first_write;
    int last_write;
    int last_read;
    int last_early_read; /* This is the last read at or before the peak. */
    bool is_rematerialized;
    Buffer *copy; /* This buffer holds the value once it has been computed again. */
} LiveRange;

typedef struct Rematerializer {
    Arena *scratch;
    const Steps *steps;
    Lowering result;
    LiveRange *ranges; /* This is indexed by buffer id. */
    int buffer_count;
    int *earlier_write; /* For each step, this is the previous step that writes the same buffer. */
    /* This is the step after which the most bytes are live. */
    int peak;
    VECTOR(int) missing; /* These buffers must be computed again for the current reader. */
    VECTOR(int) redone;  /* These are the steps that write those buffers. */
} Rematerializer;

static inline LiveRange *live_range_of(const Rematerializer *r, View view) {
    return &r->ranges[view.buffer->id];
}

/* Returns the size of a scratch buffer that is written, and 0 for any other. It is a double because the sum over a plan
 * that is far too large could overflow an integer. */
static inline double scratch_bytes(const Rematerializer *r, int id) {
    const Buffer *buffer = r->result.buffers.items[id];
    return buffer->kind == BUFFER_SCRATCH && r->ranges[id].first_write != NO_STEP ? (double)buffer_bytes(buffer) : 0;
}

static inline bool outlasts_peak(const Rematerializer *r, int id) {
    return scratch_bytes(r, id) > 0 && r->ranges[id].first_write <= r->peak && r->ranges[id].last_read > r->peak;
}

/* Finds the live ranges and the peak, and leaves `l` as it is. The caller then sets `is_rematerialized` on the values
 * that it chooses, either on all outputs of a step or on none. */
Rematerializer remat_begin(Arena *arena, const Lowering *l);

/* Returns, for each step, the bytes that are live after it. With `is_early`, only reads up to the peak keep a buffer
 * live. */
double *waiting_bytes(const Rematerializer *r, bool is_early);

/* Returns the steps with the repeated ones inserted. They use the original buffers, and a new one for each repeated
 * value. */
Lowering remat_finish(Rematerializer *r);

#endif
