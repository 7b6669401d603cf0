#include "passes/remat.h"

#include "passes/passes.h"

#include <stdlib.h>

static void trace_lives(Recomputer *r) {
    for (int id = 0; id < r->buffer_count; id++) {
        r->lives[id] = (Life){NO_STEP, NO_STEP, NO_STEP, NO_STEP};
    }
    for (int at = 0; at < r->steps->count; at++) {
        const Step *step = r->steps->items[at];
        for (int i = 0; i < step->input_count; i++) {
            life_of(r, step->inputs[i])->last_read = at;
        }
        for (int i = 0; i < step->output_count; i++) {
            Life *life = life_of(r, step->outputs[i]);
            r->earlier_write[at] = life->last_write;
            life->first_write = life->first_write == NO_STEP ? at : life->first_write;
            life->last_write = at;
        }
    }
}

double *waiting_bytes(const Recomputer *r, bool is_early) {
    double *bytes = NEW_ARRAY(r->scratch, double, r->steps->count);
    for (int id = 0; id < r->buffer_count; id++) {
        const Life *life = &r->lives[id];
        const int end = is_early ? life->last_early_read : life->last_read;
        if (scratch_bytes(r, id) > 0 && end > life->first_write) {
            bytes[life->first_write] += scratch_bytes(r, id);
            bytes[end] -= scratch_bytes(r, id);
        }
    }
    for (int at = 1; at < r->steps->count; at++) {
        bytes[at] += bytes[at - 1];
    }
    return bytes;
}

static void find_peak(Recomputer *r) {
    const double *waiting = waiting_bytes(r, false);
    for (int at = 0; at < r->steps->count; at++) {
        r->peak = waiting[at] > waiting[r->peak] ? at : r->peak;
    }
    for (int at = 0; at <= r->peak; at++) {
        for (int i = 0; i < r->steps->items[at]->input_count; i++) {
            life_of(r, r->steps->items[at]->inputs[i])->last_early_read = at;
        }
    }
}

static View *redirected(const Recomputer *r, const View *views, int count) {
    View *copies = CLONE_ARRAY(r->result.arena, View, views, count);
    for (int i = 0; i < count; i++) {
        copies[i].buffer = life_of(r, views[i])->copy ? life_of(r, views[i])->copy : views[i].buffer;
    }
    return copies;
}

static void schedule(Recomputer *r, int at) {
    Step *step = CLONE(r->result.arena, Step, r->steps->items[at]);
    step->inputs = redirected(r, step->inputs, step->input_count);
    step->outputs = redirected(r, step->outputs, step->output_count);
    PUSH(r->result.arena, &r->result.steps, step);
}

static void add_copies(Recomputer *r, const Step *writer) {
    for (int i = 0; i < writer->output_count; i++) {
        life_of(r, writer->outputs[i])->copy = lowering_add_buffer(&r->result, *writer->outputs[i].buffer);
    }
}

static void note_missing_inputs(Recomputer *r, int at) {
    const Step *step = r->steps->items[at];
    for (int i = 0; i < step->input_count; i++) {
        const Life *life = life_of(r, step->inputs[i]);
        if (life->is_dropped && !life->copy) {
            add_copies(r, r->steps->items[life->last_write]);
            PUSH(r->scratch, &r->missing, step->inputs[i].buffer->id);
        }
    }
}

static int by_position(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

/* Repeats, in their first order, the steps that lead from what is in memory to the inputs of one step. */
static void restore_inputs(Recomputer *r, int reader) {
    r->redone.count = 0;
    note_missing_inputs(r, reader);
    while (r->missing.count > 0) {
        const Life *life = &r->lives[r->missing.items[--r->missing.count]];
        for (int at = life->last_write; at != NO_STEP; at = r->earlier_write[at]) {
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

Recomputer begin_recomputing(Arena *arena, const Lowering *l) {
    Arena *scratch = arena_child(arena);
    const int count = l->buffers.count;
    Recomputer r = {scratch,
                    &l->steps,
                    {arena, .buffers = {CLONE_ARRAY(arena, Buffer *, l->buffers.items, count), count, count}},
                    NEW_ARRAY(scratch, Life, count),
                    count,
                    NEW_ARRAY(scratch, int, l->steps.count)};
    if (l->steps.count > 0) {
        trace_lives(&r);
        find_peak(&r);
    }
    return r;
}

Lowering finish_recomputing(Recomputer *r) {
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
