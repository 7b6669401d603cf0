/* For a plan that does not fit, the steps before the peak are cut into segments. What a later segment reads is a
 * checkpoint, and stays; the rest is dropped. So no step runs more than twice. */
#include "passes/passes.h"
#include "passes/remat.h"

#include <math.h>

/* Values that together take no more than this part of a segment are not worth computing again. */
enum { NEGLIGIBLE_PART = 16 };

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
                           max_i64(life->last_write, life->last_early_read) <= ends[life->first_write];
    }
    /* A step is repeated for the sake of one value, and must not write others again. */
    for (int at = 0; at < r->peak; at++) {
        const Step *step = r->steps->items[at];
        for (int i = 0; i < step->output_count; i++) {
            life_of(r, step->outputs[i])->is_dropped &= step->output_count == 1;
        }
    }
}

Lowering remat_checkpoints(Arena *arena, const Lowering *l, Segments segments) {
    Recomputer r = begin_recomputing(arena, l);
    if (l->steps.count > 0) {
        choose_dropped(&r, segments);
    }
    return finish_recomputing(&r);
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
    const int more = count + (int)max_i64(count / 4, 1);
    *segments = (Segments){more, more - 1};
    return more <= ROOTS * sqrt(l->steps.count);
}
