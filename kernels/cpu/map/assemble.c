/* Plans a map for the tile interpreter in map.c. It turns the instructions into a list of actions, JIT-compiles those
 * that it can, and allocates registers, which here are scratch buffers of one tile each. */
#include "kernels/cpu/map/jit_blocks.h"
#include "kernels/cpu/map/map.h"

enum {
    /* A tile's registers and streamed operands should fit in this many bytes, to stay in the L1 cache. */
    TILE_BUDGET = 24 << 10,
    /* With registers of fewer bytes, the overhead of calling each loop costs more than spilling to the L2 cache
     * does. */
    SMALLEST_REGISTER = 4096,
    SMALLEST_TILE = 256,
    LARGEST_TILE = 2048,
    /* An instruction that is not cheap (see scalar_is_cheap) counts as this many cheap ones. */
    EXPENSIVE_INSTRUCTION = 6,
    /* Only an operand of this size is prefetched, since a smaller one is likely to be in a cache already. */
    STREAM_BYTES = 1 << 20,
    /* A map with fewer elements does not repay the time to JIT-compile it. */
    MIN_JIT_ELEMENTS = 1024,
    /* A JIT loop reads strided rows in place only if they are this long. A ragged row, which is not a whole number of
     * vectors, must be longer, because AVX2 finishes it one lane at a time. */
    SHORTEST_ROW = 32,
    SHORTEST_RAGGED_ROW = 256,
    NO_SLOT = -1,
};

typedef struct MapAssembler {
    Arena *arena;
    const Launch *launch;
    MapPlan *plan;
    int *last_uses;     /* for each value, the last instruction that reads it */
    int *slots;         /* for each value; NO_SLOT for a load that nothing has needed yet */
    bool *is_allocated; /* for each value, whether its slot is a register to free after its last use */
    bool *is_written;   /* for each output, whether a JIT loop writes it directly */
    int *spare;         /* the registers that are free again */
    int spare_count;
} MapAssembler;

static int *find_last_uses(Arena *arena, const Map *map) {
    int *last_uses = NEW_ARRAY(arena, int, map->length);
    for (int at = 0; at < map->length; at++) {
        last_uses[at] = at;
        for (int i = 0; i < scalar_arity(map->code[at].scalar); i++) {
            last_uses[map->code[at].operands[i]] = at;
        }
    }
    return last_uses;
}

/* Returns the elements in a tile, chosen so that the values that are live at any one time fit in TILE_BUDGET. */
static int64_t choose_tile_size(const Step *step, const int *last_uses) {
    const Map *map = &step->map;
    int64_t most_alive = 0;
    int64_t widest = 1;
    for (int at = 0; at < map->length && view_count(*step->outputs) > SMALLEST_TILE; at++) {
        int64_t alive = 0;
        for (int value = 0; value <= at; value++) {
            alive += last_uses[value] >= at ? type_size(map->code[value].type) : 0;
        }
        most_alive = max_i64(most_alive, alive);
        widest = max_i64(widest, type_size(map->code[at].type));
    }
    int64_t size = LARGEST_TILE;
    while (size * widest > SMALLEST_REGISTER && 2 * size * most_alive > TILE_BUDGET) {
        size /= 2;
    }
    return size;
}

static int new_register(const MapAssembler *as) {
    return as->plan->operand_count + as->plan->register_count++;
}

static int allocate_register(MapAssembler *as, int value) {
    as->is_allocated[value] = true;
    return as->spare_count ? as->spare[--as->spare_count] : new_register(as);
}

static void release_if_dead(MapAssembler *as, int value, int at) {
    if (as->last_uses[value] == at && as->is_allocated[value]) {
        as->spare[as->spare_count++] = as->slots[value];
        as->is_allocated[value] = false;
    }
}

/* Returns the slot of a value. A dense input is read in place, and any other is copied to a register at first use. */
static int slot_of(MapAssembler *as, int value) {
    const MapTiling *t = &as->plan->tiling;
    const int input = as->launch->step->map.code[value].operands[0];
    if (as->slots[value] != NO_SLOT) {
        return as->slots[value];
    }
    if (tiles_are_dense(t, input)) {
        return input;
    }
    const bool repeats = operand_strides(t, input)[t->rank - 2] == 0;
    as->slots[value] = repeats ? new_register(as) : allocate_register(as, value);
    PUSH(as->arena, &as->plan->actions,
         (MapAction){repeats ? ACTION_REFRESH : ACTION_GATHER, as->slots[value], {input}});
    return as->slots[value];
}

/* Chooses the slot that a value is computed into: a dense output that receives it, or else a register. */
static int slot_for(MapAssembler *as, int value) {
    const Step *step = as->launch->step;
    for (int i = 0; i < step->output_count; i++) {
        const MapResult result = step->map.results[i];
        if (result.value == value && !result.reduction && tiles_are_dense(&as->plan->tiling, step->input_count + i)) {
            return step->input_count + i;
        }
    }
    return allocate_register(as, value);
}

static void assemble_computation(MapAssembler *as, int value) {
    const Map *map = &as->launch->step->map;
    const Instruction *in = &map->code[value];
    MapAction action = {ACTION_COMPUTE, .loop = loop_for(cpu_of(as->launch), map, value)};
    for (int i = 0; i < scalar_arity(in->scalar); i++) {
        action.sources[i] = slot_of(as, in->operands[i]);
    }
    action.target = as->slots[value] = slot_for(as, value);
    PUSH(as->arena, &as->plan->actions, action);
}

/* Stores the value in the outputs that do not have it yet, and frees the registers of values that are now dead. */
static void finish_instruction(MapAssembler *as, int at) {
    const Step *step = as->launch->step;
    const Instruction *in = &step->map.code[at];
    for (int i = 0; i < step->output_count; i++) {
        const MapResult result = step->map.results[i];
        const int output = step->input_count + i;
        if (result.value == at && !as->is_written[i] && slot_of(as, at) != output) {
            PUSH(as->arena, &as->plan->actions,
                 (MapAction){result.reduction ? ACTION_REDUCE : ACTION_SCATTER, output, {slot_of(as, at)}});
        }
    }
    for (int i = 0; i < scalar_arity(in->scalar); i++) {
        release_if_dead(as, in->operands[i], at);
    }
    release_if_dead(as, at, at);
}

static const int64_t *tile_strides(const MapAssembler *as, int operand) {
    return operand_strides(&as->plan->tiling, operand) + as->plan->tiling.rank - 2;
}

/* Returns whether a JIT loop can treat an operand's whole tile as one row. */
static bool is_flat(const MapAssembler *as, int operand) {
    const MapTiling *t = &as->plan->tiling;
    const int64_t *strides = tile_strides(as, operand);
    return t->tile_rows == 1 || tiles_are_dense(t, operand) || (strides[0] == 0 && strides[1] == 0);
}

/* Returns whether a JIT loop can read or write an operand's tile in place. */
static bool is_usable_in_place(const MapAssembler *as, int operand, DType type) {
    const int64_t columns = as->plan->tiling.tile_columns;
    const int64_t stride = tile_strides(as, operand)[1];
    const bool is_ragged = cpu_of(as->launch)->isa < ISA_AVX512 && columns * type_size(type) % WIDTH_AVX != 0;
    const bool has_long_rows = columns >= (is_ragged ? SHORTEST_RAGGED_ROW : SHORTEST_ROW);
    return (stride == 1 || (stride == 0 && operand < as->launch->step->input_count)) &&
           (has_long_rows || is_flat(as, operand));
}

static void add_input_port(MapAssembler *as, JitBlock *block, int value) {
    const Instruction *in = &block->map->code[value];
    for (int i = 0; i < block->ports.count; i++) {
        if (block->ports.items[i].value == value) {
            return;
        }
    }
    const bool is_direct = in->scalar == SCALAR_LOAD && is_usable_in_place(as, in->operands[0], block->type);
    PUSH(as->arena, &block->ports,
         (JitPort){value, is_direct ? in->operands[0] : NO_SLOT,
                   is_direct && tile_strides(as, in->operands[0])[1] == 0});
}

/* A value is written directly to each output that allows it, and to a slot if another output or a later action needs
 * it. */
static void add_output_ports(MapAssembler *as, JitBlock *block, int value) {
    const Step *step = as->launch->step;
    bool wants_slot = as->last_uses[value] >= block->end;
    for (int i = 0; i < step->output_count; i++) {
        const int output = step->input_count + i;
        if (step->map.results[i].value != value) {
            continue;
        }
        if (step->map.results[i].reduction || tiles_are_dense(&as->plan->tiling, output) ||
            !is_usable_in_place(as, output, block->type)) {
            wants_slot = true;
        } else {
            PUSH(as->arena, &block->ports, (JitPort){value, output});
        }
    }
    if (wants_slot) {
        PUSH(as->arena, &block->ports, (JitPort){value, NO_SLOT});
    }
}

static PortBinding bind_port(MapAssembler *as, const JitBlock *block, JitPort port, JitLoop *compiled) {
    const int input_count = as->launch->step->input_count;
    int slot = port.operand;
    if (slot == NO_SLOT && jit_block_computes(block, port.value)) {
        slot = as->slots[port.value] = slot_for(as, port.value);
    } else if (slot == NO_SLOT) {
        slot = slot_of(as, port.value);
    } else if (slot >= input_count) {
        as->is_written[slot - input_count] = true;
    }
    if (slot >= as->plan->operand_count) {
        return (PortBinding){slot};
    }
    compiled->is_flat &= is_flat(as, slot);
    return (PortBinding){slot, tile_strides(as, slot)[0] * compiled->size};
}

/* Adds the action for a JIT block, or returns false if the block cannot be compiled. */
static bool assemble_jit_block(MapAssembler *as, Arena *arena, JitBlock *block) {
    for (int at = block->first; at < block->end; at++) {
        const Instruction *in = &block->map->code[at];
        for (int i = 0; i < scalar_arity(in->scalar); i++) {
            if (!jit_block_computes(block, in->operands[i])) {
                add_input_port(as, block, in->operands[i]);
            }
        }
        if (jit_block_computes(block, at)) {
            add_output_ports(as, block, at);
        }
    }
    JitLoop compiled = {compile_jit_block(as->arena, cpu_of(as->launch), block), type_size(block->type), true,
                        block->ports.count};
    if (!compiled.loop) {
        return false;
    }
    compiled.bindings = NEW_ARRAY(arena, PortBinding, block->ports.count);
    for (int i = 0; i < block->ports.count; i++) {
        compiled.bindings[i] = bind_port(as, block, block->ports.items[i], &compiled);
    }
    as->plan->most_bindings = (int)max_i64(as->plan->most_bindings, block->ports.count);
    PUSH(as->arena, &as->plan->actions, (MapAction){ACTION_COMPILED, .compiled = CLONE(arena, JitLoop, &compiled)});
    return true;
}

static void assemble(MapAssembler *as, Arena *arena) {
    const Step *step = as->launch->step;
    const bool compiles = cpu_of(as->launch)->compiles && view_count(*step->outputs) >= MIN_JIT_ELEMENTS;
    JitBlock *blocks = compiles ? find_jit_blocks(as->arena, step, as->last_uses) : NULL;
    for (int at = 0; at < step->map.length; at++) {
        as->slots[at] = NO_SLOT;
    }
    for (int at = 0, compiled_end = 0; at < step->map.length; at++) {
        if (blocks && blocks[at].end > at && assemble_jit_block(as, arena, &blocks[at])) {
            compiled_end = blocks[at].end;
        } else if (at >= compiled_end && step->map.code[at].scalar != SCALAR_LOAD) {
            assemble_computation(as, at);
        }
        finish_instruction(as, at);
    }
}

static void lay_out_workspace(Arena *arena, Launch *launch, MapPlan *plan) {
    const Step *step = launch->step;
    const MapTiling *t = &plan->tiling;
    for (int at = 0; at < step->map.length; at++) {
        const int64_t bytes = t->tile_rows * t->tile_columns * type_size(step->map.code[at].type);
        plan->register_bytes = max_i64(plan->register_bytes, round_up(bytes, CACHE_LINE));
    }
    plan->part_bytes = round_up(plan->register_count * plan->register_bytes + map_frame_bytes(plan), CACHE_LINE);
    claim_workspace(&launch->workspace_bytes, t->parts * plan->part_bytes);
    plan->operands = NEW_ARRAY(arena, MapOperand, plan->operand_count);
    for (int i = 0; i < plan->operand_count; i++) {
        const Buffer *buffer = step_operand(step, i).buffer;
        const Reduction reduction =
            i < step->input_count ? REDUCE_NONE : step->map.results[i - step->input_count].reduction;
        MapOperand *o = &plan->operands[i];
        o->size = type_size(buffer->type);
        if (reduction) {
            o->reducer =
                &cpu_of(launch)
                     ->loops->reducers[reduction][step->map.code[step->map.results[i - step->input_count].value].type];
            o->size = type_size(o->reducer->total_type);
            o->copies = operand_strides(t, i)[t->split_axis] ? 1 : t->parts;
            o->accumulators =
                claim_workspace(&launch->workspace_bytes, o->copies * round_up(buffer->count * o->size, CACHE_LINE));
            plan->total_count += o->copies * buffer->count;
        }
    }
}

/* Chooses the operands to prefetch. The hardware prefetcher runs ahead within one loop, but not from one of a tile's
 * loops to the next. */
static void choose_streams(Arena *arena, const Step *step, MapPlan *plan) {
    const MapTiling *t = &plan->tiling;
    int computations = 0;
    for (int i = 0; i < plan->actions.count; i++) {
        computations += plan->actions.items[i].kind == ACTION_COMPUTE;
    }
    for (int i = 0; i < plan->operand_count && computations > 1; i++) {
        const MapOperand *o = &plan->operands[i];
        if (!o->reducer && tiles_are_dense(t, i) && view_footprint(step_operand(step, i)) * o->size >= STREAM_BYTES) {
            const int64_t piece = ceil_div(t->tile_rows * t->tile_columns * o->size, computations);
            PUSH(arena, &plan->streams, (PrefetchStream){i, (int)round_up(piece, CACHE_LINE)});
        }
    }
}

void prepare_map(Arena *arena, Launch *launch) {
    const Step *step = launch->step;
    const Map *map = &step->map;
    Arena *scratch = arena_child(arena);
    MapPlan *plan = NEW(arena, MapPlan);
    MapAssembler as = {scratch,
                       launch,
                       plan,
                       find_last_uses(scratch, map),
                       NEW_ARRAY(scratch, int, map->length),
                       NEW_ARRAY(scratch, bool, map->length),
                       NEW_ARRAY(scratch, bool, step->output_count),
                       NEW_ARRAY(scratch, int, map->length),
                       0};
    double cost = 0;
    for (int at = 0; at < map->length; at++) {
        cost += scalar_is_cheap(map->code[at].scalar) ? 1 : EXPENSIVE_INSTRUCTION;
    }
    const int threads = threads_for(cpu_of(launch), cost * (double)view_count(*step->outputs));
    plan->operand_count = operand_count(step);
    plan->tiling = tile_map(arena, step, choose_tile_size(step, as.last_uses), threads);
    assemble(&as, arena);
    plan->actions.items = CLONE_ARRAY(arena, MapAction, plan->actions.items, plan->actions.count);
    lay_out_workspace(arena, launch, plan);
    choose_streams(arena, step, plan);
    arena_free(scratch);
    launch->state = plan;
    launch->run = run_map;
}
