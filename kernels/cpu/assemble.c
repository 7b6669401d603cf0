/* Turns a map's instructions into actions on tiles. */
#include "kernels/cpu/map.h"

enum {
    /* What the registers and the streams of a tile should fit in. */
    TILE_BUDGET = 24 << 10,
    /* In bytes. With less, moving from loop to loop costs more than spilling to the second-level cache. */
    SMALLEST_REGISTER = 4096,
    SMALLEST_TILE = 256,
    LARGEST_TILE = 2048,
    /* What an instruction that is not cheap costs, in cheap ones. */
    DEAR_INSTRUCTION = 6,
    /* A smaller operand is likely to be in a cache already. */
    STREAM_BYTES = 1 << 20,
};

typedef struct Assembler {
    Arena *arena;
    const Launch *launch;
    MapPlan *plan;
    int *last_uses; /* by value */
    int *slots;     /* by value */
    bool *is_lent;  /* by value: whether its slot is a register to give back */
    int *spare;
    int spare_count;
} Assembler;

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

/* As many elements as keep the most values that are alive at once within the budget. */
static int64_t choose_tile_size(const Step *step, const int *last_uses) {
    const Map *map = &step->map;
    int64_t most_alive = 0;
    int64_t widest = 1;
    for (int at = 0; at < map->length && view_count(*step->outputs) > SMALLEST_TILE; at++) {
        int64_t alive = 0;
        for (int value = 0; value <= at; value++) {
            alive += last_uses[value] >= at ? type_size(map->code[value].type) : 0;
        }
        most_alive = most(most_alive, alive);
        widest = most(widest, type_size(map->code[at].type));
    }
    int64_t size = LARGEST_TILE;
    while (size * widest > SMALLEST_REGISTER && 2 * size * most_alive > TILE_BUDGET) {
        size /= 2;
    }
    return size;
}

static int new_register(const Assembler *as) {
    return as->plan->operand_count + as->plan->register_count++;
}

static int lend_register(Assembler *as, int value) {
    as->is_lent[value] = true;
    return as->spare_count ? as->spare[--as->spare_count] : new_register(as);
}

static void release_if_spent(Assembler *as, int value, int at) {
    if (as->last_uses[value] == at && as->is_lent[value]) {
        as->spare[as->spare_count++] = as->slots[value];
        as->is_lent[value] = false;
    }
}

/* These two return the value's slot. A dense tile is used where it lies. */
static int assemble_load(Assembler *as, int value, int input) {
    const Tiling *t = &as->plan->tiling;
    if (tiles_are_dense(t, input)) {
        return input;
    }
    const bool repeats = operand_strides(t, input)[t->rank - 2] == 0;
    const int slot = repeats ? new_register(as) : lend_register(as, value);
    PUSH(as->arena, &as->plan->actions, (Action){repeats ? ACTION_REFRESH : ACTION_GATHER, slot, {input}});
    return slot;
}

static int assemble_computation(Assembler *as, int value) {
    const Step *step = as->launch->step;
    const Instruction *in = &step->map.code[value];
    Action action = {ACTION_COMPUTE, .loop = loop_for(cpu_of(as->launch), &step->map, value)};
    for (int i = 0; i < scalar_arity(in->scalar); i++) {
        action.sources[i] = as->slots[in->operands[i]];
    }
    int output = 0;
    while (output < step->output_count &&
           (step->map.results[output].value != value || step->map.results[output].reduction ||
            !tiles_are_dense(&as->plan->tiling, step->input_count + output))) {
        output++;
    }
    action.target = output < step->output_count ? step->input_count + output : lend_register(as, value);
    PUSH(as->arena, &as->plan->actions, action);
    return action.target;
}

static void assemble(Assembler *as, int at) {
    const Step *step = as->launch->step;
    const Instruction *in = &step->map.code[at];
    as->slots[at] = in->scalar == SCALAR_LOAD ? assemble_load(as, at, in->operands[0]) : assemble_computation(as, at);
    for (int i = 0; i < step->output_count; i++) {
        const MapResult result = step->map.results[i];
        if (result.value == at && as->slots[at] != step->input_count + i) {
            PUSH(as->arena, &as->plan->actions,
                 (Action){result.reduction ? ACTION_REDUCE : ACTION_SCATTER, step->input_count + i, {as->slots[at]}});
        }
    }
    for (int i = 0; i < scalar_arity(in->scalar); i++) {
        release_if_spent(as, in->operands[i], at);
    }
    release_if_spent(as, at, at);
}

static void lay_out_workspace(Arena *arena, Launch *launch, MapPlan *plan) {
    const Step *step = launch->step;
    const Tiling *t = &plan->tiling;
    for (int at = 0; at < step->map.length; at++) {
        const int64_t bytes = t->tile_rows * t->tile_columns * type_size(step->map.code[at].type);
        plan->register_bytes = most(plan->register_bytes, round_up(bytes, CACHE_LINE));
    }
    plan->part_bytes = round_up(plan->register_count * plan->register_bytes + map_frame_bytes(plan), CACHE_LINE);
    claim_workspace(&launch->workspace_bytes, t->parts * plan->part_bytes);
    plan->operands = NEW_ARRAY(arena, Operand, plan->operand_count);
    for (int i = 0; i < plan->operand_count; i++) {
        const Buffer *buffer = map_operand(step, i).buffer;
        const Reduction reduction =
            i < step->input_count ? REDUCE_NONE : step->map.results[i - step->input_count].reduction;
        Operand *o = &plan->operands[i];
        o->size = type_size(buffer->type);
        if (reduction) {
            o->reducer = &cpu_of(launch)->loops->reducers[reduction][buffer->type];
            o->size = type_size(o->reducer->total_type);
            o->copies = operand_strides(t, i)[t->split_axis] ? 1 : t->parts;
            o->accumulators =
                claim_workspace(&launch->workspace_bytes, o->copies * round_up(buffer->count * o->size, CACHE_LINE));
            plan->total_count += o->copies * buffer->count;
        }
    }
}

/* The processor runs ahead of one loop by itself, but not from one loop of a tile to the next. */
static void choose_streams(Arena *arena, const Step *step, MapPlan *plan) {
    const Tiling *t = &plan->tiling;
    int computations = 0;
    for (int i = 0; i < plan->actions.count; i++) {
        computations += plan->actions.items[i].kind == ACTION_COMPUTE;
    }
    for (int i = 0; i < plan->operand_count && computations > 1; i++) {
        const Operand *o = &plan->operands[i];
        if (!o->reducer && tiles_are_dense(t, i) && view_footprint(map_operand(step, i)) * o->size >= STREAM_BYTES) {
            const int64_t piece = ceil_div(t->tile_rows * t->tile_columns * o->size, computations);
            PUSH(arena, &plan->streams, (Stream){i, (int)round_up(piece, CACHE_LINE)});
        }
    }
}

void prepare_map(Arena *arena, Launch *launch) {
    const Step *step = launch->step;
    const Map *map = &step->map;
    Arena *scratch = arena_child(arena);
    MapPlan *plan = NEW(arena, MapPlan);
    Assembler as = {scratch,
                    launch,
                    plan,
                    find_last_uses(scratch, map),
                    NEW_ARRAY(scratch, int, map->length),
                    NEW_ARRAY(scratch, bool, map->length),
                    NEW_ARRAY(scratch, int, map->length),
                    0};
    double cost = 0;
    for (int at = 0; at < map->length; at++) {
        cost += scalar_is_cheap(map->code[at].scalar) ? 1 : DEAR_INSTRUCTION;
    }
    const int threads = threads_for(cpu_of(launch), cost * (double)view_count(*step->outputs));
    plan->operand_count = step->input_count + step->output_count;
    plan->tiling = tile_map(arena, step, choose_tile_size(step, as.last_uses), threads);
    for (int at = 0; at < map->length; at++) {
        assemble(&as, at);
    }
    plan->actions.items = CLONE_ARRAY(arena, Action, plan->actions.items, plan->actions.count);
    lay_out_workspace(arena, launch, plan);
    choose_streams(arena, step, plan);
    arena_free(scratch);
    launch->state = plan;
    launch->run = run_map;
}
