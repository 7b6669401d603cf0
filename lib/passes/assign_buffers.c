/* Buffer assignment gives each scratch buffer an offset in one arena, and reuses memory between buffers that are not
 * live together. A buffer takes the best-fitting hole when it is first written, and frees it after its last read. */
#include "passes/passes.h"

#include "base/system.h"

#include <string.h>

/* When there are more holes than this, the smallest is forgotten, which keeps the pass linear. */
enum { MOST_HOLES = 512, UNPLACED = -1 };

typedef struct Hole {
    int64_t start;
    int64_t end;
} Hole;

typedef struct Assigner {
    Hole holes[MOST_HOLES + 1]; /* These are in the order of their offsets. */
    int hole_count;
    int64_t block_bytes;
    int64_t *ceilings; /* For each step, the results written up to it occupy the block from this offset on. */
    int64_t top;
    int64_t *offsets;
    int *last_step; /* For each buffer, this is its last use, or UNPLACED once its memory is freed or taken over. */
} Assigner;

static int64_t room_for(const Buffer *buffer) {
    return round_up(buffer_bytes(buffer), CACHE_LINE);
}

static int64_t hole_size(const Assigner *a, int hole) {
    return a->holes[hole].end - a->holes[hole].start;
}

static bool is_in_block(const Assigner *a, int64_t offset) {
    return offset < a->block_bytes;
}

/* Whether a buffer can lie at this offset without a result being written there while it is live. */
static bool may_lie_at(const Assigner *a, const Buffer *buffer, int64_t offset) {
    return !is_in_block(a, offset) || offset + room_for(buffer) <= a->ceilings[a->last_step[buffer->id]];
}

/* A hole in the block of results is preferred, since that memory is allocated anyway. Otherwise the smaller hole
 * wins. */
static bool is_better(const Assigner *a, int hole, int other) {
    const bool is_free = is_in_block(a, a->holes[hole].start);
    return is_free == is_in_block(a, a->holes[other].start) ? hole_size(a, hole) < hole_size(a, other) : is_free;
}

static void remove_hole(Assigner *a, int hole) {
    memmove(&a->holes[hole], &a->holes[hole + 1], (--a->hole_count - hole) * sizeof(Hole));
}

static int64_t take_room(Assigner *a, const Buffer *buffer) {
    const int64_t size = room_for(buffer);
    int best = -1;
    int at_top = -1;
    for (int i = 0; i < a->hole_count; i++) {
        const bool fits = hole_size(a, i) >= size && may_lie_at(a, buffer, a->holes[i].start);
        best = fits && (best < 0 || is_better(a, i, best)) ? i : best;
        at_top = a->holes[i].end == a->top && !is_in_block(a, a->holes[i].start) ? i : at_top;
    }
    best = best < 0 ? at_top : best;
    const int64_t start = best < 0 ? a->top : a->holes[best].start;
    a->top = min_i64(max_i64(a->top, start + size), MAX_LAYOUT_BYTES);
    if (best >= 0) {
        a->holes[best].start += size;
        if (hole_size(a, best) <= 0) {
            remove_hole(a, best);
        }
    }
    return start;
}

/* Returns how many holes begin before an offset. */
static int holes_before(const Assigner *a, int64_t offset) {
    int low = 0;
    for (int high = a->hole_count; low < high;) {
        const int middle = (low + high) / 2;
        if (a->holes[middle].start < offset) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static bool can_join(const Assigner *a, Hole first, Hole second) {
    return first.end == second.start && is_in_block(a, first.start) == is_in_block(a, second.start);
}

/* The search begins at the latest hole, and ends at one of the least possible size. */
static void forget_smallest(Assigner *a, int latest) {
    int smallest = latest;
    for (int i = 0; i < a->hole_count && hole_size(a, smallest) > CACHE_LINE; i++) {
        smallest = hole_size(a, i) < hole_size(a, smallest) ? i : smallest;
    }
    remove_hole(a, smallest);
}

static void give_room(Assigner *a, Hole hole) {
    const int at = holes_before(a, hole.start);
    if (at < a->hole_count && can_join(a, hole, a->holes[at])) {
        hole.end = a->holes[at].end;
        remove_hole(a, at);
    }
    if (at > 0 && can_join(a, a->holes[at - 1], hole)) {
        a->holes[at - 1].end = hole.end;
        return;
    }
    memmove(&a->holes[at + 1], &a->holes[at], (a->hole_count++ - at) * sizeof(Hole));
    a->holes[at] = hole;
    if (a->hole_count > MOST_HOLES) {
        forget_smallest(a, at);
    }
}

/* Whether a map still needs anything from an input's buffer once it has computed `value`. */
static bool is_read_after(const Step *step, int input, int value) {
    const Instruction *code = step->map.code;
    for (int i = 0; i < step->input_count; i++) {
        if (i != input && step->inputs[i].buffer == step->inputs[input].buffer) {
            return true;
        }
    }
    for (int at = value + 1; at < step->map.length; at++) {
        for (int i = 0; i < max_i64(scalar_arity(code[at].scalar), 1); i++) {
            const Instruction *source = code[at].scalar == SCALAR_LOAD ? &code[at] : &code[code[at].operands[i]];
            if (source->scalar == SCALAR_LOAD && source->operands[0] == input) {
                return true;
            }
        }
    }
    return false;
}

/* Returns an input at its last use that an output can overwrite in place, or NULL if there is none. */
static const Buffer *spent_input(const Assigner *a, const Step *step, int at, int output) {
    if (step->kind != STEP_MAP || step->map.results[output].reduction || !view_is_whole(step->outputs[output])) {
        return NULL;
    }
    for (int i = 0; i < step->input_count; i++) {
        const Buffer *input = step->inputs[i].buffer;
        if (input->kind == BUFFER_SCRATCH && a->last_step[input->id] == at && view_is_whole(step->inputs[i]) &&
            buffer_bytes(input) == buffer_bytes(step->outputs[output].buffer) &&
            may_lie_at(a, step->outputs[output].buffer, a->offsets[input->id]) &&
            !is_read_after(step, i, step->map.results[output].value)) {
            return input;
        }
    }
    return NULL;
}

static void place_step(Assigner *a, const Step *step, int at) {
    for (int i = 0; i < step->output_count; i++) {
        const Buffer *output = step->outputs[i].buffer;
        if (output->kind == BUFFER_SCRATCH && a->offsets[output->id] == UNPLACED) {
            const Buffer *spent = spent_input(a, step, at, i);
            a->offsets[output->id] = spent ? a->offsets[spent->id] : take_room(a, output);
            if (spent) {
                a->last_step[spent->id] = UNPLACED;
            }
        }
    }
    for (int i = 0; i < operand_count(step); i++) {
        const Buffer *buffer = step_operand(step, i).buffer;
        if (buffer->kind == BUFFER_SCRATCH && a->offsets[buffer->id] != UNPLACED && a->last_step[buffer->id] == at) {
            a->last_step[buffer->id] = UNPLACED;
            give_room(a, (Hole){a->offsets[buffer->id], a->offsets[buffer->id] + room_for(buffer)});
        }
    }
}

/* Results fill the block from its end, in the order in which they are written, while scratch buffers fill it from its
 * start. The two then meet as late as possible, because a backward pass frees its residuals in reverse order. */
static void place_results(Assigner *a, const Lowering *l) {
    for (int id = 0; id < l->buffers.count; id++) {
        a->block_bytes += l->buffers.items[id]->kind == BUFFER_OUTPUT ? room_for(l->buffers.items[id]) : 0;
    }
    int64_t ceiling = a->top = a->block_bytes;
    for (int at = 0; at < l->steps.count; at++) {
        const Step *step = l->steps.items[at];
        for (int i = 0; i < step->output_count; i++) {
            const Buffer *output = step->outputs[i].buffer;
            if (output->kind == BUFFER_OUTPUT && a->offsets[output->id] == UNPLACED) {
                a->offsets[output->id] = ceiling -= room_for(output);
            }
        }
        a->ceilings[at] = ceiling;
    }
    give_room(a, (Hole){0, a->block_bytes});
}

MemoryLayout assign_buffers(const Lowering *l, ResultPlacement placement) {
    Arena *scratch = arena_child(l->arena);
    Assigner *a = NEW(scratch, Assigner);
    a->offsets = NEW_ARRAY(l->arena, int64_t, l->buffers.count);
    a->last_step = NEW_ARRAY(scratch, int, l->buffers.count);
    for (int id = 0; id < l->buffers.count; id++) {
        a->offsets[id] = UNPLACED;
    }
    for (int at = 0; at < l->steps.count; at++) {
        for (int i = 0; i < operand_count(l->steps.items[at]); i++) {
            a->last_step[step_operand(l->steps.items[at], i).buffer->id] = at;
        }
    }
    if (placement == RESULTS_SHARE_BLOCK) {
        a->ceilings = NEW_ARRAY(scratch, int64_t, l->steps.count);
        place_results(a, l);
    }
    for (int at = 0; at < l->steps.count; at++) {
        place_step(a, l->steps.items[at], at);
    }
    for (int id = 0; id < l->buffers.count; id++) {
        a->offsets[id] = max_i64(a->offsets[id], 0); /* A buffer that no step writes still needs a valid offset. */
    }
    const MemoryLayout layout = {a->offsets, a->block_bytes, a->top - a->block_bytes};
    arena_free(scratch);
    return layout;
}
