/* Buffers take the best-fitting hole when first written, and give it back after their last read. */
#include "plan/passes.h"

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

static int64_t take_room(Placer *p, int64_t size) {
    int best = -1;
    int at_top = -1;
    for (int i = 0; i < p->hole_count; i++) {
        best = hole_size(p, i) >= size && (best < 0 || hole_size(p, i) < hole_size(p, best)) ? i : best;
        at_top = p->holes[i].end == p->top ? i : at_top;
    }
    best = best < 0 ? at_top : best;
    const int64_t start = best < 0 ? p->top : p->holes[best].start;
    p->top = least(most(p->top, start + size), 32 * MAX_ELEMENTS); /* far past any memory limit, yet no overflow */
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
        if (p->holes[i].end == hole.start || p->holes[i].start == hole.end) {
            hole = (Hole){least(hole.start, p->holes[i].start), most(hole.end, p->holes[i].end)};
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
        for (int i = 0; i < most(scalar_arity(code[at].scalar), 1); i++) {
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
            p->offsets[output->id] = spent ? p->offsets[spent->id] : take_room(p, room_for(output));
            if (spent) {
                p->last_step[spent->id] = UNPLACED;
            }
        }
    }
    for (int i = 0; i < step->input_count; i++) {
        const Buffer *input = step->inputs[i].buffer;
        if (p->offsets[input->id] != UNPLACED && p->last_step[input->id] == at) {
            p->last_step[input->id] = UNPLACED;
            give_room(p, (Hole){p->offsets[input->id], p->offsets[input->id] + room_for(input)});
        }
    }
}

int64_t place_buffers(const Lowering *l, int64_t *offsets) {
    Arena *scratch = arena_child(l->arena);
    Placer *p = NEW(scratch, Placer);
    p->offsets = offsets;
    p->last_step = NEW_ARRAY(scratch, int, l->buffers.count);
    for (int id = 0; id < l->buffers.count; id++) {
        offsets[id] = UNPLACED;
    }
    for (int at = 0; at < l->steps.count; at++) {
        for (int i = 0; i < l->steps.items[at]->input_count; i++) {
            p->last_step[l->steps.items[at]->inputs[i].buffer->id] = at;
        }
    }
    for (int at = 0; at < l->steps.count; at++) {
        place_step(p, l->steps.items[at], at);
    }
    const int64_t size = p->top;
    arena_free(scratch);
    return size;
}
