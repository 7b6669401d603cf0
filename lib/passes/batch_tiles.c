/* Steps on large tensors wait for memory. Where a run of them is independent along the batch, each thread takes one
 * slice at a time through the whole run, so that what one step gives the next stays in that thread's cache. */
#include "base/system.h"
#include "passes/axes.h"
#include "passes/enclose.h"
#include "passes/passes.h"

#include <math.h>

enum {
    /* With this many slices for each thread, they need not share out evenly. */
    SLICES_TO_BALANCE = 4,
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
    SLICED, /* the run writes it */
    LATE,   /* it is complete only after the run */
} Fate;

typedef struct Mark {
    int run;
    Fate fate;
} Mark;

typedef struct Slicer {
    Lowering *lowering;
    Arena *scratch;
    Eagerness eagerness;
    int threads;
    int count; /* of slices */
    int *uses; /* by buffer: the operands that view it */
    Mark *marks;
    int run_number; /* from 1 */
    Steps run;
    Steps late;
    bool is_chain; /* a step of the run reads another's output */
} Slicer;

static double byte_cost(double moved) {
    return fmin(log(fmax(moved / CACHED_BYTES, 1)) / log((double)DISTANT_BYTES / CACHED_BYTES), 1);
}

/* In bytes that need not come from memory. Each slice reads its weights again, and writes a term of each sum. */
static double gain(const Slicer *s, const Cut *cut, int count) {
    if (cut->extent % count != 0) {
        return -INFINITY;
    }
    if (s->eagerness == EAGERLY) {
        return cut->sliced_bytes;
    }
    const double bytes = cut->sliced_bytes;
    const double unshared = s->threads > 1 ? SHARING_COST : 0;
    const double saved = bytes * (byte_cost(bytes / s->threads) - byte_cost(bytes / count) + unshared);
    return saved - count * (STEP_BYTES + 2 * cut->summed_bytes) - (count - 1) * cut->whole_bytes;
}

static bool is_small(const Slicer *s, const Cut *cut) {
    return cut->sliced_bytes + cut->whole_bytes + cut->summed_bytes <
           (s->eagerness == EAGERLY ? CACHE_LINE : SMALL_BYTES);
}

/* 1 if no number gains anything. */
static int choose_count(const Slicer *s) {
    double gains[MOST_BATCH_TILES + 1] = {0};
    for (int at = 0; at < s->lowering->steps.count; at++) {
        const Cut cut = cut_of(s->lowering->steps.items[at]);
        for (int count = (int)max_i64(s->threads, 2);
             count <= min_i64(MOST_BATCH_TILES, cut.extent) && !is_small(s, &cut); count++) {
            if (count % s->threads == 0 || count >= SLICES_TO_BALANCE * s->threads) {
                gains[count] += fmax(gain(s, &cut, count), 0);
            }
        }
    }
    int best = 1;
    for (int count = 2; count <= MOST_BATCH_TILES; count++) {
        best = gains[count] > gains[best] ? count : best;
    }
    return best;
}

static Fate fate_of(const Slicer *s, View view) {
    const Mark mark = s->marks[view.buffer->id];
    return mark.run == s->run_number ? mark.fate : UNTOUCHED;
}

/* SLICED if the step needs only its own slice of what the run writes. */
static Fate dependence(const Slicer *s, const Step *step, const Cut *cut) {
    Fate fate = UNTOUCHED;
    for (int i = 0; i < operand_count(step); i++) {
        const Fate own = fate_of(s, step_operand(step, i));
        const bool is_across = own == SLICED && (cut->extent % s->count != 0 || sliced_axis(step, i) == WHOLE);
        fate = is_across ? LATE : (Fate)max_i64(fate, own);
    }
    return fate;
}

static void add_to(Slicer *s, Steps *steps, Step *step) {
    PUSH(s->scratch, steps, step);
    for (int i = 0; i < step->output_count; i++) {
        const bool is_sliced = steps == &s->run && sliced_axis(step, step->input_count + i) != WHOLE;
        s->marks[step->outputs[i].buffer->id] = (Mark){s->run_number, is_sliced ? SLICED : LATE};
    }
}

static void flush(Slicer *s, Steps *steps) {
    for (int at = 0; at < steps->count; at++) {
        PUSH(s->lowering->arena, &s->lowering->steps, steps->items[at]);
    }
    steps->count = 0;
}

static void close_run(Slicer *s) {
    if (s->run.count > 0 && (s->is_chain || s->eagerness == EAGERLY)) {
        enclose_run(s->lowering, &s->run, s->count, s->uses);
        s->run.count = 0;
    }
    flush(s, &s->run);
    flush(s, &s->late);
    s->run_number++;
    s->is_chain = false;
}

static void take_step(Slicer *s, Step *step) {
    const Cut cut = cut_of(step);
    const Fate fate = dependence(s, step, &cut);
    if (is_small(s, &cut) && s->run.count > 0 && (fate != UNTOUCHED || step->kind != STEP_MAP)) {
        add_to(s, fate == SLICED ? &s->run : &s->late, step);
        return;
    }
    const bool gains = !is_small(s, &cut) && gain(s, &cut, s->count) > 0;
    if (!is_small(s, &cut) && (!gains || fate == LATE)) {
        close_run(s);
    }
    if (gains) {
        s->is_chain |= fate == SLICED;
        add_to(s, &s->run, step);
    } else {
        PUSH(s->lowering->arena, &s->lowering->steps, step);
    }
}

void tile_batches(Lowering *l, Eagerness eagerness) {
    Slicer s = {l, .eagerness = eagerness, arena_context(l->arena)->settings.threads, .run_number = 1};
    s.count = choose_count(&s);
    if (s.count == 1) {
        return;
    }
    const Steps steps = l->steps;
    s.scratch = arena_child(l->arena);
    s.uses = NEW_ARRAY(s.scratch, int, l->buffers.count);
    s.marks = NEW_ARRAY(s.scratch, Mark, l->buffers.count);
    for (int at = 0; at < steps.count; at++) {
        for (int i = 0; i < operand_count(steps.items[at]); i++) {
            s.uses[step_operand(steps.items[at], i).buffer->id]++;
        }
    }
    l->steps = (Steps){0};
    for (int at = 0; at < steps.count; at++) {
        take_step(&s, steps.items[at]);
    }
    close_run(&s);
    arena_free(s.scratch);
}
