/* Runs a fused map a tile at a time. Each instruction is one vector loop over registers that stay in the cache. */
#include "kernels/cpu/kernels.h"
#include "kernels/cpu/tiling.h"

#include <string.h>

enum {
    /* What the registers and the streams of a tile should fit in. */
    TILE_BUDGET = 24 << 10,
    SMALLEST_TILE = 256,
    LARGEST_TILE = 2048,
    /* What an instruction that is not cheap costs, in cheap ones. */
    DEAR_INSTRUCTION = 6,
    /* A smaller operand is likely to be in a cache already. */
    STREAM_BYTES = 1 << 20,
    NONE = -1,
};

typedef enum {
    ACTION_POINT,   /* the value is an operand's tile, where it lies */
    ACTION_GATHER,  /* copies an operand's tile into a register */
    ACTION_REFRESH, /* the same, unless the register still holds it */
    ACTION_COMPUTE,
    ACTION_SCATTER, /* copies a value to an output's tile */
    ACTION_REDUCE,
} ActionKind;

/* The planner keeps a map to a few hundred instructions. A plan can have millions of actions. */
typedef struct Action {
    ActionKind kind;
    int16_t value;
    int16_t operand;  /* of the step; a computation that has one writes straight to it */
    int16_t location; /* the register, or NONE */
    int16_t arguments[MAX_OPERANDS];
    Loop loop;
} Action;

typedef struct Operand {
    int size; /* of an element; for a reduced output, of an accumulator */
    const Reducer *reducer;
    int64_t accumulators; /* in the workspace */
    int copies;           /* of them: one, or one for each part */
    int piece_bytes;      /* of a stream */
} Operand;

typedef struct MapPlan {
    Tiling tiling;
    VECTOR(Action) actions;
    Operand *operands;
    int operand_count;
    VECTOR(int) streams; /* large operands, whose next tile is fetched a piece with each computation */
    int computations;
    int register_count;
    int64_t register_bytes;
    int64_t part_bytes;  /* each part's registers and pointers, at the start of the workspace */
    int64_t total_count; /* accumulators, over all outputs */
} MapPlan;

/* What a refreshed register holds. */
typedef struct Held {
    const char *source;
    int64_t rows;
    int64_t columns;
} Held;

/* One part's progress. */
typedef struct Frame {
    const MapPlan *plan;
    const Cpu *cpu;
    char *registers;
    Held *held;    /* by operand */
    Tile *origins; /* by operand: where the current outer index begins */
    char **values;
    const char **ahead; /* by stream */
} Frame;

static Tile tile_at(const Frame *f, int operand, int64_t row, int64_t column) {
    Tile tile = f->origins[operand];
    tile.data += (row * tile.row_stride + column * tile.column_stride) * f->plan->operands[operand].size;
    return tile;
}

static void copy_tile(const Cpu *cpu, const Tile *to, const Tile *from, int64_t rows, int64_t columns, int size) {
    enum { SHORTEST_TRANSPOSED = 4 };
    const RealKernels *movers = size == sizeof(float) ? cpu->floats : size == sizeof(double) ? cpu->doubles : NULL;
    const bool may_transpose = movers && least(rows, columns) >= SHORTEST_TRANSPOSED;
    if (may_transpose && to->column_stride == 1 && from->row_stride == 1 && from->column_stride > 1) {
        movers->transpose(to, from, rows, columns);
    } else if (may_transpose && from->column_stride == 1 && to->row_stride == 1 && to->column_stride > 1) {
        movers->transpose(&(Tile){to->data, to->column_stride, 1}, &(Tile){from->data, 1, from->row_stride}, columns,
                          rows);
    } else {
        cpu->loops->copy(to, from, rows, columns, size);
    }
}

static void aim_ahead(const Frame *f, int64_t row, int64_t column, int64_t count) {
    for (int i = 0; i < f->plan->streams.count; i++) {
        const int operand = f->plan->streams.items[i];
        f->ahead[i] = tile_at(f, operand, row, column).data + count * f->plan->operands[operand].size;
    }
}

static void fetch_pieces(const Frame *f) {
    for (int i = 0; i < f->plan->streams.count; i++) {
        const char *line = f->ahead[i];
        f->ahead[i] += f->plan->operands[f->plan->streams.items[i]].piece_bytes;
        for (; line < f->ahead[i]; line += CACHE_LINE) {
            __builtin_prefetch(line, 0, 2);
        }
    }
}

static void load_register(const Frame *f, const Action *action, const Tile *tile, int64_t rows, int64_t columns) {
    Held *held = &f->held[action->operand];
    if (action->kind == ACTION_GATHER || held->source != tile->data || held->rows < rows || held->columns != columns) {
        copy_tile(f->cpu, &(Tile){f->values[action->value], columns, 1}, tile, rows, columns,
                  f->plan->operands[action->operand].size);
        *held = (Held){tile->data, rows, columns};
    }
}

static void run_tile(const Frame *f, int64_t row, int64_t column, int64_t rows, int64_t columns) {
    char **values = f->values;
    aim_ahead(f, row, column, rows * columns);
    for (const Action *a = f->plan->actions.items, *end = a + f->plan->actions.count; a < end; a++) {
        const Tile tile = a->operand == NONE ? (Tile){0} : tile_at(f, a->operand, row, column);
        if (a->kind <= ACTION_COMPUTE) {
            values[a->value] = a->location == NONE ? tile.data : f->registers + a->location * f->plan->register_bytes;
        }
        if (a->kind == ACTION_COMPUTE) {
            fetch_pieces(f);
            a->loop(rows * columns, values[a->value], values[a->arguments[0]], values[a->arguments[1]],
                    values[a->arguments[2]]);
        } else if (a->kind == ACTION_SCATTER) {
            copy_tile(f->cpu, &tile, &(Tile){values[a->value], columns, 1}, rows, columns,
                      f->plan->operands[a->operand].size);
        } else if (a->kind == ACTION_REDUCE) {
            f->plan->operands[a->operand].reducer->take(&tile, values[a->value], rows, columns);
        } else if (a->kind != ACTION_POINT) {
            load_register(f, a, &tile, rows, columns);
        }
    }
}

static char *accumulators_of(const Run *run, int operand, int64_t copy) {
    const Operand *o = &((const MapPlan *)run->launch->state)->operands[operand];
    const int64_t count = map_operand(run->launch->step, operand).buffer->count;
    return run->workspace + o->accumulators + copy * round_up(count * o->size, CACHE_LINE);
}

static void find_origins(const Run *run, const Frame *f, int64_t part, const int64_t *index) {
    const Tiling *t = &f->plan->tiling;
    for (int i = 0; i < f->plan->operand_count; i++) {
        const Operand *o = &f->plan->operands[i];
        const View view = map_operand(run->launch->step, i);
        const int64_t *strides = operand_strides(t, i);
        char *data =
            o->reducer ? accumulators_of(run, i, part % o->copies) : (char *)view.buffer->data + view.offset * o->size;
        for (int axis = 0; axis < t->rank - 2; axis++) {
            data += index[axis] * strides[axis] * o->size;
        }
        f->origins[i] = (Tile){data, strides[t->rank - 2], strides[t->rank - 1]};
    }
}

static Frame new_frame(const Run *run, int64_t part) {
    const MapPlan *plan = run->launch->state;
    Frame f = {plan, cpu_of(run->launch), run->workspace + part * plan->part_bytes};
    f.held = memset(f.registers + plan->register_count * plan->register_bytes, 0, plan->operand_count * sizeof(Held));
    f.origins = (Tile *)(f.held + plan->operand_count);
    f.values = (char **)(f.origins + plan->operand_count);
    f.ahead = (const char **)(f.values + run->launch->step->map.length);
    return f;
}

static void run_part(const void *job, int64_t part, int thread) {
    const Frame f = new_frame(job, part);
    const Tiling *t = &f.plan->tiling;
    const int rows = t->rank - 2;
    const int columns = t->rank - 1;
    int64_t begin[MAX_RANK] = {0};
    int64_t end[MAX_RANK];
    int64_t index[MAX_RANK];
    memcpy(end, t->sizes, t->rank * sizeof(int64_t));
    if (t->parts > 1) {
        begin[t->split_axis] = share_start(t->sizes[t->split_axis], t->parts, part);
        end[t->split_axis] = share_start(t->sizes[t->split_axis], t->parts, part + 1);
    }
    memcpy(index, begin, sizeof index);
    for (int axis = 0; axis >= 0;) {
        find_origins(job, &f, part, index);
        for (int64_t r = begin[rows]; r < end[rows]; r += t->tile_rows) {
            for (int64_t c = begin[columns]; c < end[columns]; c += t->tile_columns) {
                run_tile(&f, r, c, least(t->tile_rows, end[rows] - r), least(t->tile_columns, end[columns] - c));
            }
        }
        for (axis = rows - 1; axis >= 0 && ++index[axis] == end[axis]; axis--) {
            index[axis] = begin[axis];
        }
    }
}

static int total_parts(const Launch *launch) {
    return threads_for(cpu_of(launch), (double)((const MapPlan *)launch->state)->total_count);
}

/* Starts or finishes a share of every reduced output's accumulators. */
static void visit_totals(const Run *run, int64_t part, bool is_finishing) {
    const Step *step = run->launch->step;
    const MapLoops *loops = cpu_of(run->launch)->loops;
    for (int i = 0; i < step->output_count; i++) {
        const int operand = step->input_count + i;
        const Operand *o = &((const MapPlan *)run->launch->state)->operands[operand];
        if (!o->reducer) {
            continue;
        }
        const Buffer *y = step->outputs[i].buffer;
        const Reduction reduction = step->map.results[i].reduction;
        const DType wide = o->reducer->total_type;
        const int64_t first = share_start(y->count, total_parts(run->launch), part);
        const int64_t count = share_start(y->count, total_parts(run->launch), part + 1) - first;
        char *totals = accumulators_of(run, operand, 0) + first * o->size;
        for (int copy = is_finishing; copy < o->copies; copy++) {
            char *partial = accumulators_of(run, operand, copy) + first * o->size;
            if (is_finishing) {
                loops->reducers[reduction][wide].take(&(Tile){totals, 0, 1}, partial, 1, count);
            } else {
                o->reducer->start(partial, count);
            }
        }
        if (is_finishing) {
            loops->casts[wide][y->type](count, (char *)y->data + first * type_size(y->type), totals, NULL, NULL);
        }
    }
}

static void start_totals(const void *job, int64_t part, int thread) {
    visit_totals(job, part, false);
}

static void finish_totals(const void *job, int64_t part, int thread) {
    visit_totals(job, part, true);
}

static void run_map(const Launch *launch, char *workspace) {
    const MapPlan *plan = launch->state;
    Pool *pool = cpu_of(launch)->pool;
    const Run run = {launch, workspace};
    const int shares = plan->total_count ? total_parts(launch) : 0;
    pool_run(pool, shares, start_totals, &run);
    pool_run(pool, plan->tiling.parts, run_part, &run);
    pool_run(pool, shares, finish_totals, &run);
}

/* The state of turning instructions into actions. */
typedef struct Assembler {
    Arena *arena;
    const Launch *launch;
    MapPlan *plan;
    int *last_uses; /* by value */
    int *registers; /* by value; NONE if it has none to give back */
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
    for (int at = 0; at < map->length && view_count(*step->outputs) > SMALLEST_TILE; at++) {
        int64_t alive = 0;
        for (int value = 0; value <= at; value++) {
            alive += last_uses[value] >= at ? type_size(map->code[value].type) : 0;
        }
        most_alive = most(most_alive, alive);
    }
    int64_t size = LARGEST_TILE;
    while (size > SMALLEST_TILE && 2 * size * most_alive > TILE_BUDGET) {
        size /= 2;
    }
    return size;
}

static int take_register(Assembler *as, int value) {
    as->registers[value] = as->spare_count ? as->spare[--as->spare_count] : as->plan->register_count++;
    return as->registers[value];
}

static void release_if_spent(Assembler *as, int value, int at) {
    if (as->last_uses[value] == at && as->registers[value] != NONE) {
        as->spare[as->spare_count++] = as->registers[value];
        as->registers[value] = NONE;
    }
}

static Action load_action(Assembler *as, int value, int input) {
    const Tiling *t = &as->plan->tiling;
    if (tiles_are_dense(t, input)) {
        return (Action){ACTION_POINT, value, input, NONE};
    }
    if (operand_strides(t, input)[t->rank - 2] == 0) {
        return (Action){ACTION_REFRESH, value, input, as->plan->register_count++};
    }
    return (Action){ACTION_GATHER, value, input, take_register(as, value)};
}

static Action compute_action(Assembler *as, int value) {
    const Step *step = as->launch->step;
    Action action = {ACTION_COMPUTE, value, NONE, NONE, .loop = loop_for(cpu_of(as->launch), &step->map, value)};
    for (int i = 0; i < MAX_OPERANDS; i++) {
        action.arguments[i] = step->map.code[value].operands[i];
    }
    for (int i = 0; i < step->output_count; i++) {
        const MapResult result = step->map.results[i];
        if (result.value == value && !result.reduction && tiles_are_dense(&as->plan->tiling, step->input_count + i)) {
            action.operand = step->input_count + i;
        }
    }
    action.location = action.operand == NONE ? take_register(as, value) : NONE;
    return action;
}

static void assemble(Assembler *as, int at) {
    const Step *step = as->launch->step;
    const Instruction *in = &step->map.code[at];
    as->registers[at] = NONE;
    const Action action = in->scalar == SCALAR_LOAD ? load_action(as, at, in->operands[0]) : compute_action(as, at);
    PUSH(as->arena, &as->plan->actions, action);
    for (int i = 0; i < step->output_count; i++) {
        const MapResult result = step->map.results[i];
        if (result.value == at && action.operand != step->input_count + i) {
            PUSH(as->arena, &as->plan->actions,
                 (Action){result.reduction ? ACTION_REDUCE : ACTION_SCATTER, at, step->input_count + i});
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
    const size_t pointers =
        plan->operand_count * (sizeof(Held) + sizeof(Tile) + sizeof(char *)) + step->map.length * sizeof(char *);
    plan->part_bytes = round_up(plan->register_count * plan->register_bytes + (int64_t)pointers, CACHE_LINE);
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
    for (int i = 0; i < plan->actions.count; i++) {
        plan->computations += plan->actions.items[i].kind == ACTION_COMPUTE;
    }
    for (int i = 0; i < plan->operand_count && plan->computations > 1; i++) {
        Operand *o = &plan->operands[i];
        if (!o->reducer && tiles_are_dense(t, i) && view_footprint(map_operand(step, i)) * o->size >= STREAM_BYTES) {
            o->piece_bytes =
                (int)round_up(ceil_div(t->tile_rows * t->tile_columns * o->size, plan->computations), CACHE_LINE);
            PUSH(arena, &plan->streams, i);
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
