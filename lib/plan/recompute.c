/* Memory peaks where the forward pass hands its values to the backward one. The steps before that peak are cut into
 * segments. What a later segment reads is a checkpoint, and stays; the rest is dropped, and computed again from the
 * checkpoints when a step past the peak first reads it. So no step runs more than twice. */
#include "plan/passes.h"

#include <math.h>
#include <stdlib.h>

enum {
    NO_STEP = -1,
    /* Values that together take no more than this part of a segment are not worth computing again. */
    NEGLIGIBLE_PART = 16,
    /* Instructions that take less time than a trip to memory and back. */
    CHEAP_MAP = 6,
    /* Values that come to no more than this wait in the last cache. */
    CACHED_BYTES = 32 << 20,
};

/* Of a scratch buffer, as positions among the steps. */
typedef struct Life {
    int first_write;
    int last_write;
    int last_read;
    int last_early_read; /* up to the peak */
    bool is_dropped;
    Buffer *copy; /* that holds it once it has been computed again */
} Life;

typedef struct Recomputer {
    Arena *scratch;
    const Steps *steps;
    Lowering result;
    Life *lives; /* by a buffer's id */
    int buffer_count;
    int *earlier_write; /* by step: the one before it that writes the same buffer */
    int peak;
    VECTOR(int) missing; /* buffers, and */
    VECTOR(int) redone;  /* the steps that write them */
} Recomputer;

static Life *life_of(const Recomputer *r, View view) {
    return &r->lives[view.buffer->id];
}

/* A double, since the sum over a plan that is far too large may pass any integer. */
static double scratch_bytes(const Recomputer *r, int id) {
    const Buffer *buffer = r->result.buffers.items[id];
    return buffer->kind == BUFFER_SCRATCH && r->lives[id].first_write != NO_STEP ? (double)buffer_bytes(buffer) : 0;
}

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

/* For each step, the bytes that wait after it for a reader: any, or with `is_early` one up to the peak. */
static double *waiting_bytes(const Recomputer *r, bool is_early) {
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

static bool outlasts_peak(const Recomputer *r, int id) {
    return scratch_bytes(r, id) > 0 && r->lives[id].first_write <= r->peak && r->lives[id].last_read > r->peak;
}

/* What the steps up to the peak leave for those past it. */
typedef struct Hoard {
    double *bytes; /* by step, as a running total */
    double total;
    int count;
} Hoard;

static Hoard measure_hoard(const Recomputer *r) {
    Hoard hoard = {NEW_ARRAY(r->scratch, double, r->peak + 1)};
    for (int id = 0; id < r->buffer_count; id++) {
        if (outlasts_peak(r, id)) {
            hoard.bytes[r->lives[id].first_write] += scratch_bytes(r, id);
            hoard.total += scratch_bytes(r, id);
            hoard.count++;
        }
    }
    for (int at = 1; at <= r->peak; at++) {
        hoard.bytes[at] += hoard.bytes[at - 1];
    }
    return hoard;
}

/* How much of the hoard the first few segments should hold. Each has room for one value less than the one before it,
 * since one more checkpoint waits beside it. */
static double hoard_within(const Hoard *hoard, Segments segments, double few) {
    const double count = segments.count;
    const double value = fmin(hoard->total / hoard->count, 2 * hoard->total / (count * count));
    return few * hoard->total / count + value * few * (count - few) / 2;
}

/* For each step, the last step of its segment, or NO_STEP if that is not recomputed. A segment ends where its
 * checkpoints and its distance from its share of the hoard come to the fewest bytes. */
static int *cut_segments(const Recomputer *r, const Hoard *hoard, Segments segments) {
    const double *checkpoints = waiting_bytes(r, true);
    int *ends = NEW_ARRAY(r->scratch, int, r->steps->count);
    int start = 0;
    for (int segment = 1; segment <= segments.recomputed; segment++) {
        const double earliest = hoard_within(hoard, segments, segment - 0.5);
        const double latest = hoard_within(hoard, segments, segment + 0.5);
        int end = NO_STEP;
        double lowest = INFINITY;
        for (int at = start; at < r->peak && hoard->bytes[at] <= latest; at++) {
            const double cost = checkpoints[at] + fabs(hoard->bytes[at] - hoard_within(hoard, segments, segment));
            if (hoard->bytes[at] >= earliest && cost < lowest) {
                end = at;
                lowest = cost;
            }
        }
        while (start <= end) {
            ends[start++] = end;
        }
    }
    while (start < r->steps->count) {
        ends[start++] = NO_STEP;
    }
    return ends;
}

static void choose_dropped(Recomputer *r, Segments segments) {
    const Hoard hoard = measure_hoard(r);
    if (hoard.count == 0) {
        return;
    }
    const int *ends = cut_segments(r, &hoard, segments);
    const double negligible = hoard.total / segments.count / NEGLIGIBLE_PART / hoard.count;
    for (int id = 0; id < r->buffer_count; id++) {
        Life *life = &r->lives[id];
        life->is_dropped = scratch_bytes(r, id) > (outlasts_peak(r, id) ? negligible : 0) &&
                           most(life->last_write, life->last_early_read) <= ends[life->first_write];
    }
    /* A step is repeated for the sake of one value, and must not write others again. */
    for (int at = 0; at < r->peak; at++) {
        const Step *step = r->steps->items[at];
        for (int i = 0; i < step->output_count; i++) {
            life_of(r, step->outputs[i])->is_dropped &= step->output_count == 1;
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

static void note_missing_inputs(Recomputer *r, int at) {
    const Step *step = r->steps->items[at];
    for (int i = 0; i < step->input_count; i++) {
        Life *life = life_of(r, step->inputs[i]);
        if (life->is_dropped && !life->copy) {
            life->copy = lowering_add_buffer(&r->result, *step->inputs[i].buffer);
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

static Recomputer begin_recomputing(Arena *arena, const Lowering *l) {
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

static Lowering finish_recomputing(Recomputer *r) {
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

Lowering recompute_segments(Arena *arena, const Lowering *l, Segments segments) {
    Recomputer r = begin_recomputing(arena, l);
    if (l->steps.count > 0) {
        choose_dropped(&r, segments);
    }
    return finish_recomputing(&r);
}

/* A short map of one large operand that is kept anyway, such as the activation after a normalization. */
static bool is_cheap_to_repeat(const Recomputer *r, const Step *step) {
    if (step->kind != STEP_MAP || step->output_count > 1 || step->map.results->reduction ||
        !view_is_whole(*step->outputs) || !outlasts_peak(r, step->outputs->buffer->id)) {
        return false;
    }
    const Life *life = life_of(r, *step->outputs);
    int cost = 0;
    int streams = 0;
    for (int i = 0; i < step->map.length; i++) {
        cost += scalar_is_cheap(step->map.code[i].scalar) ? step->map.code[i].scalar != SCALAR_LOAD : CHEAP_MAP + 1;
    }
    for (int i = 0; i < step->input_count; i++) {
        const View input = step->inputs[i];
        const bool is_kept = input.buffer->kind != BUFFER_SCRATCH || outlasts_peak(r, input.buffer->id);
        if (NEGLIGIBLE_PART * view_footprint(input) > view_count(input)) {
            streams += is_kept && !life_of(r, input)->is_dropped ? 1 : 2;
        }
    }
    return cost <= CHEAP_MAP && streams <= 1 && life->first_write == life->last_write;
}

void recompute_cheap_maps(Lowering *l) {
    double bytes = 0;
    for (int id = 0; id < l->buffers.count; id++) {
        bytes += (double)buffer_bytes(l->buffers.items[id]);
    }
    if (bytes < CACHED_BYTES || l->steps.count == 0) {
        return;
    }
    Recomputer r = begin_recomputing(l->arena, l);
    const bool is_cached = measure_hoard(&r).total < CACHED_BYTES;
    for (int at = 0; at < r.peak && !is_cached; at++) {
        if (is_cheap_to_repeat(&r, l->steps.items[at])) {
            life_of(&r, *l->steps.items[at]->outputs)->is_dropped = true;
        }
    }
    *l = finish_recomputing(&r);
}

/* First a growing part of the steps is recomputed in one segment, then all but the last of ever more segments. Past
 * a few times the square root of the number of steps, the checkpoints outweigh what shorter segments save. */
bool next_segments(const Lowering *l, Segments *segments) {
    enum { SMALLEST_PART = 8, ROOTS = 4 };
    const int count = segments->count;
    if (segments->recomputed + 1 < count || segments->recomputed == 0) {
        *segments = (Segments){segments->recomputed ? count / 2 : SMALLEST_PART, 1};
        return true;
    }
    const int more = count + (int)most(count / 4, 1);
    *segments = (Segments){more, more - 1};
    return more <= ROOTS * sqrt(l->steps.count);
}
