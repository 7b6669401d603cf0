/* Steps on large tensors wait for memory. Where a run of them is independent along the batch, each thread takes one
 * slice at a time through the whole run, so that what one step gives the next stays in that thread's cache. */
#include "base/system.h"
#include "passes/axes.h"
#include "passes/enclose.h"
#include "passes/passes.h"

#include <math.h>

enum {
    /* With this many slices for each thread, they need not share out evenly. */
    TILES_TO_BALANCE = 4,
    /* A step on fewer bytes is put before a run or after it, and does not end it. */
    SMALL_BYTES = 128 << 10,
    /* The cost of a byte grows with the logarithm of what a thread's step moves, from nothing here to 1 there. */
    CACHED_BYTES = 256 << 10,
    DISTANT_BYTES = 16 << 20,
    /* Starting a step costs as much as moving these. */
    STEP_BYTES = 4 << 10,
};

/* Of a byte in a step that threads share: they wait for each other, and pass rows from cache to cache. */
static const double SHARING_COST = 0.6;

/* Of a buffer, in the open run. */
typedef enum {
    UNTOUCHED,
    TILED, /* the run writes it */
    LATE,  /* it is complete only after the run */
} BufferFate;

typedef struct BufferMark {
    int run;
    BufferFate fate;
} BufferMark;

typedef struct Tiler {
    Lowering *lowering;
    Arena *scratch;
    Eagerness eagerness;
    int threads;
    int count; /* of slices */
    int *uses; /* by buffer: the operands that view it */
    BufferMark *marks;
    int run_number; /* from 1 */
    Steps run;
    Steps late;
    bool is_chain; /* a step of the run reads another's output */
} Tiler;

static double byte_cost(double moved) {
    return fmin(log(fmax(moved / CACHED_BYTES, 1)) / log((double)DISTANT_BYTES / CACHED_BYTES), 1);
}

/* In bytes that need not come from memory. Each slice reads its weights again, and writes a term of each sum. */
static double gain(const Tiler *t, const TileSplit *split, int count) {
    if (split->extent % count != 0) {
        return -INFINITY;
    }
    if (t->eagerness == EAGERLY) {
        return split->tiled_bytes;
    }
    const double bytes = split->tiled_bytes;
    const double unshared = t->threads > 1 ? SHARING_COST : 0;
    const double saved = bytes * (byte_cost(bytes / t->threads) - byte_cost(bytes / count) + unshared);
    return saved - count * (STEP_BYTES + 2 * split->summed_bytes) - (count - 1) * split->whole_bytes;
}

static bool is_small(const Tiler *t, const TileSplit *split) {
    return split->tiled_bytes + split->whole_bytes + split->summed_bytes <
           (t->eagerness == EAGERLY ? CACHE_LINE : SMALL_BYTES);
}

/* 1 if no number gains anything. */
static int choose_count(const Tiler *t) {
    double gains[MOST_BATCH_TILES + 1] = {0};
    for (int at = 0; at < t->lowering->steps.count; at++) {
        const TileSplit split = tile_split_of(t->lowering->steps.items[at]);
        for (int count = (int)max_i64(t->threads, 2);
             count <= min_i64(MOST_BATCH_TILES, split.extent) && !is_small(t, &split); count++) {
            if (count % t->threads == 0 || count >= TILES_TO_BALANCE * t->threads) {
                gains[count] += fmax(gain(t, &split, count), 0);
            }
        }
    }
    int best = 1;
    for (int count = 2; count <= MOST_BATCH_TILES; count++) {
        best = gains[count] > gains[best] ? count : best;
    }
    return best;
}

static BufferFate fate_of(const Tiler *t, View view) {
    const BufferMark mark = t->marks[view.buffer->id];
    return mark.run == t->run_number ? mark.fate : UNTOUCHED;
}

/* SLICED if the step needs only its own slice of what the run writes. */
static BufferFate dependence(const Tiler *t, const Step *step, const TileSplit *split) {
    BufferFate fate = UNTOUCHED;
    for (int i = 0; i < operand_count(step); i++) {
        const BufferFate own = fate_of(t, step_operand(step, i));
        const bool is_across = own == TILED && (split->extent % t->count != 0 || tiled_axis(step, i) == WHOLE);
        fate = is_across ? LATE : (BufferFate)max_i64(fate, own);
    }
    return fate;
}

static void add_to(Tiler *t, Steps *steps, Step *step) {
    PUSH(t->scratch, steps, step);
    for (int i = 0; i < step->output_count; i++) {
        const bool is_tiled = steps == &t->run && tiled_axis(step, step->input_count + i) != WHOLE;
        t->marks[step->outputs[i].buffer->id] = (BufferMark){t->run_number, is_tiled ? TILED : LATE};
    }
}

static void flush(Tiler *t, Steps *steps) {
    for (int at = 0; at < steps->count; at++) {
        PUSH(t->lowering->arena, &t->lowering->steps, steps->items[at]);
    }
    steps->count = 0;
}

static void close_run(Tiler *t) {
    if (t->run.count > 0 && (t->is_chain || t->eagerness == EAGERLY)) {
        enclose_run(t->lowering, &t->run, t->count, t->uses);
        t->run.count = 0;
    }
    flush(t, &t->run);
    flush(t, &t->late);
    t->run_number++;
    t->is_chain = false;
}

static void take_step(Tiler *t, Step *step) {
    const TileSplit split = tile_split_of(step);
    const BufferFate fate = dependence(t, step, &split);
    if (is_small(t, &split) && t->run.count > 0 && (fate != UNTOUCHED || step->kind != STEP_MAP)) {
        add_to(t, fate == TILED ? &t->run : &t->late, step);
        return;
    }
    const bool gains = !is_small(t, &split) && gain(t, &split, t->count) > 0;
    if (!is_small(t, &split) && (!gains || fate == LATE)) {
        close_run(t);
    }
    if (gains) {
        t->is_chain |= fate == TILED;
        add_to(t, &t->run, step);
    } else {
        PUSH(t->lowering->arena, &t->lowering->steps, step);
    }
}

void tile_batches(Lowering *l, Eagerness eagerness) {
    Tiler t = {l, .eagerness = eagerness, arena_context(l->arena)->settings.threads, .run_number = 1};
    t.count = choose_count(&t);
    if (t.count == 1) {
        return;
    }
    const Steps steps = l->steps;
    t.scratch = arena_child(l->arena);
    t.uses = NEW_ARRAY(t.scratch, int, l->buffers.count);
    t.marks = NEW_ARRAY(t.scratch, BufferMark, l->buffers.count);
    for (int at = 0; at < steps.count; at++) {
        for (int i = 0; i < operand_count(steps.items[at]); i++) {
            t.uses[step_operand(steps.items[at], i).buffer->id]++;
        }
    }
    l->steps = (Steps){0};
    for (int at = 0; at < steps.count; at++) {
        take_step(&t, steps.items[at]);
    }
    close_run(&t);
    arena_free(t.scratch);
}
