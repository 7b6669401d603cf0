#include "kernels/cpu/map/jit_blocks.h"

/* A JIT loop spills values to the stack, so the length of a block is limited. */
enum { LONGEST_STRETCH = 256 };

typedef struct Finder {
    const Step *step;
    const int *last_uses;
    bool *is_result;
    bool *is_barred;
} Finder;

/* Returns the float type that an instruction works on, or TYPE_BOOL if it works on none. */
static DType float_type(const Map *map, int at) {
    const Instruction *in = &map->code[at];
    const DType type = in->type == TYPE_BOOL ? map->code[in->operands[0]].type : in->type;
    return type == TYPE_FLOAT32 || type == TYPE_FLOAT64 ? type : TYPE_BOOL;
}

/* A load that is copied to an output ends the block. It must keep its place in the order, because that output may
 * overwrite what the block reads. */
static bool may_join(const Finder *f, int at, DType type) {
    const Map *map = &f->step->map;
    return map->code[at].scalar == SCALAR_LOAD ? !f->is_result[at] : !f->is_barred[at] && can_compile(map, at, type);
}

static JitBlock stretch_from(const Finder *f, int first) {
    const Map *map = &f->step->map;
    JitBlock s = {map, first, first, TYPE_BOOL};
    s.type = map->code[first].scalar == SCALAR_LOAD ? TYPE_BOOL : float_type(map, first);
    while (s.type != TYPE_BOOL && s.end < min_i64(map->length, first + LONGEST_STRETCH) && may_join(f, s.end, s.type)) {
        s.end++;
    }
    return s;
}

/* Bars from the block each instruction whose booleans would pass through memory, and returns whether there was any. */
static bool bar_stored_booleans(const Finder *f, const JitBlock *s) {
    bool any = false;
    for (int at = s->first; at < s->end; at++) {
        const Instruction *in = &s->map->code[at];
        bool bars =
            jit_block_computes(s, at) && in->type == TYPE_BOOL && (f->is_result[at] || f->last_uses[at] >= s->end);
        for (int i = 0; i < scalar_arity(in->scalar); i++) {
            bars |= s->map->code[in->operands[i]].type == TYPE_BOOL && !jit_block_computes(s, in->operands[i]);
        }
        any |= f->is_barred[at] = bars;
    }
    return any;
}

JitBlock *find_jit_blocks(Arena *arena, const Step *step, const int *last_uses) {
    const int length = step->map.length;
    const Finder f = {step, last_uses, NEW_ARRAY(arena, bool, length), NEW_ARRAY(arena, bool, length)};
    JitBlock *stretches = NEW_ARRAY(arena, JitBlock, length);
    for (int i = 0; i < step->output_count; i++) {
        f.is_result[step->map.results[i].value] = true;
    }
    for (int at = 0; at < length; at = (int)max_i64(stretches[at].end, at + 1)) {
        do {
            stretches[at] = stretch_from(&f, at);
        } while (bar_stored_booleans(&f, &stretches[at]));
    }
    return stretches;
}
