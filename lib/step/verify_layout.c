/* Checks a memory layout by replaying the steps with the set of live buffers. It shares no code with buffer assignment,
 * so that one mistake cannot hide in both. */
#include "base/system.h"
#include "step/names.h"
#include "step/verify_parts.h"

#include <inttypes.h>

typedef struct LayoutChecker {
    Verifier *v;
    const MemoryLayout *layout;
    int *last_use;       /* For each buffer id, this is the last step that needs the buffer. */
    bool *is_live;       /* This is indexed by buffer id. */
    const Buffer **live; /* The live buffers are sorted by offset, so only neighbours can overlap. */
    int live_count;
} LayoutChecker;

static int64_t start_of(const LayoutChecker *c, const Buffer *buffer) {
    return c->layout->offsets[buffer->id];
}

static int64_t end_of(const LayoutChecker *c, const Buffer *buffer) {
    return start_of(c, buffer) + buffer_bytes(buffer);
}

/* Returns the position of the first live buffer that ends after `offset`. */
static int first_ending_after(const LayoutChecker *c, int64_t offset) {
    int low = 0;
    for (int high = c->live_count; low < high;) {
        const int middle = low + (high - low) / 2;
        if (end_of(c, c->live[middle]) > offset) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

static void release(LayoutChecker *c, const Buffer *buffer) {
    const int at = first_ending_after(c, start_of(c, buffer));
    memmove(c->live + at, c->live + at + 1, (--c->live_count - at) * sizeof(Buffer *));
    c->is_live[buffer->id] = false;
}

static bool loads_from(const Step *map, int value, const Buffer *buffer) {
    const Instruction *in = &map->map.code[value];
    return in->scalar == SCALAR_LOAD && map->inputs[in->operands[0]].buffer == buffer;
}

/* An output may replace an input element by element. A load only points at its input, so no instruction after the one
 * that computes the output may load from that input, or use a value that was loaded from it. */
static bool may_write_in_place(const LayoutChecker *c, const Step *step, int output, const Buffer *input) {
    const View y = step->outputs[output];
    bool may = step->kind == STEP_MAP && !step->map.results[output].reduction && view_is_whole(y) &&
               start_of(c, input) == start_of(c, y.buffer) && end_of(c, input) == end_of(c, y.buffer);
    bool is_input = false;
    for (int i = 0; may && i < step->input_count; i++) {
        is_input |= step->inputs[i].buffer == input;
        may = step->inputs[i].buffer != input || view_is_whole(step->inputs[i]);
    }
    if (!may || !is_input) {
        return false;
    }
    for (int at = step->map.results[output].value + 1; may && at < step->map.length; at++) {
        may = !loads_from(step, at, input);
        for (int i = 0; i < scalar_arity(step->map.code[at].scalar); i++) {
            may &= !loads_from(step, step->map.code[at].operands[i], input);
        }
    }
    return may;
}

static void verify_bounds(const LayoutChecker *c, const Buffer *buffer) {
    const int64_t block = c->layout->block_bytes;
    const int64_t start = start_of(c, buffer);
    const int64_t limit = start < block || buffer->kind == BUFFER_OUTPUT ? block : block + c->layout->arena_bytes;
    VERIFY(c->v, start >= 0 && start <= limit - buffer_bytes(buffer),
           "b%d at offset %" PRId64 " does not fit in its allocation", buffer->id, start);
    VERIFY(c->v, start % CACHE_LINE == 0, "b%d at offset %" PRId64 " is not aligned to a cache line", buffer->id,
           start);
}

static void claim(LayoutChecker *c, const Step *step, int step_number, int output) {
    const Buffer *buffer = step->outputs[output].buffer;
    verify_bounds(c, buffer);
    const int at = first_ending_after(c, start_of(c, buffer));
    if (at < c->live_count && start_of(c, c->live[at]) < end_of(c, buffer)) {
        const Buffer *other = c->live[at];
        VERIFY(c->v, c->last_use[other->id] == step_number && may_write_in_place(c, step, output, other),
               "b%d overlaps b%d, which is still live", buffer->id, other->id);
        release(c, other);
    }
    memmove(c->live + at + 1, c->live + at, (c->live_count++ - at) * sizeof(Buffer *));
    c->live[at] = buffer;
    c->is_live[buffer->id] = true;
}

static void replay_step(LayoutChecker *c, const Step *step, int at) {
    for (int i = 0; i < step->output_count; i++) {
        const Buffer *buffer = step->outputs[i].buffer;
        if (!c->is_live[buffer->id] && (buffer->kind == BUFFER_SCRATCH || c->layout->block_bytes > 0)) {
            claim(c, step, at, i);
        }
    }
    for (int i = 0; i < operand_count(step); i++) {
        const Buffer *buffer = step_operand(step, i).buffer;
        if (c->is_live[buffer->id] && c->last_use[buffer->id] == at) {
            release(c, buffer);
        }
    }
}

void verify_placement(Verifier *v, const Lowering *l, const MemoryLayout *layout) {
    if (layout->block_bytes + layout->arena_bytes >= MAX_LAYOUT_BYTES) {
        return;
    }
    const int count = l->buffers.count;
    LayoutChecker c = {v, layout, NEW_ARRAY(v->scratch, int, count), NEW_ARRAY(v->scratch, bool, count),
                       NEW_ARRAY(v->scratch, const Buffer *, count)};
    for (int at = 0; at < l->steps.count; at++) {
        for (int i = 0; i < operand_count(l->steps.items[at]); i++) {
            const Buffer *buffer = step_operand(l->steps.items[at], i).buffer;
            c.last_use[buffer->id] = buffer->kind == BUFFER_OUTPUT ? l->steps.count : at;
        }
    }
    for (int at = 0; at < l->steps.count; at++) {
        verifier_enter(v, "step", at, step_kind_name(l->steps.items[at]->kind));
        replay_step(&c, l->steps.items[at], at);
        verifier_leave(v);
    }
}
