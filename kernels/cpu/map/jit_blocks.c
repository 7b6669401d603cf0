#include "kernels/cpu/map/jit_blocks.h"

/* A JIT loop spills values to the stack, so the length of a block is limited. */
enum { LONGEST_BLOCK = 256 };

typedef struct BlockFinder {
    const Step *step;
    const int *last_uses;
    bool *is_result;
    bool *is_barred;
} BlockFinder;

static bool stays_in_registers(DType type) {
    return type == TYPE_BOOL || type == TYPE_BFLOAT16;
}

/* Returns the float type that an instruction works on, or TYPE_BOOL if it works on none. */
static DType float_type(const Map *map, int at) {
    const Instruction *in = &map->code[at];
    const DType type = stays_in_registers(in->type) ? map->code[in->operands[0]].type : in->type;
    return type == TYPE_FLOAT32 || type == TYPE_FLOAT64 ? type : TYPE_BOOL;
}

/* A load that is copied to an output ends the block. It must keep its place in the order, because that output may
 * overwrite what the block reads. */
static bool may_join(const BlockFinder *f, int at, DType type) {
    const Map *map = &f->step->map;
    return map->code[at].scalar == SCALAR_LOAD ? !f->is_result[at] : !f->is_barred[at] && can_compile(map, at, type);
}

static JitBlock block_from(const BlockFinder *f, int first) {
    const Map *map = &f->step->map;
    JitBlock block = {map, first, first, TYPE_BOOL};
    block.type = map->code[first].scalar == SCALAR_LOAD ? TYPE_BOOL : float_type(map, first);
    while (block.type != TYPE_BOOL && block.end < min_i64(map->length, first + LONGEST_BLOCK) &&
           may_join(f, block.end, block.type)) {
        block.end++;
    }
    return block;
}

/* Bars from the block each instruction that would pass a boolean or a bfloat16 through memory, and returns whether
 * there was any. */
static bool bar_stored_values(const BlockFinder *f, const JitBlock *block) {
    bool any = false;
    for (int at = block->first; at < block->end; at++) {
        const Instruction *in = &block->map->code[at];
        bool bars = jit_block_computes(block, at) && stays_in_registers(in->type) &&
                    (f->is_result[at] || f->last_uses[at] >= block->end);
        for (int i = 0; i < scalar_arity(in->scalar); i++) {
            bars |= stays_in_registers(block->map->code[in->operands[i]].type) &&
                    !jit_block_computes(block, in->operands[i]);
        }
        any |= f->is_barred[at] = bars;
    }
    return any;
}

JitBlock *find_jit_blocks(Arena *arena, const Step *step, const int *last_uses) {
    const int length = step->map.length;
    const BlockFinder f = {step, last_uses, NEW_ARRAY(arena, bool, length), NEW_ARRAY(arena, bool, length)};
    JitBlock *blocks = NEW_ARRAY(arena, JitBlock, length);
    for (int i = 0; i < step->output_count; i++) {
        f.is_result[step->map.results[i].value] = true;
    }
    for (int at = 0; at < length; at = (int)max_i64(blocks[at].end, at + 1)) {
        do {
            blocks[at] = block_from(&f, at);
        } while (bar_stored_values(&f, &blocks[at]));
    }
    return blocks;
}
