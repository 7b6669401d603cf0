/* Buffers take the best-fitting hole when first written, and give it back after their last read. */
#include "passes/passes.h"

#include "base/system.h"

#include <string.h>

/* Past this many holes the smallest is given up, which keeps the pass linear. */
enum { MOST_HOLES = 512, UNPLACED = -1 };

typedef struct Hole {
    int64_t start;
    int64_t end;
} Hole;

typedef struct Placer {
    Hole holes[MOST_HOLES + 1];
    int hole_count;
    int64_t block_bytes;
    int64_t *ceilings; /* by step: where the results that have been written by then begin */
    int64_t top;
    int64_t *offsets;
    int *last_step; /* for each buffer; UNPLACED once its room is given back or handed on */
} Placer;

static int64_t room_for(const Buffer *buffer) {
    return round_up(buffer_bytes(buffer), CACHE_LINE);
}

static int64_t hole_size(const Placer *p, int hole) {
    return p->holes[hole].end - p->holes[hole].start;
}

static bool is_lent(const Placer *p, int64_t offset) {
    return offset < p->block_bytes;
}

/* Whether no result claims that room while the buffer needs it. */
static bool may_lie_at(const Placer *p, const Buffer *buffer, int64_t offset) {
    return !is_lent(p, offset) || offset + room_for(buffer) <= p->ceilings[p->last_step[buffer->id]];
}

/* Lent room costs nothing, so it goes first. */
static bool is_better(const Placer *p, int hole, int other) {
    const bool is_free = is_lent(p, p->holes[hole].start);
    return is_free == is_lent(p, p->holes[other].start) ? hole_size(p, hole) < hole_size(p, other) : is_free;
}

static int64_t take_room(Placer *p, const Buffer *buffer) {
    const int64_t size = room_for(buffer);
    int best = -1;
    int at_top = -1;
    for (int i = 0; i < p->hole_count; i++) {
        const bool fits = hole_size(p, i) >= size && may_lie_at(p, buffer, p->holes[i].start);
        best = fits && (best < 0 || is_better(p, i, best)) ? i : best;
        at_top = p->holes[i].end == p->top && !is_lent(p, p->holes[i].start) ? i : at_top;
    }
    best = best < 0 ? at_top : best;
    const int64_t start = best < 0 ? p->top : p->holes[best].start;
    p->top = min_i64(max_i64(p->top, start + size), 32 * MAX_ELEMENTS); /* far past any memory limit, yet no overflow */
    if (best >= 0) {
        p->holes[best].start += size;
        if (hole_size(p, best) <= 0) {
            p->holes[best] = p->holes[--p->hole_count];
        }
    }
    return start;
}

static void give_room(Placer *p, Hole hole) {
    int smallest = 0;
    for (int i = p->hole_count - 1; i >= 0; i--) {
        const bool touches = p->holes[i].end == hole.start || p->holes[i].start == hole.end;
        if (touches && is_lent(p, p->holes[i].start) == is_lent(p, hole.start)) {
            hole = (Hole){min_i64(hole.start, p->holes[i].start), max_i64(hole.end, p->holes[i].end)};
            p->holes[i] = p->holes[--p->hole_count];
        }
    }
    p->holes[p->hole_count++] = hole;
    if (p->hole_count > MOST_HOLES) {
        for (int i = 1; i < p->hole_count; i++) {
            smallest = hole_size(p, i) < hole_size(p, smallest) ? i : smallest;
        }
        p->holes[smallest] = p->holes[--p->hole_count];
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

/* An input at its last use whose room an output can take over; NULL if there is none. */
static const Buffer *spent_input(const Placer *p, const Step *step, int at, int output) {
    if (step->kind != STEP_MAP || step->map.results[output].reduction || !view_is_whole(step->outputs[output])) {
        return NULL;
    }
    for (int i = 0; i < step->input_count; i++) {
        const Buffer *input = step->inputs[i].buffer;
        if (input->kind == BUFFER_SCRATCH && p->last_step[input->id] == at && view_is_whole(step->inputs[i]) &&
            buffer_bytes(input) == buffer_bytes(step->outputs[output].buffer) &&
            may_lie_at(p, step->outputs[output].buffer, p->offsets[input->id]) &&
            !is_read_after(step, i, step->map.results[output].value)) {
            return input;
        }
    }
    return NULL;
}

static void place_step(Placer *p, const Step *step, int at) {
    for (int i = 0; i < step->output_count; i++) {
        const Buffer *output = step->outputs[i].buffer;
        if (output->kind == BUFFER_SCRATCH && p->offsets[output->id] == UNPLACED) {
            const Buffer *spent = spent_input(p, step, at, i);
            p->offsets[output->id] = spent ? p->offsets[spent->id] : take_room(p, output);
            if (spent) {
                p->last_step[spent->id] = UNPLACED;
            }
        }
    }
    for (int i = 0; i < operand_count(step); i++) {
        const Buffer *buffer = step_operand(step, i).buffer;
        if (buffer->kind == BUFFER_SCRATCH && p->offsets[buffer->id] != UNPLACED && p->last_step[buffer->id] == at) {
            p->last_step[buffer->id] = UNPLACED;
            give_room(p, (Hole){p->offsets[buffer->id], p->offsets[buffer->id] + room_for(buffer)});
        }
    }
}

/* Results fill the block from its end, in the order in which they are written, and buffers pile up from its start. So
 * the two meet as late as they can: a gradient frees its values in the reverse of their order. */
static void place_results(Placer *p, const Lowering *l) {
    for (int id = 0; id < l->buffers.count; id++) {
        p->block_bytes += l->buffers.items[id]->kind == BUFFER_OUTPUT ? room_for(l->buffers.items[id]) : 0;
    }
    int64_t ceiling = p->top = p->block_bytes;
    for (int at = 0; at < l->steps.count; at++) {
        const Step *step = l->steps.items[at];
        for (int i = 0; i < step->output_count; i++) {
            const Buffer *output = step->outputs[i].buffer;
            if (output->kind == BUFFER_OUTPUT && p->offsets[output->id] == UNPLACED) {
                p->offsets[output->id] = ceiling -= room_for(output);
            }
        }
        p->ceilings[at] = ceiling;
    }
    give_room(p, (Hole){0, p->block_bytes});
}

Layout assign_buffers(const Lowering *l, Lending lending) {
    Arena *scratch = arena_child(l->arena);
    Placer *p = NEW(scratch, Placer);
    p->offsets = NEW_ARRAY(l->arena, int64_t, l->buffers.count);
    p->last_step = NEW_ARRAY(scratch, int, l->buffers.count);
    for (int id = 0; id < l->buffers.count; id++) {
        p->offsets[id] = UNPLACED;
    }
    for (int at = 0; at < l->steps.count; at++) {
        for (int i = 0; i < operand_count(l->steps.items[at]); i++) {
            p->last_step[step_operand(l->steps.items[at], i).buffer->id] = at;
        }
    }
    if (lending == RESULTS_LEND) {
        p->ceilings = NEW_ARRAY(scratch, int64_t, l->steps.count);
        place_results(p, l);
    }
    for (int at = 0; at < l->steps.count; at++) {
        place_step(p, l->steps.items[at], at);
    }
    for (int id = 0; id < l->buffers.count; id++) {
        p->offsets[id] = max_i64(p->offsets[id], 0); /* of one that no step writes */
    }
    const Layout layout = {p->offsets, p->block_bytes, p->top - p->block_bytes};
    arena_free(scratch);
    return layout;
}
