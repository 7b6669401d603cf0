/* Batch tiling improves cache locality. Steps on large tensors are limited by memory bandwidth. Where a run of them is
 * independent along the batch, each thread takes one tile of the batch at a time through the whole run, so that what
 * one step passes to the next stays in that thread's cache. */
#include "base/system.h"
#include "passes/axes.h"
#include "passes/enclose.h"
#include "passes/passes.h"

#include <math.h>

enum {
    /* With this many tiles for each thread, the number of tiles need not be a multiple of the number of threads. */
    TILES_TO_BALANCE = 4,
    /* A step on fewer bytes than this is moved before or after a run, instead of ending it. */
    SMALL_BYTES = 128 << 10,
    /* The cost of a byte grows with the logarithm of a thread's working set, from 0 at CACHED_BYTES to 1 at
     * DISTANT_BYTES. */
    CACHED_BYTES = 256 << 10,
    DISTANT_BYTES = 16 << 20,
    /* Starting a step costs as much as moving this many bytes. */
    STEP_BYTES = 4 << 10,
};

/* This is the extra cost of a byte in a step that threads share, where they wait for each other and pass rows from
 * cache to cache. */
static const double SHARING_COST = 0.6;

/* What the run that is being collected does to a buffer. */
typedef enum {
    UNTOUCHED,
    TILED, /* The run writes it, one tile at a time. */
    LATE,  /* It is complete only after the run. */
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
    int count; /* This is the number of tiles. */
    int *uses; /* For each buffer, this counts the operands that view it. */
    BufferMark *marks;
    int run_number; /* Runs count from 1, so that a zeroed mark belongs to none. */
    Steps run;
    /* These small steps depend on the run, and will follow it. */
    Steps late;
    bool is_chain; /* Some step of the run reads the output of another, so tiling can pay off. */
} Tiler;

static double byte_cost(double moved) {
    return fmin(log(fmax(moved / CACHED_BYTES, 1)) / log((double)DISTANT_BYTES / CACHED_BYTES), 1);
}

/* Estimates what tiling a step saves, in bytes of memory traffic. Against that, each tile reads the weights again, and
 * writes a partial result for each sum. */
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

/* Returns the number of tiles that gains most over the whole plan, or 1 if none gains anything. */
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

/* Returns TILED if the step needs only its own tile of what the run writes, and LATE if it must wait for the whole
 * run. */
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
