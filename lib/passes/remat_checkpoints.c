/* Gradient checkpointing, for a plan that does not fit in memory. The steps before the peak are cut into segments. A
 * value that a later segment reads is a checkpoint, and is kept. The other values are rematerialized from the
 * checkpoints, so no step runs more than twice. */
#include "passes/passes.h"
#include "passes/remat.h"

#include <math.h>

/* Values that together take no more than this fraction (one in so many) of a segment are not worth computing again. */
enum { NEGLIGIBLE_PART = 16 };

/* The values that the steps up to the peak leave for the steps after it. */
typedef struct Residuals {
    double *bytes; /* For each step, this is the size of the residuals written up to it. */
    double total;
    int count;
} Residuals;

static Residuals measure_residuals(const Rematerializer *r) {
    Residuals residuals = {NEW_ARRAY(r->scratch, double, r->peak + 1)};
    for (int id = 0; id < r->buffer_count; id++) {
        if (outlasts_peak(r, id)) {
            residuals.bytes[r->ranges[id].first_write] += scratch_bytes(r, id);
            residuals.total += scratch_bytes(r, id);
            residuals.count++;
        }
    }
    for (int at = 1; at <= r->peak; at++) {
        residuals.bytes[at] += residuals.bytes[at - 1];
    }
    return residuals;
}

/* Returns how many bytes of residuals the first `few` segments should hold. Each segment has room for one value less
 * than the one before it, since one more checkpoint is live while it is repeated. */
static double residuals_within(const Residuals *residuals, Segments segments, double few) {
    const double count = segments.count;
    const double value = fmin(residuals->total / residuals->count, 2 * residuals->total / (count * count));
    return few * residuals->total / count + value * few * (count - few) / 2;
}

/* Returns, for each step, the last step of its segment, or NO_STEP if the segment is not rematerialized. A segment ends
 * where the size of its checkpoints, plus its distance from its share of the residuals, is smallest. */
static int *cut_segments(const Rematerializer *r, const Residuals *residuals, Segments segments) {
    const double *checkpoints = waiting_bytes(r, true);
    int *ends = NEW_ARRAY(r->scratch, int, r->steps->count);
    int start = 0;
    for (int segment = 1; segment <= segments.rematerialized; segment++) {
        const double earliest = residuals_within(residuals, segments, segment - 0.5);
        const double latest = residuals_within(residuals, segments, segment + 0.5);
        int end = NO_STEP;
        double lowest = INFINITY;
        for (int at = start; at < r->peak && residuals->bytes[at] <= latest; at++) {
            const double cost =
                checkpoints[at] + fabs(residuals->bytes[at] - residuals_within(residuals, segments, segment));
            if (residuals->bytes[at] >= earliest && cost < lowest) {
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

static void choose_rematerialized(Rematerializer *r, Segments segments) {
    const Residuals residuals = measure_residuals(r);
    if (residuals.count == 0) {
        return;
    }
    const int *ends = cut_segments(r, &residuals, segments);
    const double negligible = residuals.total / segments.count / NEGLIGIBLE_PART / residuals.count;
    for (int id = 0; id < r->buffer_count; id++) {
        LiveRange *range = &r->ranges[id];
        range->is_rematerialized = scratch_bytes(r, id) > (outlasts_peak(r, id) ? negligible : 0) &&
                                   max_i64(range->last_write, range->last_early_read) <= ends[range->first_write];
    }
    /* A step with several outputs is never repeated, since that would also write again the outputs that were kept. */
    for (int at = 0; at < r->peak; at++) {
        const Step *step = r->steps->items[at];
        for (int i = 0; i < step->output_count; i++) {
            live_range_of(r, step->outputs[i])->is_rematerialized &= step->output_count == 1;
        }
    }
}

Lowering remat_checkpoints(Arena *arena, const Lowering *l, Segments segments) {
    Rematerializer r = remat_begin(arena, l);
    if (l->steps.count > 0) {
        choose_rematerialized(&r, segments);
    }
    return remat_finish(&r);
}

/* The first choices rematerialize a growing part of the steps as one segment. Later ones rematerialize all but the last
 * of ever more segments. Beyond a few times the square root of the number of steps, the checkpoints outweigh what
 * shorter segments save. */
bool next_segments(const Lowering *l, Segments *segments) {
    enum { SMALLEST_PART = 8, ROOTS = 4 };
    const int count = segments->count;
    if (segments->rematerialized + 1 < count || segments->rematerialized == 0) {
        *segments = (Segments){segments->rematerialized ? count / 2 : SMALLEST_PART, 1};
        return true;
    }
    const int more = count + (int)max_i64(count / 4, 1);
    *segments = (Segments){more, more - 1};
    return more <= ROOTS * sqrt(l->steps.count);
}
