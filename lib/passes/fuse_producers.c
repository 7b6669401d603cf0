#include "passes/mapcode.h"
#include "passes/passes.h"

#include <stdlib.h>

enum {
    /* Producers taken into one map. It also bounds the recursion. */
    INLINE_BUDGET = 48,
    /* Of those, how many may bring in a second stored operand where memory is short. */
    SPARING_FORKS = 2,
    /* No part of the budget is set aside for an operand that has this many. */
    LONG_BRANCH = 12,
    /* A value of more instructions than this is stored, not computed twice. */
    DUPLICATION_COST = 4,
    /* Smaller tensors stay in the cache, where reading costs no more than computing. */
    DUPLICATION_COUNT = 1 << 13,
    /* A tensor past the caches that comes from broadcasts alone, such as a table of distances, may cost this much. */
    GENERATED_COST = 40,
    GENERATED_COUNT = 1 << 20,
    EXPENSIVE_COST = 4,
};

typedef struct BufferUse {
    const Step *producer; /* the map that alone writes all of it, in order; else NULL */
    int epoch;            /* how many steps that are no maps come before it */
    int writers;
    int readers;
    bool is_stored; /* whatever the maps that read it do */
    bool is_cheap;  /* every reader may compute it again */
    int cost;       /* instructions, and */
    int streams;    /* full-sized operands, to do that */
    int branch;     /* producers that are only there for it, itself among them, up to LONG_BRANCH */
    int inlined_in; /* the last map to take it in, from 1, with the view that it read and the value that it got */
    int value;
    const View *read;
} BufferUse;

typedef struct Inliner {
    Arena *arena;
    BufferUse *uses;
    MapCode code;
    int budget;
    int forks; /* likewise */
    int epoch; /* of the map in hand, and */
    int number;
} Inliner;

static bool repeats_earlier_input(const Step *step, int input) {
    for (int i = 0; i < input; i++) {
        if (view_equal(step->inputs[i], step->inputs[input])) {
            return true;
        }
    }
    return false;
}

static void count_uses(const Lowering *l, BufferUse *uses) {
    for (int at = 0, epoch = 0; at < l->steps.count; at++) {
        const Step *step = l->steps.items[at];
        epoch += step->kind != STEP_MAP;
        for (int i = 0; i < step->input_count; i++) {
            BufferUse *use = &uses[step->inputs[i].buffer->id];
            use->readers += !repeats_earlier_input(step, i);
            use->is_stored |= step->kind != STEP_MAP;
        }
        for (int i = 0; i < step->output_count; i++) {
            const View output = step->outputs[i];
            BufferUse *use = &uses[output.buffer->id];
            const bool is_whole_map = step->kind == STEP_MAP && !step->map.results->reduction && view_is_whole(output);
            use->producer = ++use->writers == 1 && is_whole_map ? step : NULL;
            use->is_stored |= output.buffer->kind == BUFFER_OUTPUT;
            use->epoch = epoch;
        }
    }
}

/* Reading a value's operands again must not cost more memory traffic than reading the value. */
static void judge_cost(BufferUse *uses, BufferUse *use) {
    const Step *step = use->producer;
    const Scalar scalar = step->map.code[step->map.length - 1].scalar;
    const int64_t count = step->outputs->buffer->count;
    bool is_cheap = count >= DUPLICATION_COUNT && !use->is_stored;
    use->cost = scalar_is_cheap(scalar) ? scalar != SCALAR_LOAD : EXPENSIVE_COST;
    for (int i = 0; i < step->input_count; i++) {
        const BufferUse *input = &uses[step->inputs[i].buffer->id];
        if (repeats_earlier_input(step, i) || 2 * view_footprint(step->inputs[i]) <= count) {
            continue;
        }
        use->cost += input->is_cheap ? input->cost : 0;
        use->streams += input->is_cheap ? input->streams : 1;
        /* An operand that only this value needs would have to be stored in its place. */
        is_cheap &= input->is_cheap || !input->producer || input->is_stored || input->readers > 1;
    }
    const bool is_generated = use->streams == 0 && count >= GENERATED_COUNT && use->cost <= GENERATED_COST;
    use->is_cheap =
        is_cheap && (is_generated || (scalar_is_cheap(scalar) && use->cost <= DUPLICATION_COST && use->streams <= 1));
}

static void measure_branch(const BufferUse *uses, BufferUse *use) {
    use->branch = 1;
    for (int i = 0; i < use->producer->input_count; i++) {
        const BufferUse *input = &uses[use->producer->inputs[i].buffer->id];
        use->branch += input->readers == 1 && !repeats_earlier_input(use->producer, i) ? input->branch : 0;
    }
    use->branch = (int)min_i64(use->branch, LONG_BRANCH);
}

/* `read` views a producer's output. Gives the view of the producer's `operand` that lines up with it, if strides can
 * express that: no axis of `read` may run across a break in the operand. */
static bool compose(Arena *arena, View read, View operand, View *result) {
    if (shape_equal(read.shape, operand.shape) && view_is_whole(read)) {
        *result = operand;
        return true;
    }
    int64_t sizes[MAX_RANK];
    int64_t steps[MAX_RANK];
    int64_t strides[MAX_RANK] = {0};
    int64_t weight = 1; /* elements of the producer's output in one step of this run */
    for (int run = view_coalesce(operand, sizes, steps) - 1; run >= 0; weight *= sizes[run--]) {
        const int64_t start = read.offset / weight % sizes[run];
        int64_t reach[2] = {start, start};
        for (int axis = 0; axis < read.shape->rank; axis++) {
            const int64_t stride = read.strides[axis];
            if (llabs(stride) < weight || llabs(stride) >= weight * sizes[run]) {
                continue;
            }
            reach[stride > 0] += stride / weight * (read.shape->dims[axis] - 1);
            if (stride % weight != 0 || reach[0] < 0 || reach[1] >= sizes[run]) {
                return false;
            }
            strides[axis] = stride / weight * steps[run];
        }
        operand.offset += start * steps[run];
    }
    *result = view_strided(arena, (View){operand.buffer, operand.offset, read.shape, NULL}, read.shape, strides);
    return true;
}

/* Putting a map off past other work keeps its operands alive. Two that only it reads cost more than its result: a
 * running sum of products would hold every one of them. */
static bool is_costly_to_delay(const Inliner *in, const BufferUse *use) {
    int held = 0;
    for (int i = 0; i < use->producer->input_count && use->epoch != in->epoch; i++) {
        const View operand = use->producer->inputs[i];
        held += operand.buffer->kind == BUFFER_SCRATCH && in->uses[operand.buffer->id].readers == 1 &&
                view_footprint(operand) >= DUPLICATION_COUNT && view_footprint(operand) == view_count(operand);
    }
    return held > 1;
}

/* A map holds all its operands at once, so each producer with several adds to the peak of memory. */
static bool is_fork(const Step *producer) {
    int stored = 0;
    for (int i = 0; i < producer->input_count; i++) {
        const View operand = producer->inputs[i];
        stored += operand.buffer->kind == BUFFER_SCRATCH && view_footprint(operand) == view_count(operand) &&
                  !repeats_earlier_input(producer, i);
    }
    return stored > 1;
}

/* A long chain in one operand must not use up the budget, and leave each short branch beside it a step of its own. */
static int reserve_after(const Inliner *in, const Step *step, int input) {
    int reserved = 0;
    for (int i = input + 1; i < step->input_count; i++) {
        const BufferUse *use = &in->uses[step->inputs[i].buffer->id];
        reserved += use->readers == 1 && use->branch < LONG_BRANCH && !repeats_earlier_input(step, i) ? use->branch : 0;
    }
    return reserved;
}

static int value_of(Inliner *in, View read);

/* Lowered maps are their loads, then at most one instruction. */
static int inline_step(Inliner *in, const Step *step, const View *inputs) {
    int values[MAX_OPERANDS] = {0};
    for (int i = 0; i < step->input_count; i++) {
        const int reserved = reserve_after(in, step, i);
        in->budget -= reserved;
        values[i] = i > 0 && view_equal(inputs[i], inputs[i - 1]) ? values[i - 1] : value_of(in, inputs[i]);
        in->budget += reserved;
    }
    const Instruction last = step->map.code[step->map.length - 1];
    return last.scalar == SCALAR_LOAD ? values[0] : mapcode_compute(&in->code, last, values);
}

static int value_of(Inliner *in, View read) {
    BufferUse *use = &in->uses[read.buffer->id];
    const Step *producer = use->producer;
    if (use->inlined_in == in->number && view_equal(*use->read, read)) {
        return use->value;
    }
    bool can_inline = producer && in->budget > 0 && !use->is_stored && (use->readers == 1 || use->is_cheap) &&
                      view_footprint(read) == view_count(read) && !is_costly_to_delay(in, use) &&
                      (in->forks > 0 || !is_fork(producer));
    View inputs[MAX_OPERANDS];
    for (int i = 0; can_inline && i < producer->input_count; i++) {
        can_inline = compose(in->arena, read, producer->inputs[i], &inputs[i]);
    }
    if (!can_inline) {
        use->is_stored = true;
        return mapcode_load(&in->code, read);
    }
    in->budget--;
    in->forks -= is_fork(producer);
    const int value = inline_step(in, producer, inputs);
    if (use->readers > 1) {
        use->inlined_in = in->number;
        use->value = value;
        use->read = CLONE(in->code.arena, View, &read);
    }
    return value;
}

void fuse_producers(Lowering *l, Fusion fusion) {
    Arena *scratch = arena_child(l->arena);
    Inliner in = {l->arena, NEW_ARRAY(scratch, BufferUse, l->buffers.count), {.arena = scratch}, 0};
    count_uses(l, in.uses);
    for (int at = 0; at < l->steps.count; at++) {
        const Step *step = l->steps.items[at];
        if (step->kind == STEP_MAP && in.uses[step->outputs->buffer->id].producer) {
            judge_cost(in.uses, &in.uses[step->outputs->buffer->id]);
            measure_branch(in.uses, &in.uses[step->outputs->buffer->id]);
        }
    }
    /* Readers first, so that each producer's fate is settled by its turn. */
    for (int at = l->steps.count - 1; at >= 0; at--) {
        Step *step = l->steps.items[at];
        const BufferUse *use = step->kind == STEP_MAP ? &in.uses[step->outputs->buffer->id] : NULL;
        if (use && (use->is_stored || !use->producer)) {
            in.budget = INLINE_BUDGET;
            in.forks = fusion == FUSE_SPARINGLY ? SPARING_FORKS : INLINE_BUDGET;
            in.epoch = use->epoch;
            in.number++;
            mapcode_store(&in.code, *step->outputs, inline_step(&in, step, step->inputs), step->map.results->reduction);
            mapcode_finish(&in.code, l->arena, step);
        }
    }
    arena_free(scratch);
    prune_steps(l);
}
