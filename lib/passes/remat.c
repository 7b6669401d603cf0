#include "passes/remat.h"

#include "passes/passes.h"

#include <stdlib.h>

static void find_live_ranges(Rematerializer *r) {
    for (int id = 0; id < r->buffer_count; id++) {
        r->ranges[id] = (LiveRange){NO_STEP, NO_STEP, NO_STEP, NO_STEP};
    }
    for (int at = 0; at < r->steps->count; at++) {
        const Step *step = r->steps->items[at];
        for (int i = 0; i < step->input_count; i++) {
            live_range_of(r, step->inputs[i])->last_read = at;
        }
        for (int i = 0; i < step->output_count; i++) {
            LiveRange *range = live_range_of(r, step->outputs[i]);
            r->earlier_write[at] = range->last_write;
            range->first_write = range->first_write == NO_STEP ? at : range->first_write;
            range->last_write = at;
        }
    }
}

double *waiting_bytes(const Rematerializer *r, bool is_early) {
    double *bytes = NEW_ARRAY(r->scratch, double, r->steps->count);
    for (int id = 0; id < r->buffer_count; id++) {
        const LiveRange *range = &r->ranges[id];
        const int end = is_early ? range->last_early_read : range->last_read;
        if (scratch_bytes(r, id) > 0 && end > range->first_write) {
            bytes[range->first_write] += scratch_bytes(r, id);
            bytes[end] -= scratch_bytes(r, id);
        }
    }
    for (int at = 1; at < r->steps->count; at++) {
        bytes[at] += bytes[at - 1];
    }
    return bytes;
}

static void find_peak(Rematerializer *r) {
    const double *waiting = waiting_bytes(r, false);
    for (int at = 0; at < r->steps->count; at++) {
        r->peak = waiting[at] > waiting[r->peak] ? at : r->peak;
    }
    for (int at = 0; at <= r->peak; at++) {
        for (int i = 0; i < r->steps->items[at]->input_count; i++) {
            live_range_of(r, r->steps->items[at]->inputs[i])->last_early_read = at;
        }
    }
}

/* Returns copies of the views, in which each buffer that has been rematerialized is replaced by its new buffer. */
static View *redirected(const Rematerializer *r, const View *views, int count) {
    View *copies = CLONE_ARRAY(r->result.arena, View, views, count);
    for (int i = 0; i < count; i++) {
        copies[i].buffer = live_range_of(r, views[i])->copy ? live_range_of(r, views[i])->copy : views[i].buffer;
    }
    return copies;
}

static void schedule(Rematerializer *r, int at) {
    Step *step = CLONE(r->result.arena, Step, r->steps->items[at]);
    step->inputs = redirected(r, step->inputs, step->input_count);
    step->outputs = redirected(r, step->outputs, step->output_count);
    PUSH(r->result.arena, &r->result.steps, step);
}

static void add_copies(Rematerializer *r, const Step *writer) {
    for (int i = 0; i < writer->output_count; i++) {
        live_range_of(r, writer->outputs[i])->copy = lowering_add_buffer(&r->result, *writer->outputs[i].buffer);
    }
}

static void note_missing_inputs(Rematerializer *r, int at) {
    const Step *step = r->steps->items[at];
    for (int i = 0; i < step->input_count; i++) {
        const LiveRange *range = live_range_of(r, step->inputs[i]);
        if (range->is_rematerialized && !range->copy) {
            add_copies(r, r->steps->items[range->last_write]);
            PUSH(r->scratch, &r->missing, step->inputs[i].buffer->id);
        }
    }
}

static int by_position(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

/* Repeats the steps that lead from values still in memory to the inputs of one step, in their original order. */
static void restore_inputs(Rematerializer *r, int reader) {
    r->redone.count = 0;
    note_missing_inputs(r, reader);
    while (r->missing.count > 0) {
        const LiveRange *range = &r->ranges[r->missing.items[--r->missing.count]];
        for (int at = range->last_write; at != NO_STEP; at = r->earlier_write[at]) {
            PUSH(r->scratch, &r->redone, at);
            note_missing_inputs(r, at);
        }
    }
    if (r->redone.count > 1) {
        qsort(r->redone.items, r->redone.count, sizeof(int), by_position);
    }
    for (int i = 0; i < r->redone.count; i++) {
        schedule(r, r->redone.items[i]);
    }
}

Rematerializer remat_begin(Arena *arena, const Lowering *l) {
    Arena *scratch = arena_child(arena);
    const int count = l->buffers.count;
    Rematerializer r = {
        scratch,
        &l->steps,
        {arena, .buffers = {CLONE_ARRAY(arena, Buffer *, l->buffers.items, count), count, count}, .limits = l->limits},
        NEW_ARRAY(scratch, LiveRange, count),
        count,
        NEW_ARRAY(scratch, int, l->steps.count)};
    if (l->steps.count > 0) {
        find_live_ranges(&r);
        find_peak(&r);
    }
    return r;
}

Lowering remat_finish(Rematerializer *r) {
    for (int at = 0; at < r->steps->count; at++) {
        if (at > r->peak) {
            restore_inputs(r, at);
        }
        schedule(r, at);
    }
    arena_free(r->scratch);
    prune_steps(&r->result);
    return r->result;
}
